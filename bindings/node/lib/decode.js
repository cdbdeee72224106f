'use strict'

// The addon calls these to turn the core's values into JavaScript's.

const { typeNumbered } = require('./dtypes')
const { TenureError } = require('./errors')

/** @import { Scalar, Tensor, Value } from '../types' */

const SEQUENCE = 1
const MAP = 2
const NONE = 3
const LARGEST_BUFFER = 2 ** 31 - 1 // in every host

/** @param {string | ArrayBuffer} string */
function textOrBytes(string) {
  return typeof string === 'string' ? string : new Uint8Array(string)
}

/**
 * The addon fills it before any caller sees it, so it is not cleared first where a Buffer can do that.
 * @param {number} bytes
 */
function allocate(bytes) {
  try {
    const unfilled = bytes <= LARGEST_BUFFER && globalThis.Buffer?.allocUnsafeSlow(bytes)
    return unfilled ? unfilled.buffer : new ArrayBuffer(bytes)
  } catch (cause) {
    const message = `JavaScript has no memory for a tensor of ${bytes} bytes`
    throw new TenureError('TN_NO_MEMORY', message, { cause })
  }
}

/**
 * @param {number} code
 * @param {any} content An ArrayBuffer, the size of one for the addon to fill, a list of strings, or
 *   null where the caller has the data.
 * @param {number[]} shape
 * @returns {Tensor}
 */
function makeTensor(code, content, ...shape) {
  const { Storage, name } = typeNumbered[code]
  if (typeof content === 'number') content = allocate(content)
  const data = content && (Storage ? new Storage(content) : content.map(textOrBytes))
  return { data, shape, dtype: name }
}

/**
 * @param {number} kind
 * @param {Value[]} items
 * @returns {Value}
 */
function makeGroup(kind, items) {
  if (kind !== MAP) return kind === SEQUENCE ? items : null
  const [keys, values] = /** @type {Tensor<Scalar[]>[]} */ (items)
  return new Map(Array.from(keys.data, (key, i) => [key, values.data[i]]))
}

/**
 * Assigns even where a model's author chose the name `__proto__`.
 * @template T
 * @param {Record<string, T>} record
 * @param {string} name
 * @param {T} value
 */
function put(record, name, value) {
  if (name !== '__proto__') record[name] = value
  else
    Object.defineProperty(record, name, {
      value,
      enumerable: true,
      writable: true,
      configurable: true,
    })
}

module.exports = { MAP, NONE, SEQUENCE, makeGroup, makeTensor, put, textOrBytes }
