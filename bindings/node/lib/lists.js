'use strict'

// Turns plain values and nested arrays into a typed array that holds them exactly, which the core
// then converts to the model's dtype.

const { typeNamed } = require('./dtypes')
const { invalid, show } = require('./errors')
const { MAX_RANK } = require('./layout')

/** @import { Type } from './dtypes' */

/**
 * @param {unknown} nested
 * @param {string} label
 * @param {boolean} ofStrings Where a Uint8Array is one element, and not a row.
 */
function flatten(nested, label, ofStrings) {
  /**
   * @param {unknown} value
   * @returns {value is ArrayLike<unknown>}
   */
  const isRow = (value) => Array.isArray(value) || (!ofStrings && ArrayBuffer.isView(value))
  /** @type {number[]} */
  const shape = []
  for (let first = nested; isRow(first); first = first[0]) {
    if (shape.push(first.length) > MAX_RANK) throw invalid(`${label} is nested too deeply`)
  }

  /** @type {unknown[]} */
  const elements = []
  /** @type {(value: unknown, depth: number) => void} */
  const visit = (value, depth) => {
    const length = isRow(value) ? value.length : undefined
    if (length !== shape[depth]) {
      throw invalid(
        `The rows of ${label} differ in length: its first ones give the shape [${shape}]`,
      )
    }
    // Here, since a sparse array may be far too long to flatten.
    if (value === undefined) throw invalid(`${label} has a hole, or holds undefined`)
    if (!isRow(value)) return void elements.push(value)
    for (let i = 0; i < shape[depth]; i++) visit(value[i], depth + 1)
  }
  visit(nested, 0)
  return { elements, shape }
}

/** @param {string} name */
const typeCalled = (name) => /** @type {Type} */ (typeNamed.get(name))

/**
 * @param {any[]} elements
 * @param {string} label
 */
function packIntegers(elements, label) {
  const integers = elements.map((element) => {
    if (typeof element !== 'number' || Number.isInteger(element)) return BigInt(element)
    throw invalid(`${label} mixes BigInts with ${element}, which is not a whole number`)
  })
  if (integers.every((integer) => integer === BigInt.asIntN(64, integer))) {
    return { type: typeCalled('int64'), data: BigInt64Array.from(integers) }
  }
  const wide = integers.find((integer) => integer !== BigInt.asUintN(64, integer))
  if (wide !== undefined)
    throw invalid(`${label} holds ${wide}, and no 64-bit integer type fits all its values`)
  return { type: typeCalled('uint64'), data: BigUint64Array.from(integers) }
}

/**
 * @param {any[]} elements
 * @param {Type | undefined} wanted
 * @param {string} label
 * @returns {{ type: Type, data: unknown }}
 */
function pack(elements, wanted, label) {
  const ofStrings = wanted?.name === 'string'
  let big = false
  for (const element of elements) {
    const kind = typeof element
    const fits = ofStrings
      ? kind === 'string' || element?.[Symbol.toStringTag] === 'Uint8Array'
      : kind === 'number' || kind === 'bigint' || kind === 'boolean'
    if (!fits)
      throw invalid(`${label} needs ${wanted?.name ?? 'numbers'}, but was given ${show(element)}`)
    big ||= kind === 'bigint'
  }
  if (ofStrings) return { type: wanted, data: elements }
  return big
    ? packIntegers(elements, label)
    : { type: typeCalled('float64'), data: new Float64Array(elements) }
}

module.exports = { flatten, pack }
