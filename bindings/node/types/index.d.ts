/// <reference lib="es2020" />
/// <reference lib="esnext.disposable" />

export type DType =
  | 'float32'
  | 'float64'
  | 'float16'
  | 'bfloat16'
  | 'int8'
  | 'int16'
  | 'int32'
  | 'int64'
  | 'uint8'
  | 'uint16'
  | 'uint32'
  | 'uint64'
  | 'bool'
  | 'complex64'
  | 'complex128'
  | 'string'
  | 'float8_e4m3fn'
  | 'float8_e4m3fnuz'
  | 'float8_e5m2'
  | 'float8_e5m2fnuz'
  | 'float8_e8m0fnu'
  | 'float4_e2m1fn'
  | 'int4'
  | 'uint4'
  | 'int2'
  | 'uint2'

export type EngineName = 'onnx' | 'tflite' | 'litert' | 'tensorflow'

export type TypedArray =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint8ClampedArray
  | Uint16Array
  | Uint32Array
  | BigUint64Array

/** The elements of a string tensor. One that is not UTF-8 is given as its bytes. */
export type Strings = (string | Uint8Array)[]

/**
 * Plain data in row-major order, which outlives its model. `float16` and `bfloat16` are their bits
 * in a Uint16Array (see `convert`), and a complex number is two elements.
 */
export interface Tensor<Data = TypedArray | Strings> {
  data: Data
  shape: number[]
  dtype: DType
}

export type Scalar = number | bigint | boolean | string
/** A tensor, a sequence, a map, or an empty optional. */
export type Value = Tensor | Value[] | Map<Scalar, Scalar> | null

export type Nested = Scalar | Uint8Array | readonly Nested[]
/** Typed arrays and bytes must have the model's dtype. Plain values are converted to it. */
export type TensorData = ArrayBufferView | ArrayBufferLike | Nested

/** The shape may be left out where only one fits. */
export interface TensorInput {
  data: TensorData
  shape?: readonly number[]
  dtype?: DType
  /** For a transposed or sliced view, which is copied. They count elements of `data`. */
  strides?: readonly number[]
  offset?: number
  /** Other libraries' words, so that onnxruntime's tensors and ndarray's can be fed as they are. */
  dims?: readonly number[]
  type?: DType
  stride?: readonly number[]
}

export type Input =
  | TensorData
  | TensorInput
  | readonly Input[]
  | ReadonlyMap<Scalar, Scalar>
  | { readonly [key: string]: Scalar }
  | null
  | undefined

/** By name, or by position. A model with one input also takes its typed array alone. */
export type Inputs = { readonly [name: string]: Input } | readonly Input[] | ArrayBufferView

export interface Spec {
  /** The signature's key, or else the tensor's name. Either name finds it. */
  readonly name: string
  readonly tensorName: string
  /** Such as `float32` or `sequence<map<int64,float32>>`. */
  readonly type: string
  readonly kind: 'tensor' | 'sequence' | 'map' | 'none'
  /** Of a tensor's elements, or a map's keys. */
  readonly dtype: DType | 'unknown'
  /** -1 for a free dimension, and null if the rank is unknown. */
  readonly shape: readonly number[] | null
  readonly dimNames: readonly string[]
  readonly optional: boolean
  readonly quantization: {
    readonly scales: readonly number[]
    readonly zeroPoints: readonly number[]
    readonly dimension: number
  } | null
  /** A sequence's items, or a map's values. */
  readonly item: Spec | null
}

export interface Signature {
  /** Empty in a model that has no signatures. */
  readonly key: string
  readonly inputs: readonly Spec[]
  readonly outputs: readonly Spec[]
  /** Those that a run may replace, by naming them among its inputs. */
  readonly weights: readonly Spec[]
}

/** A file in the zip that ends a `.tflite`, such as its labels. */
export interface PackedFile {
  /** The author's text, and not a safe path. */
  name: string
  bytes: number
}

export interface Metadata {
  description?: string
  producer?: string
  version?: string
  domain?: string
  graphName?: string
  graphDescription?: string
  /** The author's own entries. One that is not UTF-8 is given as its bytes. */
  custom: Record<string, string | Uint8Array>
}

/** An engine's own options, such as `{ 'onnx.optimization': 'basic' }`. */
export type Settings = Readonly<Record<string, Setting | readonly Setting[]>>
/** A boolean is passed as 1 or 0. An array of these repeats its key. */
export type Setting = string | number | boolean

export interface Delegate {
  name: string
  /** Fail the load if it cannot be used, instead of skipping it. */
  required?: boolean
  settings?: Settings
}

/** The part of AbortSignal that is used. */
export interface Signal {
  readonly aborted: boolean
  readonly reason?: unknown
  addEventListener(type: 'abort', listener: () => void): void
  removeEventListener(type: 'abort', listener: () => void): void
}

/** A path, or a `file:` URL as an object or a string. */
export type Path = string | { readonly href: string }

/** Bytes are copied before `load` returns. */
export type Source = Path | ArrayBufferView | ArrayBufferLike | { recipe: Uint8Array }

export interface LoadOptions {
  /** By default, chosen by the model's content. */
  engine?: EngineName
  /** The engine's library, or a folder that has it. */
  engineLibrary?: Path
  /** By default, the cores that the process may use. */
  threads?: number
  delegates?: readonly (string | Delegate)[]
  settings?: Settings
  /** `name` is the natural order of the signature's keys, and `graph` the engine's own. */
  order?: 'name' | 'graph'
  /** Run it in a process of its own. */
  isolate?: boolean
  /** Never suspended by the budget or the idle time. */
  pinned?: boolean
  /** Map its files instead of reading them. They must then never change. */
  map?: boolean
  /** Bytes of weights and scratch. A run that needs more fails. */
  memoryCap?: number
  /** Suspend it after this many milliseconds without a run. */
  idleTimeout?: number
  /**
   * Whether, or in which folder, it may be kept on disk prepared, so that its weights are mapped and
   * shared. By default a model loaded from a path may, and one given as bytes may not.
   */
  cache?: boolean | Path
  /** Where a model given as bytes has its external data. */
  folder?: Path
  /** For messages and `liveModels`. By default, the path. */
  name?: string
  signal?: Signal
}

export interface RunOptions {
  signature?: string
  /** The names of the outputs wanted, or arrays of your own to write them into. */
  outputs?: readonly string[] | Readonly<Record<string, TypedArray | TensorInput>>
  /** In milliseconds, time in the queue included. 0 is the shortest, and `Infinity` is never. */
  timeout?: number
  signal?: Signal
  settings?: Settings
  /** Called after a run that copied data, with the names concerned. */
  onCopy?: (copied: { inputs: string[]; outputs: string[] }) => void
}

export interface Figure {
  now: number
  peak: number
  basis: 'counted' | 'estimated' | 'measured'
}

/** In bytes. */
export interface Memory {
  total: Figure
  weights: Figure
  scratch: Figure
  tensors: Figure
  /** Mapped from files, once for all processes. Not in `total` or the budget. */
  shared: Figure
  /** The model's cap, or the process's budget. */
  limit: number | null
}

export interface ModelMemory extends Memory {
  state: 'ready' | 'suspended' | 'held'
}

export interface ProcessMemory extends Memory {
  /** The operating system's figure, isolated models included. */
  resident: Figure
}

/** Counts since a model's load, or for the process, with the models that are gone. */
export interface Stats {
  /** Those that ended, well or not. */
  runs: number
  failures: number
  resumes: number
  /** Trims and suspends for the budget. */
  sheds: number
  reloads: number
  /** Inside the engine. */
  runningMs: number
  /** For a turn, for room, or for a resume. */
  waitingMs: number
}

export interface SuspendOptions {
  /** Runs fail with `TN_SUSPENDED` until `resume`. Otherwise the next run resumes it. */
  hold?: boolean
  /** Accept that a stateful model starts afresh. */
  dropState?: boolean
}

export interface ResumeOptions {
  /** Only lift the hold, and let the next run reload. */
  lazy?: boolean
}

export interface DisposeOptions {
  /** Stop the runs in progress, where the engine can. */
  cancel?: boolean
}

/** Each call waits for the runs before it. The `Async` forms do that on another thread. */
export interface Steerable {
  /** Gives back scratch memory. Weights and state stay. */
  trim(): void
  trimAsync(): Promise<void>
  /** Gives back everything but what it takes to load again. */
  suspend(options?: SuspendOptions): void
  suspendAsync(options?: SuspendOptions): Promise<void>
  resume(options?: ResumeOptions): void
  resumeAsync(options?: ResumeOptions): Promise<void>
}

/** What every kind of model in this package can do with its memory. */
export interface BaseModel extends Steerable {
  readonly packedFiles: PackedFile[]
  /** One of `packedFiles`, read on this thread. */
  readPacked(name: string): Uint8Array
  /** `attach` takes this on any thread of the process, for as long as the model lives. */
  readonly token: string
  readonly disposed: boolean
  memory(): ModelMemory
  stats(): Stats
  /**
   * Reads the path again, and swaps to that version between runs, on every thread. It must have the
   * same inputs and outputs. If it is refused, the old one goes on serving.
   */
  reload(): void
  reloadAsync(): Promise<void>
  /** Puts the model in the cache now, and not later in the background. Runs go on meanwhile. */
  prepare(): void
  prepareAsync(): Promise<void>
  /** Returns a stateful model to the state it was loaded with. */
  reset(): void
  resetAsync(): Promise<void>
  /** Waits for runs on every thread, and frees. Safe to repeat. Later calls throw. */
  dispose(options?: DisposeOptions): void
  disposeAsync(options?: DisposeOptions): Promise<void>
  [Symbol.dispose](): void
  [Symbol.asyncDispose](): Promise<void>
}

export interface Model extends BaseModel {
  readonly name: string
  readonly path: string | null
  readonly engine: EngineName
  readonly engineVersion: string
  /** Of the default signature. */
  readonly inputs: readonly Spec[]
  readonly outputs: readonly Spec[]
  readonly signatures: readonly Signature[]
  readonly metadata: Metadata
  /** Only those in use. */
  readonly delegates: string[]
  readonly threads: number
  readonly stateful: boolean
  readonly isolated: boolean
  /** Whether its weights are mapped from the cache, and so shared between processes. */
  readonly prepared: boolean
  /** Why they are not, or null if they are. */
  readonly unprepared: string | null

  /**
   * Runs on tenure's threads. Inputs are copied before it returns. Give `Outputs` for a model that
   * returns sequences or maps, or to narrow the arrays' types.
   */
  run<Outputs = Record<string, Tensor>>(inputs: Inputs, options?: RunOptions): Promise<Outputs>
  /** Runs on this thread, reading typed arrays in place. */
  runSync<Outputs = Record<string, Tensor>>(inputs: Inputs, options?: RunOptions): Outputs

  /** What `load({ recipe })` needs to load the same model, in this process or another. */
  recipe(): Uint8Array
  /** Ends the profile that the setting `onnx.profile` began, and gives its file's name. */
  endProfiling(): string
}

export function load(source: Source, options?: LoadOptions): Promise<Model>

/** The same model as the token's, with no second copy. Disposing either disposes both. */
export function attach(token: string): Model

/** Rounds floats, and refuses to change an integer's value. */
export function convert(tensor: TensorData | TensorInput, dtype: DType): Tensor

/** Every live model of the process. Stateful ones are trimmed where others are suspended. */
export const allModels: Steerable

/** Oldest first, on every thread. Listing them does not keep them alive. */
export function liveModels(): {
  token: string
  name: string
  engine: EngineName
  memory: ModelMemory
}[]

export function memory(): ProcessMemory

export function stats(): Stats

/** The counts and memory figures of the process and each model, in Prometheus's text format. */
export function metrics(): string

/** Bytes for all models together, or a share of the machine's or container's memory. */
export function setBudget(budget: number | { share: number } | null): void

/** How long memory lies unused before it goes back by itself: 10,000 at first. `null` is never. */
export function setIdleTrim(milliseconds: number | null): void

/** Whether freeing a model also asks the C library to return its free pages. On by default. */
export function setHeapTrim(enabled: boolean): void

export interface ModelEvent {
  type: 'trimmed' | 'suspended' | 'resumed' | 'reloaded'
  token: string
  cause: 'request' | 'run' | 'budget' | 'idle' | 'excess'
  /** Given back, or taken by a resume. */
  bytes: number
}

export interface LogEvent {
  type: 'log'
  level: 'verbose' | 'info' | 'warning' | 'error'
  message: string
}

/** Returns a function that stops listening. A listener does not keep the process alive. */
export function on(type: ModelEvent['type'], listener: (event: ModelEvent) => void): () => void
export function on(type: 'log', listener: (event: LogEvent) => void): () => void

/** The part of React Native's AppState that is used. */
export interface AppStateLike {
  readonly currentState?: string | null
  addEventListener(
    type: 'change' | 'memoryWarning',
    listener: (state?: string) => void,
  ): { remove(): void }
}

export interface FollowOptions {
  /** By default every model, those that this runtime loads in the background included. */
  models?: readonly Steerable[]
  /** Told when a model cannot be suspended or resumed. By default, `console.warn`. */
  onError?: (error: TenureError) => void
}

/**
 * Holds models suspended while the app is in the background, and trims them on a memory warning.
 * Returns a function that stops following and lifts the hold.
 */
export function followAppState(appState: AppStateLike, options?: FollowOptions): () => void

export interface EngineInfo {
  name: EngineName
  version: string
  library: string
  /** Those that this library could use. */
  delegates: string[]
}

/** Finds and starts an engine, as the first load would. */
export function startEngine(name: EngineName, library?: Path): EngineInfo

/** One more place to look for engines: a `node_modules`, a `site-packages`, or a library's folder. */
export function addEngineFolder(folder: Path): void

export const version: string

export type ErrorCode =
  | 'TN_DISPOSED'
  | 'TN_INVALID_ARGUMENT'
  | 'TN_NOT_FOUND'
  | 'TN_BAD_MODEL'
  | 'TN_UNSUPPORTED'
  | 'TN_NO_ENGINE'
  | 'TN_ENGINE_FAILED'
  | 'TN_NO_MEMORY'
  | 'TN_OVER_BUDGET'
  | 'TN_CANCELLED'
  | 'TN_TIMED_OUT'
  | 'TN_SUSPENDED'
  | 'TN_STATEFUL'
  | 'TN_STATE_LOST'
  | 'TN_MODEL_CHANGED'
  | 'TN_FORKED'
  | 'TN_CRASHED'
  | 'TN_BUSY'
  | 'TN_SHUT_DOWN'
  | 'TN_NOT_BUILT'

export class TenureError extends Error {
  constructor(code: ErrorCode, message: string, options?: { cause?: unknown })
  readonly code: ErrorCode
}
