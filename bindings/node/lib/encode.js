'use strict'

// Flattens JavaScript's values into the arguments that src/values.h describes.

const { MAP, NONE, SEQUENCE } = require('./decode')
const { typeNamed, typeOfTag } = require('./dtypes')
const { invalid, show } = require('./errors')
const { MAX_RANK, flatten, pack } = require('./lists')
const { native } = require('./native')
const { toBytes } = require('./options')

/** @import { DType, Spec, Tensor, TensorData, TensorInput } from '../types' */
/** @import { Type } from './dtypes' */

const INFER = -1

/** @param {unknown} name */
function toType(name) {
  const type = typeNamed.get(/** @type {string} */ (name))
  if (type) return type
  throw invalid(`${show(name)} is not a dtype. They are: ${[...typeNamed.keys()].join(', ')}`)
}

/**
 * @param {unknown[]} args
 * @param {unknown} shape
 * @param {string} label
 */
function pushShape(args, shape, label) {
  if (shape === undefined) return void args.push(INFER)
  if (!Array.isArray(shape) || shape.length > MAX_RANK) {
    throw invalid(
      `The shape of ${label} must be an array of at most ${MAX_RANK} numbers, not ${show(shape)}`,
    )
  }
  const rank = shape.length
  args.push(rank)
  for (let i = 0; i < rank; i++) {
    const size = shape[i]
    if (!Number.isSafeInteger(size) || size < 0) {
      throw invalid(`The shape of ${label} must hold whole numbers from 0, not ${show(size)}`)
    }
    args.push(size)
  }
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
  const shape = bare ? undefined : (value.shape ?? value.dims)
  const stated = bare || value.dtype === undefined ? undefined : toType(value.dtype)

  const type = typeOfData(data, stated, expected, label)
  if (type) {
    args.push(type.code, 0, data[Symbol.toStringTag] === type.tag ? data : toBytes(data))
    return pushShape(args, shape, label)
  }
  const wanted = stated ?? expected
  const list = flatten(data, label, wanted?.name === 'string')
  const packed = pack(list.elements, wanted, label)
  args.push(packed.type.code, wanted && wanted !== packed.type ? wanted.code : 0, packed.data)
  // A flat list says only how many. So does a lone value, unless the model takes any rank.
  const shaped = list.shape.length > 1 || (list.shape.length === 0 && !ranked)
  pushShape(args, shape ?? (shaped ? list.shape : undefined), label)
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
