import type { BaseModel, DType, LoadOptions, RunOptions, Signature } from './index.js'

export {
  allModels,
  followAppState,
  memory,
  metrics,
  setBudget,
  setIdleTrim,
  stats,
  TenureError,
} from './index.js'

/** XNNPACK takes what the others leave, unless `cpu` is among them. */
export type TensorflowModelDelegate =
  'metal' | 'core-ml' | 'nnapi' | 'android-gpu' | 'xnnpack' | 'cpu'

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

/** A typed array must be of the tensor's type. */
export type TfliteBuffer = ArrayBufferLike | ArrayBufferView
/** The shape is needed only where the length fits several. */
export type TfliteInput = TfliteBuffer | { data: TfliteBuffer; shape?: readonly number[] }
/** A buffer of your own for each output, or `null` for one that is not wanted. */
export type TfliteTargets = readonly (TfliteInput | null)[]
export type TfliteRunOptions = Pick<RunOptions, 'signal' | 'signature' | 'timeout'>
export type TfliteLoadOptions = Omit<LoadOptions, 'delegates' | 'order'>

/**
 * Inputs and outputs are in the graph's order. In React Native it is a Nitro object, which a worklet
 * can capture or box.
 */
export interface TfliteModel extends BaseModel {
  /** `TfliteModel`, as Nitro names it. */
  readonly name: string
  equals(other: object): boolean
  /** Those asked for that are in use. */
  readonly delegates: TensorflowModelDelegate[]
  /** Of the file's first signature, which a run uses unless it names another. */
  readonly inputs: Tensor[]
  readonly outputs: Tensor[]
  /** With the author's names, the free dimensions, and quantization. */
  readonly signatures: readonly Signature[]
  readonly threads: number
  /** Whether its weights are mapped from the cache; and if they are not, why. */
  readonly prepared: boolean
  readonly unprepared: string | null

  /** Fills `outputs` and returns that same array, so that a frame makes no garbage. */
  runSync<Targets extends TfliteTargets | []>(
    input: readonly TfliteInput[],
    options: TfliteRunOptions & { outputs: Targets },
  ): Targets
  /** Runs on this thread, reading the input in place. Each run gives new buffers. */
  runSync(input: readonly TfliteInput[], options?: TfliteRunOptions): ArrayBuffer[]
  /** Fills `outputs` only as it resolves. */
  run<Targets extends TfliteTargets | []>(
    input: readonly TfliteInput[],
    options: TfliteRunOptions & { outputs: Targets },
  ): Promise<Targets>
  /** Runs on tenure's threads. The input is copied before it returns. */
  run(input: readonly TfliteInput[], options?: TfliteRunOptions): Promise<ArrayBuffer[]>
  /** A run's outputs under the author's names. Their tensors' names find them too. */
  byName<T>(outputs: readonly T[], signature?: string): Record<string, T>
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

/**
 * Disposes the model on unmount, and when an argument changes. They are compared by value. In React
 * Native it suspends the model then, and disposes it a second later.
 */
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

/** Says where sources are. Outside React Native, asset ids need one. */
export function setSourceResolver(resolver: SourceResolver | null): void
