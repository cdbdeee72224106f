'use strict'

// What a load's options mean to the core. React Native uses this file too.

const { aborted } = require('./errors')
const { toAmount, toFlags, toOptionalPath, toSettings, toText, toTime } = require('./options')

/** @import { LoadOptions, Signal } from '../types' */

/** @type {(keyof LoadOptions)[]} */
const LOAD_OPTIONS = [
  'engine',
  'engineLibrary',
  'threads',
  'delegates',
  'settings',
  'order',
  'isolate',
  'pinned',
  'map',
  'memoryCap',
  'idleTimeout',
  'cache',
  'folder',
  'name',
  'signal',
]
const LOAD_FLAGS = { isolate: 1, pinned: 2, map: 4 }
const [CACHE_DEFAULT, CACHE_OFF, CACHE_ON] = [0, 1, 2]

/**
 * @param {LoadOptions['cache']} cache
 * @returns {[number, string | undefined]}
 */
function flattenCache(cache) {
  if (typeof cache === 'boolean') return [cache ? CACHE_ON : CACHE_OFF, undefined]
  return [CACHE_DEFAULT, toOptionalPath(cache, 'cache, unless it is true or false,')]
}

/**
 * All but the delegates, the order and the signal.
 * @param {LoadOptions} options
 */
function flattenLoad(options) {
  const [cache, cacheFolder] = flattenCache(options.cache)
  return {
    folder: toOptionalPath(options.folder, 'folder'),
    name: toText(options.name, 'name'),
    engine: toText(options.engine, 'engine'),
    engineLibrary: toOptionalPath(options.engineLibrary, 'engineLibrary'),
    settings: toSettings(options.settings),
    threads: toAmount(options.threads, 'threads'),
    flags: toFlags(LOAD_FLAGS, { ...options }),
    memoryCap: toAmount(options.memoryCap, 'memoryCap'),
    idleTimeout: toTime(options.idleTimeout, 'idleTimeout'),
    cache,
    cacheFolder,
  }
}

/**
 * A load cannot be stopped at every step, so an aborted one is let go of at once, and what it still
 * gives is disposed.
 * @template T
 * @param {Promise<T>} loading
 * @param {Signal | undefined} signal
 * @param {(late: T) => unknown} dispose
 * @param {() => void} [cancel] Tells the core, where the native side does not watch the signal.
 * @returns {Promise<T>}
 */
function unlessAborted(loading, signal, dispose, cancel) {
  if (!signal) return loading
  return new Promise((resolve, reject) => {
    const abort = () => {
      cancel?.()
      reject(aborted(signal))
    }
    signal.addEventListener('abort', abort)
    loading
      .finally(() => signal.removeEventListener('abort', abort))
      .then((loaded) => (signal.aborted ? dispose(loaded) : resolve(loaded)))
      .catch(reject)
  })
}

module.exports = { LOAD_OPTIONS, flattenLoad, unlessAborted }
