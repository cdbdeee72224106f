import type { Model } from './index'

export * from 'onnxruntime-common'

declare module 'onnxruntime-common' {
  interface InferenceSession {
    /** The model that tenure runs. A session that went to onnxruntime-node has none. */
    readonly model?: Model
  }
}

export function listSupportedBackends(): { name: string; bundled: boolean }[]
