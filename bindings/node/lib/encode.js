'use strict'

// Flattens JavaScript's values into the arguments that src/values.h describes.

const { MAP, NONE, SEQUENCE } = require('./decode')
const { typeNamed, typeOfTag } = require('./dtypes')
const { invalid, show } = require('./errors')
const { isStrided, pushShape, pushStrides } = require('./layout')
const { flatten, pack } = require('./lists')
const { native } = require('./native')
const { toBytes } = require('./options')

/** @import { DType, Spec, Tensor, TensorData, TensorInput } from '../types' */
/** @import { Type } from './dtypes' */

/** @param {unknown} name */
function toType(name) {
  const type = typeNamed.get(/** @type {string} */ (name))
  if (type) return type
  throw invalid(`${show(name)} is not a dtype. They are: ${[...typeNamed.keys()].join(', ')}`)
}

/**
 * The dtype of a typed array or of raw bytes, or undefined for plain values.
 * @param {any} data
 * @param {Type | undefined} stated By the caller.
 * @param {Type | undefined} expected By the model.
 * @param {string} label
 */
function typeOfData(data, stated, expected, label) {
  const tag = data?.[Symbol.toStringTag]
  const meant = stated ?? expected
  if (tag === undefined) return undefined
  if (tag === meant?.tag) return meant
  const own = typeOfTag.get(tag)
  if (tag === 'Uint8Array' && !stated && expected?.Storage) {
    const { name } = expected
    throw invalid(
      `${label} was given a Uint8Array, but needs ${name}. If it holds the raw bytes, give ` +
        `{ data, dtype: '${name}' }. If it holds the values, give convert(data, '${name}').`,
    )
  }
  if (own && (!stated || own === stated)) return own
  if (meant?.Storage && (own ? tag === 'Uint8Array' : toBytes(data))) return meant
  throw invalid(
    `The data of ${label} is ${show(data)}, which cannot hold ${meant?.name ?? 'a tensor without a dtype'}`,
  )
}

/**
 * @param {unknown[]} args
 * @param {any} value
 * @param {Type | undefined} expected
 * @param {string} label
 */
function pushTensor(args, value, expected, label, ranked = false) {
  const bare = ArrayBuffer.isView(value) || value?.data === undefined
  const data = bare ? value : value.data
  let shape = bare ? undefined : (value.shape ?? value.dims)
  const dtype = bare ? undefined : (value.dtype ?? value.type)
  const stated = dtype === undefined ? undefined : toType(dtype)

  const type = typeOfData(data, stated, expected, label)
  if (type) {
    args.push(type.code, 0, data[Symbol.toStringTag] === type.tag ? data : toBytes(data))
  } else {
    const wanted = stated ?? expected
    const list = flatten(data, label, wanted?.name === 'string')
    const packed = pack(list.elements, wanted, label)
    args.push(packed.type.code, wanted && wanted !== packed.type ? wanted.code : 0, packed.data)
    // A flat list says only how many. So does a lone value, unless the model takes any rank.
    if (list.shape.length > 1 || (list.shape.length === 0 && !ranked)) shape ??= list.shape
  }
  if (!bare && isStrided(value)) pushStrides(args, value, label)
  else pushShape(args, shape, label)
}

/**
 * @param {unknown[]} args
 * @param {any} value
 * @param {Spec} spec
 * @param {string} label
 */
function pushMap(args, value, spec, label) {
  const isMap = value?.[Symbol.toStringTag] === 'Map'
  if (!isMap && (typeof value !== 'object' || value === null || Symbol.iterator in value)) {
    throw invalid(`${label} must be a Map, not ${show(value)}`)
  }
  /** @type {[unknown, unknown][]} */
  const entries = isMap ? [...value] : Object.entries(value)
  const numbered = !isMap && spec.dtype !== 'string'
  const keys = entries.map(([key]) =>
    numbered && /^-?\d+$/.test(`${key}`) ? BigInt(`${key}`) : key,
  )
  const values = entries.map(([, item]) => item)
  const shape = [entries.length]
  /** @type {unknown[]} */
  const items = []
  pushTensor(items, { data: keys, shape }, typeNamed.get(spec.dtype), label)
  pushTensor(items, { data: values, shape }, typeNamed.get(spec.item?.dtype ?? ''), label)
  args.push(-MAP, 2, items)
}

/**
 * @param {unknown[]} args
 * @param {unknown} value
 * @param {Spec} spec
 * @param {string} label Its name in quotes, for messages.
 */
function pushValue(args, value, spec, label) {
  if (value === null && spec.optional) {
    args.push(-NONE, 0, [])
  } else if (spec.kind === 'map') {
    pushMap(args, value, spec, label)
  } else if (spec.kind === 'sequence' && spec.item) {
    if (!Array.isArray(value))
      throw invalid(`${label} must be an array, for ${spec.type}, not ${show(value)}`)
    /** @type {unknown[]} */
    const items = []
    for (const item of value) pushValue(items, item, spec.item, label)
    args.push(-SEQUENCE, value.length, items)
  } else {
    pushTensor(args, value, typeNamed.get(spec.dtype), label, spec.shape !== null)
  }
}

/**
 * @param {TensorData | TensorInput} tensor
 * @param {DType} dtype
 * @returns {Tensor}
 */
function convert(tensor, dtype) {
  const wanted = toType(dtype)
  const data = /** @type {TensorInput} */ (tensor)?.data ?? tensor
  /** @type {unknown[]} */
  const args = []
  pushTensor(args, tensor, toBytes(data) ? undefined : wanted, 'the tensor')
  args[1] = wanted.code
  return native.convert(...args)
}

module.exports = { convert, pushValue }
