'use strict'
// require('host'): what tests and benchmarks may ask of the host. A worklet can capture the
// functions that come straight from `native`.

const { DeviceEventEmitter } = require('./react-native')

const native = globalThis.__host

module.exports = {
  test: require('./test'),
  assert: require('./assert'),

  /** All resident pages, also those of mapped files. @type {() => number} */
  residentMiB: native.residentMiB,
  /** Anonymous and shared memory. @type {() => number} */
  privateMiB: native.privateMiB,
  /** Collects the calling runtime's garbage. @type {() => void} */
  gc: native.gc,
  threadCount: () => native.listFolder('/proc/self/task').length,
  descriptorCount: () => native.listFolder('/proc/self/fd').length,

  /** @type {(name: string) => string | undefined} */
  env: native.env,
  /** This process's own folder, which starts empty. The app's cache is `cache` in it. */
  temp: native.env('HOST_TEMP'),
  /** @type {(path: string) => ArrayBuffer} */
  readFile: native.readFile,
  /** @type {(path: string) => string} */
  readText: native.readText,
  /** @type {(path: string, bytes: ArrayBuffer) => void} */
  writeFile: native.writeFile,
  /** @type {(path: string) => boolean} */
  removeFile: native.removeFile,
  /** @type {(path: string) => string[]} */
  listFolder: native.listFolder,

  /** @type {() => number} */
  now: native.now,
  /** Holds up the calling thread. @type {(ms: number) => void} */
  block: native.block,
  /** @type {(ms: number) => Promise<void>} */
  sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
  /** @param {() => unknown} condition */
  async until(condition) {
    while (!condition()) await module.exports.sleep(1)
  },

  /** Sends what the system would. @param {'active' | 'inactive' | 'background'} state */
  setAppState: (state) => DeviceEventEmitter.emit('appStateDidChange', { app_state: state }),
  warnOfMemory: () => DeviceEventEmitter.emit('memoryWarning'),

  /** Lets a worklet runtime have Nitro's promises. @type {(runtime: object) => void} */
  addDispatcher: native.addDispatcher,

  /**
   * Tears down this runtime and its worklet runtimes, and runs the bundle in a new one, as a reload
   * in development does. There, `carried` is a copy of `value`.
   * @type {(value: unknown) => Promise<never>}
   */
  reload(value) {
    native.reload(JSON.stringify(value))
    return new Promise(() => {})
  },
  carried: native.carried && JSON.parse(native.carried),

  /** Call this before requiring react-native-fast-tflite. @type {() => void} */
  installPeer: native.installPeer,
  /** The delegates that give that library XNNPACK on one thread; see vendor/peer.hpp. */
  PEER_XNNPACK: ['android-gpu'],
}
