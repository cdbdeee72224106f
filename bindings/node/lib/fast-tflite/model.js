'use strict'

const { put } = require('../decode')
const { typeNamed } = require('../dtypes')
const { TenureError, invalid, show } = require('../errors')
const { loadHandle } = require('../loading')
const { BaseModel, toModel } = require('../model')
const { native } = require('../native')
const { checkOptions, toBytes, toText } = require('../options')
const { fromToken } = require('../tokens')
const { checkLoad, coreName, prefixed, withPrefix } = require('./common')
const { resolveSource } = require('./source')

/** @import { RunOptions, Spec, Tensor, TypedArray } from '../../types' */
/** @import * as api from '../../types/fast-tflite' */
/** @import { Handle } from '../addon' */
/** @import { Disposable } from '../model' */
/** @typedef {api.TfliteRunOptions & { outputs?: api.TfliteTargets }} Options */
/** @typedef {Record<string, Tensor<TypedArray>>} Tensors */

/** @type {(keyof Options)[]} */
const RUN_OPTIONS = ['signature', 'outputs', 'timeout', 'signal']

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

/**
 * @param {unknown} buffers
 * @param {readonly Spec[]} specs
 * @param {string} side
 */
function checkCount(buffers, { length }, side) {
  if (Array.isArray(buffers) && buffers.length === length) return
  const given = Array.isArray(buffers) ? buffers.length : show(buffers)
  throw invalid(`The model takes an array of ${length} ${side} buffers, but was given ${given}`)
}

class TfliteModel extends BaseModel {
  #handle
  #model
  #asked

  /**
   * @param {Handle} handle
   * @param {readonly api.TensorflowModelDelegate[]} asked
   */
  constructor(handle, asked) {
    super(handle)
    this.#handle = handle
    this.#model = toModel(handle)
    this.#asked = [...asked]
  }

  /**
   * That library knows no signatures, and runs the first graph.
   * @param {string} [key]
   */
  #signature(key) {
    const { signatures } = this.#model
    if (key === undefined) return signatures[0]
    return signatures[native.findSignature(this.#handle, toText(key, 'signature'))]
  }

  /** As a Nitro object has. */
  get name() {
    return 'TfliteModel'
  }

  /** @param {unknown} other */
  equals(other) {
    return other === this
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
    return withPrefix(() => this.#signature().inputs.map(toTensor))
  }

  get outputs() {
    return withPrefix(() => this.#signature().outputs.map(toTensor))
  }

  get signatures() {
    return withPrefix(() => this.#model.signatures)
  }

  get threads() {
    return withPrefix(() => this.#model.threads)
  }

  get prepared() {
    return withPrefix(() => this.#model.prepared)
  }

  get unprepared() {
    return withPrefix(() => this.#model.unprepared)
  }

  /**
   * @param {readonly api.TfliteInput[]} input
   * @param {Options | undefined} given
   * @returns {[api.TfliteInput[], RunOptions, (tensors: Tensors) => any]}
   */
  #request(input, given) {
    const { signature, outputs: targets, ...rest } = checkOptions(given, RUN_OPTIONS)
    const { key, inputs, outputs } = this.#signature(signature)
    checkCount(input, inputs, 'input')
    if (targets !== undefined) checkCount(targets, outputs, 'output')
    const filled = targets?.flatMap((target, i) =>
      target === null ? [] : [[outputs[i].name, target]],
    )
    return [
      input.map((data, i) => withUsualShape(data, inputs[i])),
      { ...rest, signature: key || undefined, outputs: filled && Object.fromEntries(filled) },
      (tensors) => targets ?? toBuffers(outputs, tensors),
    ]
  }

  /**
   * @param {readonly api.TfliteInput[]} input
   * @param {Options} [given]
   */
  runSync(input, given) {
    return withPrefix(() => {
      const [inputs, options, finish] = this.#request(input, given)
      return finish(this.#model.runSync(inputs, options))
    })
  }

  /**
   * @param {readonly api.TfliteInput[]} input
   * @param {Options} [given]
   */
  async run(input, given) {
    try {
      const [inputs, options, finish] = this.#request(input, given)
      return finish(await this.#model.run(inputs, options))
    } catch (error) {
      throw prefixed(error)
    }
  }

  /**
   * @template T
   * @param {readonly T[]} buffers
   * @param {string} [signature]
   */
  byName(buffers, signature) {
    const { outputs } = withPrefix(() => this.#signature(signature))
    withPrefix(() => checkCount(buffers, outputs, 'output'))
    /** @type {Record<string, T>} */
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
 * @param {Tensors} tensors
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
const loadTensorflowModel = async (source, asked = [], given) => {
  try {
    const { options, delegates } = checkLoad(asked, given)
    const handle = await loadHandle(await resolveSource(source, options.signal), {
      ...options,
      delegates,
      order: 'graph',
    })
    return /** @type {TfliteModel & Disposable} */ (new TfliteModel(handle, asked))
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
