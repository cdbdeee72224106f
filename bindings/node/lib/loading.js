'use strict'

const { loadWatchers } = require('./app-state')
const { invalid, show } = require('./errors')
const { LOAD_OPTIONS, flattenLoad, unlessAborted } = require('./load-options')
const { native, submit } = require('./native')
const { checkArray, checkOptions, checkSignal, toBytes, toPath, toSettings } = require('./options')
const { ACTIONS, actAsync } = require('./steering')

/** @import { Delegate, LoadOptions, Source } from '../types' */
/** @import { Handle } from './addon' */

const ORDERS = ['name', 'graph']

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
  const { delegates = [], order = 'name' } = options
  checkArray(delegates, 'delegates')
  if (!ORDERS.includes(order)) throw invalid(`order must be "name" or "graph", not ${show(order)}`)
  const bytes = toBytes(source)
  const recipe = toBytes(source?.recipe)
  if (!bytes && !recipe && typeof (source?.href ?? source) !== 'string') {
    throw invalid(`A model is loaded from a path, a file URL or bytes, not ${show(source)}`)
  }
  const flat = flattenLoad(options)
  return native.load(
    job,
    bytes || recipe ? undefined : toPath(source, 'The model'),
    bytes,
    recipe,
    flat.folder,
    flat.name,
    flat.engine,
    flat.engineLibrary,
    flat.settings,
    flat.threads,
    ORDERS.indexOf(order),
    flat.flags,
    flat.memoryCap,
    flat.idleTimeout,
    flat.cache,
    flat.cacheFolder,
    ...delegates.flatMap(flattenDelegate),
  )
}

/**
 * @param {Source} source
 * @param {LoadOptions} [given]
 * @returns {Promise<Handle>}
 */
async function loadHandle(source, given) {
  const options = checkOptions(given, LOAD_OPTIONS)
  checkSignal(options.signal)
  let token = 0n
  const loading = submit((job) => (token = startLoad(job, source, options)))
  const handle = await unlessAborted(
    loading,
    options.signal,
    (late) => actAsync(late, ACTIONS.dispose),
    () => native.cancel(token),
  )
  for (const watcher of loadWatchers) watcher()
  return handle
}

module.exports = { loadHandle }
