'use strict'

// Checks on what JavaScript's types cannot promise. What the values mean is the core's to check.

const { aborted, invalid, show } = require('./errors')

/** @import { Path, Settings, Signal } from '../types' */

/**
 * A misspelt option would otherwise be ignored without a word.
 * @template {object} T
 * @param {T | undefined} options
 * @param {readonly (keyof T & string)[]} known
 * @returns {Partial<T>}
 */
function checkOptions(options, known) {
  if (options === undefined) return {}
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw invalid(`Options must be an object, not ${show(options)}`)
  }
  for (const key of Object.keys(options)) {
    if (!known.includes(/** @type {keyof T & string} */ (key))) {
      throw invalid(`There is no option "${key}". The options are: ${known.join(', ')}`)
    }
  }
  return options
}

/**
 * @param {unknown} value
 * @param {string} name
 */
function toAmount(value, name) {
  if (value === undefined || typeof value === 'number') return value
  throw invalid(`${name} must be a number, not ${show(value)}`)
}

/**
 * @param {unknown} value
 * @param {string} name
 */
function toTime(value = Infinity, name) {
  if (typeof value === 'number') return value
  throw invalid(`${name} must be a number of milliseconds, not ${show(value)}`)
}

/**
 * @param {unknown} value
 * @param {string} name
 */
function toText(value, name) {
  if (value === undefined || typeof value === 'string') return value
  throw invalid(`${name} must be a string, not ${show(value)}`)
}

/**
 * @param {unknown} value
 * @param {string} name
 */
function checkFunction(value, name) {
  if (typeof value !== 'function') throw invalid(`${name} must be a function, not ${show(value)}`)
}

/**
 * @param {unknown} value
 * @param {string} name
 */
function checkArray(value, name) {
  if (!Array.isArray(value)) throw invalid(`${name} must be an array, not ${show(value)}`)
}

/**
 * @param {Path} path
 * @param {string} name
 * @returns {string}
 */
function toPath(path, name) {
  if (typeof path === 'string' && !/^(file:|https?:\/\/)/i.test(path)) return path
  const url = typeof path === 'string' ? path : path?.href
  if (typeof url !== 'string')
    throw invalid(`${name} must be a path or a file URL, not ${show(path)}`)
  const local = /^file:(?:\/\/(?:localhost)?|(?!\/\/))(\/[^?#]*)/i.exec(url)
  try {
    // There it may have a drive, or a server's share.
    if (globalThis.process?.platform === 'win32' && /^file:/i.test(url)) {
      return process.getBuiltinModule('url').fileURLToPath(url)
    }
    if (local) return decodeURIComponent(local[1])
  } catch {
    throw invalid(`${name} is not a valid URL: ${url}`)
  }
  throw invalid(`${name} must be a local file, not ${url}. Fetch it first.`)
}

/**
 * @param {Path | undefined} path
 * @param {string} name
 */
function toOptionalPath(path, name) {
  return path === undefined ? undefined : toPath(path, name)
}

/**
 * Keys and values in turn. An array repeats its key.
 * @param {Settings | undefined} settings
 */
function toSettings(settings) {
  if (settings === undefined) return undefined
  if (typeof settings !== 'object' || settings === null || Symbol.iterator in settings) {
    throw invalid(`settings must be a plain object, not ${show(settings)}`)
  }
  return Object.entries(settings).flatMap(([key, given]) =>
    [given].flat().flatMap((value) => {
      if (Object(value) === value || value === null) {
        throw invalid(
          `The setting "${key}" must be a string, number or boolean, not ${show(value)}`,
        )
      }
      return value === undefined ? [] : [key, String(typeof value === 'boolean' ? +value : value)]
    }),
  )
}

/**
 * @param {Record<string, number>} bits
 * @param {Record<string, unknown>} options
 */
function toFlags(bits, options) {
  return Object.entries(bits).reduce((flags, [key, bit]) => (options[key] ? flags | bit : flags), 0)
}

/**
 * @param {number | { share: number } | null} budget
 * @returns {[bytes: number | undefined, share: number | undefined]}
 */
function toBudget(budget) {
  if (budget === null || typeof budget === 'number') return [budget ?? undefined, undefined]
  if (typeof budget?.share === 'number') return [undefined, budget.share]
  throw invalid(`A budget is a number of bytes, { share } or null, not ${show(budget)}`)
}

/** @param {Signal | undefined} signal */
function checkSignal(signal) {
  if (signal === undefined) return
  if (typeof signal?.addEventListener !== 'function') {
    throw invalid(`signal must be an AbortSignal, not ${show(signal)}`)
  }
  if (signal.aborted) throw aborted(signal)
}

/**
 * The bytes of a buffer or a view, without a copy. Undefined for anything else.
 * @param {any} value
 */
function toBytes(value) {
  const view = ArrayBuffer.isView(value)
  const tag = value?.[Symbol.toStringTag]
  if (!view && tag !== 'ArrayBuffer' && tag !== 'SharedArrayBuffer') return undefined
  // One that has been transferred is empty, and refuses new views.
  const buffer = view ? value.buffer : value
  if (buffer.byteLength === 0) return new Uint8Array(0)
  return new Uint8Array(buffer, view ? value.byteOffset : 0, value.byteLength)
}

module.exports = {
  checkArray,
  checkFunction,
  checkOptions,
  checkSignal,
  toAmount,
  toBudget,
  toBytes,
  toFlags,
  toOptionalPath,
  toPath,
  toSettings,
  toText,
  toTime,
}
