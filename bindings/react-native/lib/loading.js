'use strict'

const { Image } = require('react-native')
const { loadWatchers } = require('../../node/lib/app-state')
const { makeDisposable } = require('../../node/lib/disposable')
const { invalid, show } = require('../../node/lib/errors')
const { checkLoad, coreName, prefixed, withPrefix } = require('../../node/lib/fast-tflite/common')
const { resolveSource } = require('../../node/lib/fast-tflite/source')
const { flattenLoad, unlessAborted } = require('../../node/lib/load-options')
const { toBytes, toPath, toText } = require('../../node/lib/options')
const { native } = require('./native')

/** @import * as api from '../../node/types/fast-tflite' */
/** @import { Place } from './native' */

const DELEGATES = ['metal', 'core-ml', 'nnapi', 'android-gpu', 'xnnpack', 'cpu']

/** @param {readonly string[]} asked */
const withCoreNames = (asked) => asked.flatMap((delegate) => [delegate, coreName(delegate)])

/**
 * @param {api.Resolved} found
 * @returns {Place}
 */
function toPlace(found) {
  if (typeof found === 'string') {
    // As Expo names a raw resource.
    const raw = /^file:\/\/\/android_res\/raw\/(\w+)/.exec(found)
    if (raw) return { resource: raw[1] }
    const isFile = /^(\/|file:(?!\/\/\/android_asset\/))/i.test(found)
    return isFile ? { path: toPath(found, 'The model') } : { resource: found }
  }
  const bytes = toBytes(found)
  if (!bytes) throw invalid(`A model is loaded from a path, a URL or bytes, not ${show(found)}`)
  return { buffer: bytes.buffer, offset: bytes.byteOffset, length: bytes.length }
}

/** @type {typeof api.loadTensorflowModel} */
const loadTensorflowModel = async (source, asked = [], given) => {
  try {
    const { options, delegates } = checkLoad(asked, given)
    // An app has no others, and the core would skip a misspelt one like one that the device lacks.
    const unknown = asked.find((name) => !DELEGATES.includes(name))
    if (unknown !== undefined) {
      throw invalid(`There is no delegate ${show(unknown)}. They are ${DELEGATES.join(', ')}`)
    }
    const { signal } = options
    /** @type {string | undefined} */
    let asset
    const found = await resolveSource(
      source,
      signal,
      (id) => (asset = Image.resolveAssetSource(id)?.uri),
    )
    const place = toPlace(found)
    // The app's own files never change, so they are safe to map.
    const { cache = !('buffer' in place), map = found === asset } = options
    const loading = native.load({
      ...place,
      ...flattenLoad({ ...options, cache, map }),
      asked: withCoreNames(asked),
      delegates,
      signal,
    })
    const model = await unlessAborted(loading, signal, (late) => late.disposeAsync())
    makeDisposable(model)
    for (const watcher of loadWatchers) watcher()
    return model
  } catch (error) {
    throw prefixed(error)
  }
}

/** @type {typeof api.attachTensorflowModel} */
const attachTensorflowModel = (token) =>
  withPrefix(() => {
    toText(token ?? null, 'A token')
    const model = native.attach({ token, asked: withCoreNames(token.split(' ').slice(1)) })
    makeDisposable(model)
    return model
  })

module.exports = { attachTensorflowModel, loadTensorflowModel }
