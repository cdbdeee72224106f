'use strict'

/** @import { ErrorCode, Signal } from '../types' */

class TenureError extends Error {
  /**
   * @param {ErrorCode} code
   * @param {string} message
   * @param {{ cause?: unknown }} [options]
   */
  constructor(code, message, options) {
    super(message, options)
    /** @readonly */
    this.code = code
  }
}
TenureError.prototype.name = 'TenureError'

/** @param {string} message */
function invalid(message) {
  return new TenureError('TN_INVALID_ARGUMENT', message)
}

/**
 * Named as the platform names its own, so that code which ignores aborts ignores this one.
 * @param {Signal} signal
 */
function aborted(signal) {
  const error = new TenureError('TN_CANCELLED', 'The operation was aborted', {
    cause: signal.reason,
  })
  error.name = 'AbortError'
  return error
}

/**
 * @param {unknown} error
 * @param {ErrorCode} code
 */
function hasCode(error, code) {
  return error instanceof TenureError && error.code === code
}

/**
 * A few words for a value that was not wanted.
 * @param {unknown} value
 */
function show(value) {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 60))
  if (Object(value) !== value) return String(value)
  return `a value of type ${Object.prototype.toString.call(value).slice(8, -1)}`
}

module.exports = { TenureError, aborted, hasCode, invalid, show }
