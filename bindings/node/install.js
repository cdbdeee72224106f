'use strict'

// Builds the addon, the library, the command and the worker into ./build. It needs CMake and a C
// compiler. With --develop it keeps CMake's files for next time, and treats warnings as errors.

const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')

const WINDOWS = process.platform === 'win32'
const LIBRARY = process.platform === 'darwin' ? 'libtenure.dylib' : 'libtenure.so'
const CORE = WINDOWS
  ? ['libtenure.dll', 'tenure.exe', 'tenure-worker.exe']
  : [LIBRARY, 'tenure', 'tenure-worker']
const PRODUCTS = [...CORE.map((name) => `core/${name}`), 'tenure.node']
const TOOLS = WINDOWS
  ? 'a C compiler, mingw32-make and CMake 3.18 or later on the PATH. The compiler must be ' +
    'MinGW-w64 for UCRT, not Visual Studio. The prebuilt tarball needs none of these'
  : 'a C compiler, make and CMake 3.18 or later (on Debian: apt install build-essential cmake)'

// CMake's own choice would be Visual Studio.
if (WINDOWS) process.env.CMAKE_GENERATOR ??= 'MinGW Makefiles'

function nodeApiHeaders() {
  const own = path.resolve(process.execPath, '../../include/node')
  try {
    return path.join(path.dirname(require.resolve('node-api-headers')), 'include')
  } catch {
    if (fs.existsSync(path.join(own, 'node_api.h'))) return own
    throw new Error("It needs Node-API's headers. Run: npm install node-api-headers")
  }
}

/** @param {string[]} args */
function cmake(...args) {
  const { error, status, stdout, stderr } = spawnSync('cmake', args, {
    encoding: 'utf8',
    maxBuffer: Infinity,
  })
  if (error || status !== 0)
    throw new Error(`${error?.message ?? stdout + stderr}\nIt needs ${TOOLS}.`)
}

/**
 * @param {string} work
 * @param {string[]} options
 */
function build(work, ...options) {
  cmake('-S', __dirname, '-B', work, `-DNODE_API_INCLUDE=${nodeApiHeaders()}`, ...options)
  cmake('--build', work, '--parallel', String(os.availableParallelism()))

  const folder = path.join(__dirname, 'build')
  fs.mkdirSync(folder, { recursive: true })
  for (const product of PRODUCTS) {
    // Renamed into place, since writing over a library crashes the processes that have it loaded.
    const target = path.join(folder, path.basename(product))
    fs.copyFileSync(path.join(work, product), `${target}.${process.pid}`)
    fs.renameSync(`${target}.${process.pid}`, target)
  }
}

/** Gradle and Xcode build what such an app needs. Run by hand, this script builds all the same. */
function isInstallInNitroApp() {
  if (process.env.npm_package_name !== 'tenure') return false
  try {
    return Boolean(require.resolve('react-native-nitro-modules/package.json'))
  } catch {
    return false
  }
}

function main() {
  if (process.argv.includes('--develop')) {
    return build(
      path.join(__dirname, '../../build/node'),
      '-GNinja',
      '-DCMAKE_C_FLAGS=-Werror',
      '-DCMAKE_EXPORT_COMPILE_COMMANDS=ON',
    )
  }
  // npm runs this in its clone of a git URL too, and then packs the clone without what was built.
  if (process.env._PACOTE_NO_PREPARE_ && !__dirname.split(path.sep).includes('node_modules')) return
  if (isInstallInNitroApp()) return

  const work = fs.mkdtempSync(path.join(os.tmpdir(), 'tenure-'))
  try {
    build(work)
  } finally {
    fs.rmSync(work, { recursive: true, force: true })
  }
}

try {
  main()
} catch (error) {
  console.error(`tenure could not be built. ${/** @type {Error} */ (error).message}`)
  process.exitCode = 1
}
