'use strict'

// The app's own onnxruntime-node, or else its onnxruntime-common, with sessions that run on tenure.
// The package itself goes on as before for whoever imports it.

const { TenureError } = require('../errors')
const { importers } = require('../host')
const { createThrough } = require('./sessions')

/** @param {string} name */
function find(name) {
  for (const importer of importers()) {
    try {
      return importer.resolve(name)
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'MODULE_NOT_FOUND') throw error
    }
  }
  return undefined
}

const real = find('onnxruntime-node')
const file = real ?? find('onnxruntime-common')
if (!file) {
  throw new TenureError(
    'TN_NO_ENGINE',
    'tenure/onnxruntime needs onnxruntime-node, or onnxruntime-common. Install one of them.',
  )
}
const ort = importers()[0](file)
const create = createThrough(ort, real)

const InferenceSession = new Proxy(ort.InferenceSession, {
  get: (target, key) => (key === 'create' ? create : target[key]),
})
const {
  LoraAdapter,
  TRACE,
  TRACE_EVENT_BEGIN,
  TRACE_EVENT_END,
  TRACE_FUNC_BEGIN,
  TRACE_FUNC_END,
  Tensor,
  env,
  listSupportedBackends = () => [{ name: 'cpu', bundled: true }],
  registerBackend,
} = ort

// Kept a plain list of names, which is what lets `import { Tensor }` find them.
module.exports = {
  InferenceSession,
  LoraAdapter,
  TRACE,
  TRACE_EVENT_BEGIN,
  TRACE_EVENT_END,
  TRACE_FUNC_BEGIN,
  TRACE_FUNC_END,
  Tensor,
  env,
  listSupportedBackends,
  registerBackend,
}
