'use strict'

// A tensor's shape, and where its elements lie in its data, as src/values.h lays them out.

const { invalid, show } = require('./errors')

const MAX_RANK = 32
const INFER = -1
const STRIDED = -2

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
 * Whether it is a transposed or sliced view, as ndarray makes, whose data is still the whole array.
 * @param {any} tensor
 */
function isStrided(tensor) {
  const strides = tensor.strides ?? tensor.stride
  if (strides === undefined) return false
  const { data, shape, offset = 0 } = tensor
  if (!Array.isArray(shape) || !Array.isArray(strides)) return true
  let count = 1
  for (let i = shape.length - 1; i >= 0; count *= Number(shape[i--])) {
    if (strides[i] !== count) return true
  }
  return offset !== 0 || data?.length !== count
}

/**
 * @param {unknown[]} args
 * @param {any} tensor
 * @param {string} label
 */
function pushStrides(args, tensor, label) {
  const { shape, offset = 0 } = tensor
  const strides = tensor.strides ?? tensor.stride
  args.push(STRIDED)
  pushShape(args, shape ?? null, label)
  const steps = [offset, ...Array.from(shape, (_, i) => strides?.[i])]
  if (!steps.every(Number.isSafeInteger)) {
    throw invalid(`${label} needs whole numbers as its offset, and as each dimension's stride`)
  }
  args.push(...steps)
}

module.exports = { MAX_RANK, isStrided, pushShape, pushStrides }
