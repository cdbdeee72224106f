'use strict'

const { aborted, invalid, show } = require('./errors')
const { native, submit } = require('./native')
const {
  checkArray,
  checkOptions,
  checkSignal,
  toAmount,
  toBytes,
  toOptionalPath,
  toPath,
  toSettings,
  toText,
  toTime,
} = require('./options')
const { ACTIONS, actAsync, toFlags } = require('./steering')

/** @import { Delegate, LoadOptions, Signal, Source } from '../types' */
/** @import { Handle } from './addon' */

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
const ORDERS = ['name', 'graph']
const [CACHE_DEFAULT, CACHE_OFF, CACHE_ON] = [0, 1, 2]

/**
 * @param {LoadOptions['cache']} cache
 * @returns {[number, string | undefined]}
 */
function flattenCache(cache) {
  if (typeof cache === 'boolean') return [cache ? CACHE_ON : CACHE_OFF, undefined]
  return [CACHE_DEFAULT, toOptionalPath(cache, 'cache, unless it is true or false,')]
}

/** @param {string | Delegate} delegate */
function flattenDelegate(delegate) {
  const { name, required, settings } = checkOptions(
    typeof delegate === 'object' && delegate
      ? delegate
      : /** @type {Delegate} */ ({ name: delegate }),
    ['name', 'required', 'settings'],
  )
  if (typeof name !== 'string')
    throw invalid(`A delegate's name must be a string, not ${show(name)}`)
  return [name, required ? 1 : 0, toSettings(settings)]
}

/**
 * @param {number} job
 * @param {any} source
 * @param {LoadOptions} options
 */
function startLoad(job, source, options) {
  const { delegates = [], order = 'name', folder, engineLibrary } = options
  checkArray(delegates, 'delegates')
  if (!ORDERS.includes(order)) throw invalid(`order must be "name" or "graph", not ${show(order)}`)
  const bytes = toBytes(source)
  const recipe = toBytes(source?.recipe)
  if (!bytes && !recipe && typeof (source?.href ?? source) !== 'string') {
    throw invalid(`A model is loaded from a path, a file URL or bytes, not ${show(source)}`)
  }
  native.load(
    job,
    bytes || recipe ? undefined : toPath(source, 'The model'),
    bytes,
    recipe,
    toOptionalPath(folder, 'folder'),
    toText(options.name, 'name'),
    toText(options.engine, 'engine'),
    toOptionalPath(engineLibrary, 'engineLibrary'),
    toSettings(options.settings),
    toAmount(options.threads, 'threads', 65535),
    ORDERS.indexOf(order),
    toFlags(LOAD_FLAGS, { ...options }),
    toAmount(options.memoryCap, 'memoryCap'),
    toTime(options.idleTimeout, 'idleTimeout'),
    ...flattenCache(options.cache),
    ...delegates.flatMap(flattenDelegate),
  )
}

/**
 * A load cannot be stopped, so an aborted one is let go of at once, and disposed when it ends.
 * @param {Promise<Handle>} loading
 * @param {Signal} signal
 * @returns {Promise<Handle>}
 */
function unlessAborted(loading, signal) {
  return new Promise((resolve, reject) => {
    const abort = () => reject(aborted(signal))
    signal.addEventListener('abort', abort)
    loading
      .finally(() => signal.removeEventListener('abort', abort))
      .then((handle) => (signal.aborted ? actAsync(handle, ACTIONS.dispose) : resolve(handle)))
      .catch(reject)
  })
}

/**
 * Called when this runtime has loaded a model, before its caller gets it.
 * @type {Set<() => void>}
 */
const loadWatchers = new Set()

/**
 * @param {Source} source
 * @param {LoadOptions} [given]
 * @returns {Promise<Handle>}
 */
async function loadHandle(source, given) {
  const options = checkOptions(given, LOAD_OPTIONS)
  checkSignal(options.signal)
  const loading = submit((job) => startLoad(job, source, options))
  const handle = await (options.signal ? unlessAborted(loading, options.signal) : loading)
  for (const watcher of loadWatchers) watcher()
  return handle
}

module.exports = { LOAD_OPTIONS, loadHandle, loadWatchers }
