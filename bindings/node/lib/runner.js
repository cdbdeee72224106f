'use strict'

// Runs one signature of a model: lays out the arguments of src/run.h, and names the results.

const { put } = require('./decode')
const { pushValue } = require('./encode')
const { aborted, hasCode, invalid, show } = require('./errors')
const { nextTurn } = require('./host')
const { isStrided } = require('./layout')
const { native, submit } = require('./native')
const {
  checkFunction,
  checkOptions,
  checkSignal,
  toBytes,
  toSettings,
  toTime,
} = require('./options')

/** @import { Inputs, RunOptions, Signature, Spec } from '../types' */
/** @import { Handle } from './addon' */
/**
 * @typedef {object} Request
 * @property {unknown[]} args
 * @property {number[]} inputs The position of each one fed.
 * @property {number[]} outputs The position of each one wanted.
 * @property {Target[] | undefined} targets
 */
/** @typedef {{ bytes: Uint8Array, data: unknown }} Target */

const CANCELLABLE = 1
const REPORT_COPIES = 2
const INTO_TARGETS = 4
const [JOB, FLAGS, INPUT_COUNT, OUTPUT_COUNT] = [0, 3, 6, 7]

/** @type {(keyof RunOptions)[]} */
const RUN_OPTIONS = ['signature', 'outputs', 'timeout', 'signal', 'settings', 'onCopy']

/** @type {RunOptions} */
const NO_OPTIONS = {}

/** @param {RunOptions | undefined} options */
function checkRunOptions(options) {
  if (options === undefined) return NO_OPTIONS
  const checked = checkOptions(options, RUN_OPTIONS)
  if (checked.onCopy !== undefined) checkFunction(checked.onCopy, 'onCopy')
  checkSignal(checked.signal)
  return checked
}

/** A signature's inputs, or its outputs. */
class Side {
  /** @type {Map<string, number>} */
  #known = new Map()
  #ask

  /**
   * @param {readonly Spec[]} specs
   * @param {(name: string) => number} ask The core, which knows every name and has the message.
   * @param {readonly Spec[]} weights They follow the others, and only their names find them.
   */
  constructor(specs, ask, weights = []) {
    this.specs = [...specs, ...weights]
    this.labels = this.specs.map(({ name }) => JSON.stringify(name))
    weights.forEach(({ name }, i) => this.#known.set(name, specs.length + i))
    this.all = specs.map((_, position) => position)
    this.#ask = ask
  }

  /** @param {string} name */
  find(name) {
    let position = this.#known.get(name)
    if (position === undefined) {
      if (typeof name !== 'string') throw invalid(`A name must be a string, not ${show(name)}`)
      this.#known.set(name, (position = this.#ask(name)))
    }
    return position
  }

  /**
   * @param {unknown[]} args
   * @param {number} position
   * @param {unknown} value
   */
  push(args, position, value) {
    args.push(position)
    pushValue(args, value, this.specs[position], this.labels[position])
  }
}

class Runner {
  #handle
  #index
  #inputs
  #outputs

  /**
   * @param {Handle} handle
   * @param {number} index
   * @param {Signature} signature
   */
  constructor(handle, index, signature) {
    this.#handle = handle
    this.#index = index
    this.#inputs = new Side(
      signature.inputs,
      (name) => native.find(handle, index, 0, name),
      signature.weights,
    )
    this.#outputs = new Side(signature.outputs, (name) => native.find(handle, index, 1, name))
  }

  /**
   * @param {Inputs} inputs
   * @param {RunOptions} options
   */
  runSync(inputs, options) {
    const request = this.#request(inputs, options)
    return this.#name(request, /** @type {any[]} */ (native.run(...request.args)), options)
  }

  /**
   * @param {Inputs} inputs
   * @param {RunOptions} options
   */
  async run(inputs, options) {
    const request = this.#request(inputs, options)
    const { signal } = options
    let token = 0n
    const cancel = () => native.cancel(token)
    const running = submit(
      (job) => {
        request.args[JOB] = job
        token = /** @type {bigint} */ (native.run(...request.args))
      },
      request.targets?.map(({ bytes }) => bytes),
    )
    signal?.addEventListener('abort', cancel)
    try {
      const values = await running
      const first = request.outputs.length + 1
      // Large outputs are copied a slice in each turn, so that the loop never waits for a whole one.
      for (let i = first; i < values.length; i++) {
        while (values[i] && native.copySlice(values[i], values[i - first].data)) await nextTurn()
      }
      return this.#name(request, values, options)
    } catch (error) {
      throw signal?.aborted && hasCode(error, 'TN_CANCELLED') ? aborted(signal) : error
    } finally {
      signal?.removeEventListener('abort', cancel)
    }
  }

  /**
   * @param {Inputs} given
   * @param {RunOptions} options
   * @returns {Request}
   */
  #request(given, { outputs: wanted, timeout, settings, signal, onCopy }) {
    /** @type {unknown[]} */
    const args = [
      0,
      this.#handle,
      this.#index,
      0,
      toTime(timeout, 'timeout'),
      toSettings(settings),
      0,
      0,
    ]
    const inputs = this.#pushInputs(args, given)

    const side = this.#outputs
    let outputs = side.all
    let targets
    if (wanted === undefined || Array.isArray(wanted)) {
      if (wanted) outputs = Array.from(wanted, (name) => side.find(name))
      for (const position of outputs) args.push(position, 0)
    } else if (typeof wanted === 'object' && wanted !== null && !toBytes(wanted)) {
      const entries = Object.entries(wanted)
      outputs = entries.map(([name]) => side.find(name))
      targets = entries.map(([, target], i) => this.#pushTarget(args, outputs[i], target))
    } else {
      throw invalid(`outputs must be a list of names, or arrays by name, not ${show(wanted)}`)
    }

    args[FLAGS] =
      (signal ? CANCELLABLE : 0) | (onCopy ? REPORT_COPIES : 0) | (targets ? INTO_TARGETS : 0)
    args[INPUT_COUNT] = inputs.length
    args[OUTPUT_COUNT] = outputs.length
    return { args, inputs, outputs, targets }
  }

  /**
   * @param {unknown[]} args
   * @param {any} given
   */
  #pushInputs(args, given) {
    const side = this.#inputs
    const { length } = side.all
    const values = ArrayBuffer.isView(given) ? [given] : given
    if (typeof values !== 'object' || values === null || values[Symbol.toStringTag] === 'Map') {
      throw invalid(
        `Inputs must be an object with the keys ${side.labels.slice(0, length).join(', ')}, not ${show(given)}`,
      )
    }
    const byPosition = Array.isArray(values)
    if (byPosition && values.length > length) {
      throw invalid(
        `${values.length} inputs were given, but the model takes ${length}: ${side.labels.slice(0, length).join(', ')}`,
      )
    }
    const positions = []
    for (const key of Object.keys(values)) {
      const value = values[/** @type {any} */ (key)]
      if (value === undefined) continue
      const position = byPosition && Number(key) in side.all ? Number(key) : side.find(key)
      positions.push(position)
      side.push(args, position, value)
    }
    return positions
  }

  /**
   * @param {unknown[]} args
   * @param {number} position
   * @param {any} target
   * @returns {Target}
   */
  #pushTarget(args, position, target) {
    const side = this.#outputs
    const { kind, dtype } = side.specs[position]
    const data = target?.data ?? target
    const bytes = toBytes(data)
    if (!bytes || kind !== 'tensor' || dtype === 'string') {
      throw invalid(`The output ${side.labels[position]} cannot be written into ${show(data)}`)
    }
    if (isStrided(target)) {
      throw invalid(
        `The output ${side.labels[position]} cannot be written into a view with strides. Give a whole array, or a subarray.`,
      )
    }
    side.push(args, position, target)
    return { bytes, data }
  }

  /**
   * @param {Request} request
   * @param {any[]} values
   * @param {RunOptions} options
   */
  #name({ inputs, outputs, targets }, values, { onCopy }) {
    /** @type {Record<string, unknown>} */
    const named = {}
    for (let i = 0; i < outputs.length; i++) {
      if (targets) values[i].data = targets[i].data
      put(named, this.#outputs.specs[outputs[i]].name, values[i])
    }
    if (onCopy) {
      const flags = values[outputs.length]
      const copied = {
        inputs: inputs.filter((_, i) => flags[i]).map((at) => this.#inputs.specs[at].name),
        outputs: outputs
          .filter((_, i) => flags[inputs.length + i])
          .map((at) => this.#outputs.specs[at].name),
      }
      if (copied.inputs.length || copied.outputs.length) onCopy(copied)
    }
    return named
  }
}

module.exports = { Runner, checkRunOptions }
