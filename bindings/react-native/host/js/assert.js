'use strict'
// The little of node:assert/strict that the tests need.

const { show } = require('./environment')

/** @typedef {RegExp | Record<string, unknown> | Function} Expected */

/** @type {(value: unknown, message?: string) => void} */
function ok(value, message = `${show(value)} is not true`) {
  if (!value) throw new Error(message)
}

/** @type {(a: any, b: any) => boolean} */
function alike(a, b) {
  if (Object.is(a, b)) return true
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return false
  if (Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false
  if (a instanceof ArrayBuffer) return alike(new Uint8Array(a), new Uint8Array(b))
  if (a instanceof Map || a instanceof Set) return alike([...a], [...b])
  if (Array.isArray(a) || ArrayBuffer.isView(a)) {
    const list = /** @type {unknown[]} */ (a)
    return list.length === b.length && list.every((item, i) => alike(item, b[i]))
  }
  const keys = Object.keys(a)
  return keys.length === Object.keys(b).length && keys.every((k) => k in b && alike(a[k], b[k]))
}

/** @type {(same: (a: any, b: any) => boolean, verb: string) => (got: any, wanted: any, message?: string) => void} */
const comparing = (same, verb) => (got, wanted, message) => {
  if (same(got, wanted)) return
  const [a, b] = [got, wanted].map((value) => show(value).slice(0, 1000))
  throw new Error(`${message ? `${message}: ` : ''}${a} ${verb} ${b}`)
}

const deepEqual = comparing(alike, 'is not like')
const match = comparing((text, pattern) => pattern.test(text), 'does not match')

/** @type {(error: any, expected?: Expected) => void} */
function checkError(error, expected = {}) {
  if (expected instanceof RegExp) return match(String(error), expected)
  if (typeof expected === 'function') return ok(error instanceof expected, show(error))
  for (const [key, wanted] of Object.entries(expected)) {
    const check = wanted instanceof RegExp ? match : deepEqual
    check(error[key], wanted, key)
  }
}

module.exports = {
  ok,
  match,
  deepEqual,
  equal: comparing(Object.is, 'is not'),
  notEqual: comparing((a, b) => !Object.is(a, b), 'is'),
  /** @type {(call: () => unknown, expected?: Expected) => void} */
  throws(call, expected) {
    try {
      call()
    } catch (error) {
      return checkError(error, expected)
    }
    throw new Error('Nothing was thrown.')
  },
  /** @type {(work: Promise<unknown> | (() => Promise<unknown>), expected?: Expected) => Promise<void>} */
  rejects: (work, expected) =>
    (typeof work === 'function' ? work() : work).then(
      () => ok(false, 'The promise was fulfilled.'),
      (error) => checkError(error, expected),
    ),
}
