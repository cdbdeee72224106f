'use strict'

/** @import { DType, TypedArray } from '../types' */
/** @typedef {{ new (buffer: ArrayBuffer): TypedArray, name: string, BYTES_PER_ELEMENT: number }} Storage */

/**
 * The array that holds each dtype.
 * @type {Record<Exclude<DType, 'string'>, Storage>}
 */
const STORAGE = {
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  bool: Uint8Array,
  complex64: Float32Array,
  complex128: Float64Array,
  float8_e4m3fn: Uint8Array,
  float8_e4m3fnuz: Uint8Array,
  float8_e5m2: Uint8Array,
  float8_e5m2fnuz: Uint8Array,
  float8_e8m0fnu: Uint8Array,
  float4_e2m1fn: Uint8Array,
  int4: Uint8Array,
  uint4: Uint8Array,
  int2: Uint8Array,
  uint2: Uint8Array,
}

/**
 * @typedef {object} Type
 * @property {DType} name
 * @property {number} code The core's number for it.
 * @property {Storage | undefined} Storage
 * @property {string | undefined} tag The name of its storage, which holds across realms.
 */

/** @type {Map<string, Type>} */
const typeNamed = new Map()
/** @type {Type[]} */
const typeNumbered = []
/**
 * What an array means when the model does not say otherwise.
 * @type {Map<string | undefined, Type>}
 */
const typeOfTag = new Map()

/** @param {(name: string) => number} codeOf */
function numberTypes(codeOf) {
  for (const [name, Storage] of Object.entries({ ...STORAGE, string: undefined })) {
    const type = {
      name: /** @type {DType} */ (name),
      code: codeOf(name),
      Storage,
      tag: Storage?.name,
    }
    typeNamed.set(name, type)
    typeNumbered[type.code] = type
    if (Storage && !typeOfTag.has(type.tag)) typeOfTag.set(type.tag, type)
  }
  typeOfTag.set('Uint8ClampedArray', typeNumbered[codeOf('uint8')])
  typeOfTag.set('Float16Array', typeNumbered[codeOf('float16')])
}

module.exports = { numberTypes, typeNamed, typeNumbered, typeOfTag }
