import type { BaseModel, DType, LoadOptions, RunOptions, TensorInput } from './index.js'

export { followAppState, TenureError } from './index.js'

export type TensorflowModelDelegate = 'metal' | 'core-ml' | 'nnapi' | 'android-gpu' | 'xnnpack'

export type TensorDataType = DType | 'resource' | 'variant' | 'none'

export interface Tensor {
  /** The tensor's name in the graph. */
  name: string
  dataType: TensorDataType
  /** A free dimension shows as 1, and takes any size that the input's length implies. */
  shape: number[]
}

/** An asset's id, from `require('./model.tflite')`, or a `file:`, `http:` or `https:` URL. */
export type ModelSource = number | { url: string }

export type TfliteInput = ArrayBufferLike | ArrayBufferView | TensorInput
export type TfliteRunOptions = Pick<RunOptions, 'signal' | 'timeout'>
export type TfliteLoadOptions = Omit<LoadOptions, 'delegates' | 'order'>

/** Inputs and outputs are in the graph's order. */
export interface TfliteModel extends BaseModel {
  /** Those asked for that are in use. */
  readonly delegates: TensorflowModelDelegate[]
  readonly inputs: Tensor[]
  readonly outputs: Tensor[]
  runSync(input: readonly TfliteInput[], options?: TfliteRunOptions): ArrayBuffer[]
  run(input: readonly TfliteInput[], options?: TfliteRunOptions): Promise<ArrayBuffer[]>
  /** A run's outputs under the author's names. Their tensors' names find them too. */
  byName(outputs: readonly ArrayBuffer[]): Record<string, ArrayBuffer>
}

export type TensorflowModel = TfliteModel

export type TensorflowPlugin =
  | { model: TfliteModel; state: 'loaded' }
  | { model: undefined; state: 'loading' }
  | { model: undefined; state: 'error'; error: Error }

export function loadTensorflowModel(
  source: ModelSource,
  delegates?: readonly TensorflowModelDelegate[],
  options?: TfliteLoadOptions,
): Promise<TfliteModel>

/** Disposes the model on unmount, and when an argument changes. They are compared by value. */
export function useTensorflowModel(
  source: ModelSource,
  delegates?: readonly TensorflowModelDelegate[],
  options?: Omit<TfliteLoadOptions, 'signal'>,
): TensorflowPlugin

/** The same model as the token's, for another runtime of the process. */
export function attachTensorflowModel(token: string): TfliteModel

/** A path or URL, the model's bytes, or undefined to have a `{ url }` read as usual. */
export type Resolved = string | ArrayBufferLike | ArrayBufferView | undefined
export type SourceResolver = (source: ModelSource) => Resolved | Promise<Resolved>

/** Says where sources are. Asset ids need one. */
export function setSourceResolver(resolver: SourceResolver | null): void
