// What the addon in ../src gives and takes. Ids are the core's own.
import type {
  EngineInfo,
  EngineName,
  ModelMemory,
  PackedFile,
  ProcessMemory,
  Signature,
  Stats,
} from '../types'

export type Handle = { readonly opaque: unique symbol }
type Text = string | undefined
type Amount = number | undefined
type Settings = string[] | undefined

export interface Description {
  name: string
  path: string | null
  engine: EngineName
  engineVersion: string
  signatures: Signature[]
  metadata: { key: string; value: string | ArrayBuffer; custom: boolean }[]
  delegates: string[]
  threads: number
  stateful: boolean
  isolated: boolean
  packedFiles: PackedFile[]
  prepared: boolean
  unprepared: string | null
}

export interface Native {
  version(): string
  processMark(): number
  dtypeCode(name: string): number
  shutDown(): void
  setBudget(bytes: Amount, share: Amount): void
  setIdleTrim(milliseconds: number): void
  setHeapTrim(enabled: number): void
  listModels(): bigint[]
  addEngineFolder(folder: string): void
  startEngine(engine: string, library: Text): EngineInfo
  listen(kinds: number): void
  convert(...tensor: unknown[]): import('../types').Tensor
  /** Says whether more is left. */
  copySlice(parcel: unknown, array: ArrayBufferView): boolean
  /** Each delegate is its name, whether it is required, and its settings. */
  load(
    job: number,
    path: Text,
    bytes: Uint8Array | undefined,
    recipe: Uint8Array | undefined,
    folder: Text,
    name: Text,
    engine: Text,
    library: Text,
    settings: Settings,
    threads: Amount,
    order: number,
    flags: number,
    cap: Amount,
    idleMs: number,
    cache: number,
    cacheFolder: Text,
    ...delegates: unknown[]
  ): bigint
  attach(id: bigint): Handle
  id(handle: Handle): bigint
  /** Job 0 acts here and now. */
  act(job: number, id: bigint, action: number, flags: number): void
  /** Tells the collector what the model holds now, and says whether it is alive. */
  refresh(handle: Handle): boolean
  /** Gives the description at first, and then only if it may have changed since. */
  renew(handle: Handle): Description | undefined
  describe(id: bigint): Description
  findSignature(handle: Handle, key: Text): number
  find(handle: Handle, signature: number, output: number, name: string): number
  memory(id: bigint): ModelMemory & ProcessMemory
  stats(id: bigint): Stats
  metrics(): string
  recipe(id: bigint): ArrayBuffer
  readPacked(id: bigint, name: Text): ArrayBuffer
  endProfiling(id: bigint): string
  /** Laid out in src/run.h. */
  run(...args: unknown[]): unknown
  cancel(token: bigint): void
}

export interface Addon {
  /** The hooks are listed in src/runtime.h. */
  connect(...hooks: Function[]): Native
}
