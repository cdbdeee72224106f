'use strict'

// Gives tenure's `InferenceSession.create` to every copy of onnxruntime-node that this thread has
// loaded or will load. That package is CommonJS, so `import` comes this way too. Nothing else of
// tenure's is loaded until then.

const Module = process.getBuiltinModule('module')

const ENTRY_POINT = /[\\/]onnxruntime-node[\\/]dist[\\/]index\.js$/

/** @param {NodeJS.Module | undefined} loaded */
function adopt(loaded) {
  if (!loaded?.loaded || !ENTRY_POINT.test(loaded.filename)) return
  const ort = loaded.exports
  ort.InferenceSession.create = require('./sessions').createThrough(ort, loaded.filename)
}

const prototype = /** @type {any} */ (Module.prototype)
const { load } = prototype
/** @param {unknown[]} args */
prototype.load = function (...args) {
  const result = load.apply(this, args)
  adopt(this)
  return result
}
Object.values(require.cache).forEach(adopt)
