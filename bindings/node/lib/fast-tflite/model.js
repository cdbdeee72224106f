'use strict'

const { put } = require('../decode')
const { typeNamed } = require('../dtypes')
const { TenureError, invalid, show } = require('../errors')
const { LOAD_OPTIONS, loadHandle } = require('../loading')
const { BaseModel, toModel } = require('../model')
const { native } = require('../native')
const { checkArray, checkOptions, toBytes } = require('../options')
const { fromToken } = require('../tokens')
const { resolveSource } = require('./source')

/** @import { RunOptions, Spec, Tensor, TypedArray } from '../../types' */
/** @import * as api from '../../types/fast-tflite' */
/** @import { Handle } from '../addon' */
/** @import { Disposable } from '../model' */

/** The core's names, where react-native-fast-tflite has its own. */
const DELEGATES = new Map([
  ['metal', 'gpu'],
  ['android-gpu', 'gpu'],
  ['core-ml', 'coreml'],
])

/** The other two are an argument of their own, and always the graph's. */
const OWN_LOAD_OPTIONS = LOAD_OPTIONS.filter((key) => key !== 'delegates' && key !== 'order')

/** @param {string} delegate */
const coreName = (delegate) => DELEGATES.get(delegate) ?? delegate

/** @param {unknown} error */
function prefixed(error) {
  if (error instanceof TenureError && !error.message.startsWith('TFLite: ')) {
    error.message = `TFLite: ${error.message}`
  }
  return error
}

/**
 * @template T
 * @param {() => T} action
 */
function withPrefix(action) {
  try {
    return action()
  } catch (error) {
    throw prefixed(error)
  }
}

/**
 * @param {Spec} spec
 * @returns {api.Tensor}
 */
function toTensor({ tensorName, dtype, shape }) {
  return {
    name: tensorName,
    dataType: dtype === 'unknown' ? 'none' : dtype,
    shape: (shape ?? []).map((size) => (size < 0 ? 1 : size)),
  }
}

/**
 * Bytes that fit the shape which `inputs` shows have that shape, however many dimensions are free.
 * @param {api.TfliteInput} input
 * @param {Spec} spec
 */
function withUsualShape(input, spec) {
  if (!spec.shape?.includes(-1)) return input
  const { shape } = toTensor(spec)
  const width = typeNamed.get(spec.dtype)?.Storage?.BYTES_PER_ELEMENT ?? NaN
  const fits = toBytes(input)?.length === shape.reduce((product, size) => product * size, width)
  return fits ? { data: /** @type {ArrayBuffer} */ (input), shape } : input
}

class TfliteModel extends BaseModel {
  #model
  #asked
  /** @type {number | undefined} */
  #signatureIndex

  /**
   * @param {Handle} handle
   * @param {readonly api.TensorflowModelDelegate[]} asked
   */
  constructor(handle, asked) {
    super(handle)
    this.#model = toModel(handle)
    this.#asked = [...asked]
  }

  /** That library knows no signatures, and runs the first graph. */
  get #signature() {
    const { signatures } = this.#model
    this.#signatureIndex ??= Math.max(
      0,
      signatures.findIndex(({ key }) => key === 'serving_default'),
    )
    return signatures[this.#signatureIndex]
  }

  /** With the delegates' names, which the core knows only in its own spelling. */
  get token() {
    return [super.token, ...this.#asked].join(' ')
  }

  get delegates() {
    const inUse = withPrefix(() => this.#model.delegates)
    return this.#asked.filter((delegate) => inUse.includes(coreName(delegate)))
  }

  get inputs() {
    return withPrefix(() => this.#signature.inputs.map(toTensor))
  }

  get outputs() {
    return withPrefix(() => this.#signature.outputs.map(toTensor))
  }

  /**
   * @param {readonly api.TfliteInput[]} input
   * @param {api.TfliteRunOptions | undefined} options
   * @returns {[api.TfliteInput[], RunOptions]}
   */
  #request(input, options) {
    const { key, inputs } = this.#signature
    if (!Array.isArray(input) || input.length !== inputs.length) {
      const given = Array.isArray(input) ? input.length : show(input)
      throw invalid(
        `The model takes an array of ${inputs.length} input buffers, but was given ${given}`,
      )
    }
    return [
      input.map((data, i) => withUsualShape(data, inputs[i])),
      { ...checkOptions(options, ['signal', 'timeout']), signature: key || undefined },
    ]
  }

  /**
   * @param {readonly api.TfliteInput[]} input
   * @param {api.TfliteRunOptions} [options]
   */
  runSync(input, options) {
    return withPrefix(() => {
      const { outputs } = this.#signature
      return toBuffers(outputs, this.#model.runSync(...this.#request(input, options)))
    })
  }

  /**
   * @param {readonly api.TfliteInput[]} input
   * @param {api.TfliteRunOptions} [options]
   */
  async run(input, options) {
    try {
      const { outputs } = this.#signature
      return toBuffers(outputs, await this.#model.run(...this.#request(input, options)))
    } catch (error) {
      throw prefixed(error)
    }
  }

  /** @param {readonly ArrayBuffer[]} buffers */
  byName(buffers) {
    const { outputs } = withPrefix(() => this.#signature)
    if (!Array.isArray(buffers) || buffers.length !== outputs.length) {
      throw prefixed(invalid(`byName takes the ${outputs.length} buffers that a run gives`))
    }
    /** @type {Record<string, ArrayBuffer>} */
    const named = {}
    outputs.forEach(({ name }, i) => put(named, name, buffers[i]))
    outputs.forEach(({ tensorName }, i) => {
      if (!(tensorName in named)) Object.defineProperty(named, tensorName, { value: buffers[i] })
    })
    return named
  }
}

/**
 * @param {readonly Spec[]} specs
 * @param {Record<string, Tensor<TypedArray>>} tensors
 */
function toBuffers(specs, tensors) {
  return specs.map(({ name, type }) => {
    const buffer = tensors[name]?.data?.buffer
    if (buffer) return /** @type {ArrayBuffer} */ (buffer)
    throw new TenureError(
      'TN_UNSUPPORTED',
      `"${name}" is of type ${type}, which no ArrayBuffer can hold. Use load from 'tenure'.`,
    )
  })
}

/** @type {typeof api.loadTensorflowModel} */
const loadTensorflowModel = async (source, delegates = [], given) => {
  try {
    checkArray(delegates, 'delegates')
    const options = checkOptions(given, OWN_LOAD_OPTIONS)
    const handle = await loadHandle(await resolveSource(source, options.signal), {
      ...options,
      delegates: [...new Set(delegates.map(coreName))],
      order: 'graph',
    })
    return /** @type {TfliteModel & Disposable} */ (new TfliteModel(handle, delegates))
  } catch (error) {
    throw prefixed(error)
  }
}

/** @type {typeof api.attachTensorflowModel} */
const attachTensorflowModel = (token) =>
  withPrefix(() => {
    const handle = native.attach(fromToken(token))
    const asked = /** @type {api.TensorflowModelDelegate[]} */ (token.split(' ').slice(1))
    return /** @type {TfliteModel & Disposable} */ (new TfliteModel(handle, asked))
  })

module.exports = { attachTensorflowModel, loadTensorflowModel }
