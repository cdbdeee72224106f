'use strict'

// All that depends on the runtime. Nothing in this package imports from `node:`, so that a bundler
// for another Node-API host takes it as it is.

const { TenureError } = require('./errors')

/** @import { Addon, Native } from './addon' */

const nodeLike = typeof process === 'object' && typeof process.getBuiltinModule === 'function'

/**
 * Calls back once the event loop has turned, where the host can do so without a delay. Taken from
 * the module, and now, so that a test's fake timers do not hold up a run.
 * @type {((callback: (nothing?: unknown) => void) => void) | undefined}
 */
const onNextTurn = nodeLike ? process.getBuiltinModule('timers').setImmediate : undefined

const nextTurn = () => onNextTurn && new Promise((resolve) => onNextTurn(resolve))

/** The folder of the addon and the command. One that was built here comes before the prebuilt. */
function binaryFolder() {
  const { existsSync } = process.getBuiltinModule('fs')
  const { join } = process.getBuiltinModule('path')
  const built = join(__dirname, '../build')
  return existsSync(join(built, 'tenure.node'))
    ? built
    : join(__dirname, '../prebuilt', `${process.platform}-${process.arch}`)
}

/** @returns {Addon} */
function requireAddon() {
  try {
    const folder = nodeLike && binaryFolder()
    if (folder && process.getBuiltinModule('fs').existsSync(folder)) {
      const { createRequire } = process.getBuiltinModule('module')
      return createRequire(__filename)(`${folder}/tenure.node`)
    }
    // A literal path, for the bundler of a host that has none of Node's modules.
    // @ts-expect-error An addon has no types.
    return require('../build/tenure.node')
  } catch (cause) {
    if (!nodeLike) throw cause
    const { join, sep } = process.getBuiltinModule('path')
    const script = join(__dirname, '..', 'install.js').replaceAll(sep, '/') // as every shell takes it
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (cause)
    const problem =
      code === 'MODULE_NOT_FOUND'
        ? `has not been built for ${process.platform}-${process.arch}. Either the package manager ` +
          'skipped its install script, or the package has no binaries for this system'
        : `cannot be loaded (${message})`
    throw new TenureError(
      'TN_NOT_BUILT',
      `tenure's addon ${problem}. To build it, run:\n\n  node ${JSON.stringify(script)}\n\n` +
        "To build it at every install, make that command your app's own postinstall script.",
      { cause },
    )
  }
}

/** This package's `require`, and that of the app's entry point. */
function importers() {
  const { isAbsolute } = process.getBuiltinModule('path')
  const { createRequire } = process.getBuiltinModule('module')
  return [__filename, process.argv[1] ?? ''].filter(isAbsolute).map((file) => createRequire(file))
}

/**
 * The node_modules folders that those would import from.
 * @returns {string[]}
 */
function packageFolders() {
  const { existsSync } = process.getBuiltinModule('fs')
  const { isAbsolute } = process.getBuiltinModule('path')
  const folders = importers().flatMap((importer) => importer.resolve.paths('engine') ?? [])
  return [...new Set(folders)].filter((folder) => isAbsolute(folder) && existsSync(folder))
}

/** @param {Native} native */
function joinHost(native) {
  if (!nodeLike) return
  for (const folder of packageFolders()) native.addEngineFolder(folder)
  if (process.getBuiltinModule('worker_threads').isMainThread) {
    process.once('exit', () => native.shutDown())
  }
}

module.exports = { binaryFolder, importers, joinHost, nextTurn, onNextTurn, requireAddon }
