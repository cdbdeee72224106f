'use strict'

// React Native uses this file too.

const { TenureError, aborted, invalid } = require('../errors')
const { checkFunction } = require('../options')

/** @import { Signal } from '../../types' */
/** @import { ModelSource, Resolved, SourceResolver } from '../../types/fast-tflite' */

/** @type {SourceResolver | null} */
let resolver = null

/** @param {SourceResolver | null} replacement */
function setSourceResolver(replacement) {
  if (replacement !== null) checkFunction(replacement, 'A resolver')
  resolver = replacement
}

/**
 * @param {string} url
 * @param {Signal | undefined} signal
 */
async function download(url, signal) {
  try {
    const response = await fetch(url, { signal: /** @type {AbortSignal} */ (signal) })
    if (!response.ok) throw new Error(`the server answered ${response.status}`)
    return await response.arrayBuffer()
  } catch (cause) {
    if (signal?.aborted) throw aborted(signal)
    const { message } = /** @type {Error} */ (cause)
    throw new TenureError('TN_NOT_FOUND', `Cannot fetch ${url}: ${message}`, { cause })
  }
}

/**
 * @param {ModelSource} source
 * @param {Signal | undefined} signal
 * @param {(asset: number) => string | undefined} [findAsset] Where the resolver does not say.
 * @returns {Promise<NonNullable<Resolved>>} A path, a URL that is not the web's, or bytes.
 */
async function resolveSource(source, signal, findAsset) {
  const url = typeof source === 'number' ? undefined : source?.url
  if (typeof source !== 'number' && typeof url !== 'string') {
    throw invalid("A source is an asset's id, from require(), or { url: string }")
  }
  const found = (await resolver?.(source)) ?? url ?? findAsset?.(Number(source))
  if (found === undefined) {
    throw invalid(
      `Nothing says where asset ${source} is. Use the id that require() gives for a .tflite, or give setSourceResolver a function that knows.`,
    )
  }
  return typeof found === 'string' && /^https?:\/\//i.test(found) ? download(found, signal) : found
}

module.exports = { resolveSource, setSourceResolver }
