'use strict'

// A model, in the form that onnxruntime-common asks of a backend's session. That package checks a
// call's arguments, and makes its own Tensors of what comes back.

const { put } = require('../decode')
const { TenureError, invalid, show } = require('../errors')
const { showLogs } = require('./logs')
const { toRunSettings } = require('./settings')

/** @import { InferenceSession, Tensor } from 'onnxruntime-common' */
/** @import { Model, Spec } from '../../types' */

const decoder = new TextDecoder('utf-8', { ignoreBOM: true })

/** @param {Spec} spec */
function toMetadata({ name, kind, optional, dtype, shape, dimNames }) {
  if (kind !== 'tensor' || optional) return { name, isTensor: false }
  const sizes = shape?.map((size, i) => (size < 0 ? dimNames[i] : size))
  return { name, isTensor: true, type: dtype, shape: sizes ?? [] }
}

/**
 * @param {string} name
 * @param {Tensor} tensor
 * @param {boolean} later Whether it is read only once its owner may have changed it.
 */
function toInput(name, tensor, later) {
  if (!Array.isArray(tensor?.dims)) {
    throw new TypeError(`The feed ${show(name)} must be a Tensor, not ${show(tensor)}`)
  }
  const { data, dims, type } = tensor
  // A tensor whose dims were changed may have more data than it needs.
  const size = dims.reduce((product, each) => product * each, 1)
  if (!later && data.length <= size) return { data, shape: dims, dtype: type }
  // A Buffer's own slice would not copy.
  const { slice } = Array.isArray(data) ? Array.prototype : Uint8Array.prototype
  return { data: Reflect.apply(slice, data, [0, size]), shape: [...dims], dtype: type }
}

/**
 * @param {string} name
 * @param {any} value
 */
function toOutput(name, value) {
  if (!value?.shape) {
    throw new TenureError(
      'TN_UNSUPPORTED',
      `The output ${show(name)} is not a tensor. Leave it out of the fetches, or run session.model.`,
    )
  }
  const { data, shape: dims, dtype: type } = value
  if (type !== 'string') return { type, dims, data }
  const toText = (/** @type {any} */ it) => (typeof it === 'string' ? it : decoder.decode(it))
  return { type, dims, data: data.map(toText) }
}

/**
 * @param {string} name
 * @param {any} target
 * @param {ReturnType<typeof toOutput>} output
 */
function fill(name, target, { type, dims, data }) {
  if (target.type !== type || `${target.dims}` !== `${dims}`) {
    throw invalid(
      `The output ${show(name)} is ${type} [${dims}], but the tensor given for it is ${target.type} [${target.dims}]`,
    )
  }
  if (type === 'string') return
  // As bytes, since float16 may be held in either of two kinds of array.
  const { buffer, byteOffset, byteLength } = target.data
  new Uint8Array(buffer, byteOffset, byteLength).set(new Uint8Array(data.buffer))
}

class Handler {
  #model
  #profiling
  /** @type {Promise<void> | undefined} */
  #lastCall

  /**
   * @param {Model} model
   * @param {boolean} profiling
   */
  constructor(model, profiling) {
    this.#model = model
    this.#profiling = profiling
    this.inputNames = model.inputs.map(({ name }) => name)
    this.outputNames = model.outputs.map(({ name }) => name)
    this.inputMetadata = model.inputs.map(toMetadata)
    this.outputMetadata = model.outputs.map(toMetadata)
  }

  /**
   * onnxruntime-node does one call at a time, in order. Its users count on that: they start a
   * thousand runs at once and expect the memory of one, or release with runs still to come.
   * @template T
   * @param {() => Promise<T>} call
   */
  #inTurn(call) {
    const result = this.#lastCall ? this.#lastCall.then(call) : call()
    const leave = () => {
      if (this.#lastCall === ended) this.#lastCall = undefined
    }
    const ended = result.then(leave, leave)
    this.#lastCall = ended
    return result
  }

  /**
   * @param {Record<string, Tensor>} feeds
   * @param {Record<string, Tensor | null>} fetches
   * @param {InferenceSession.RunOptions} options
   */
  async run(feeds, fetches, options) {
    /** @type {Record<string, any>} */
    const inputs = {}
    const later = this.#lastCall !== undefined
    for (const name of this.inputNames) put(inputs, name, toInput(name, feeds[name], later))
    const outputs = this.outputNames.filter((name) => Object.hasOwn(fetches, name))
    const settings = toRunSettings(options)
    showLogs(options.logSeverityLevel)

    const results = await this.#inTurn(() => this.#model.run(inputs, { outputs, settings }))
    /** @type {Record<string, unknown>} */
    const named = {}
    for (const name of outputs) {
      const output = toOutput(name, results[name])
      if (fetches[name]) fill(name, fetches[name], output)
      put(named, name, output)
    }
    return named
  }

  dispose() {
    return this.#inTurn(() => this.#model.disposeAsync())
  }

  /** A profile begins with the load. */
  startProfiling() {}

  endProfiling() {
    if (this.#profiling) this.#model.endProfiling()
    this.#profiling = false
  }
}

module.exports = { Handler }
