'use strict'
// The globals of an app, and the native modules that React Native's own JavaScript asks for.

const native = globalThis.__host

/** @param {unknown} value */
function show(value) {
  if (value instanceof Error) return String(value.stack)
  if (typeof value !== 'object' || !value || value instanceof RegExp) return String(value)
  return JSON.stringify(value, (_, item) => {
    if (typeof item === 'bigint') return `${item}n`
    if (item instanceof ArrayBuffer) return `ArrayBuffer(${item.byteLength})`
    return ArrayBuffer.isView(item) ? Array.from(/** @type {any} */ (item)) : item
  })
}

/** @type {(toStderr: boolean) => (...values: unknown[]) => void} */
const printer =
  (toStderr) =>
  (...values) =>
    native.print(values.map(show).join(' '), toStderr)

/** @param {unknown} error */
function die(error) {
  native.print(`Uncaught: ${show(error)}`, true)
  native.exit(1)
}

/** @param {object} constants */
const constantsModule = (constants) => ({ getConstants: () => constants })
const screen = { width: 1080, height: 1920, scale: 1, fontScale: 1 }

Object.assign(globalThis, require('./timers'), {
  global: globalThis,
  console: {
    log: printer(false),
    info: printer(false),
    debug: printer(false),
    warn: printer(true),
    error: printer(true),
  },
  performance: { now: native.now },
  queueMicrotask: native.queueMicrotask,
  residentMiB: native.residentMiB,
  gc: native.gc,
  fetch: () => Promise.reject(new TypeError('Network request failed')),
  RN$Bridgeless: true,
  nativeModuleProxy: {
    AppState: { ...constantsModule({ initialAppState: 'active' }), getCurrentAppState() {} },
    DeviceInfo: constantsModule({ Dimensions: { window: screen, screen } }),
    PlatformConstants: constantsModule({ Version: 34 }),
    SourceCode: constantsModule({ scriptURL: 'assets://index.android.bundle' }),
    WorkletsModule: { installTurboModule: native.installWorklets, start: native.startWorklets },
  },
})

const {
  AbortController,
} = require('react-native/src/private/webapis/dom/abort-api/AbortController')
const { AbortSignal_public } = require('react-native/src/private/webapis/dom/abort-api/AbortSignal')
Object.assign(globalThis, { AbortController, AbortSignal: AbortSignal_public })

globalThis.ErrorUtils.setGlobalHandler(die)
globalThis.HermesInternal.enablePromiseRejectionTracker({
  allRejections: true,
  onUnhandled: (/** @type {number} */ _, /** @type {unknown} */ error) => die(error),
})

module.exports = { show }
