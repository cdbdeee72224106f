'use strict'
// Starts the host on a bundled app.

const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')

const build = path.resolve(__dirname, '../../../build/react-native')
const LIBRARIES = { android: 'libtensorflowlite_jni.so', current: process.env.TENURE_TFLITE }
const ALLOCATORS = {
  glibc: '',
  scudo: '/usr/lib/llvm-19/lib/clang/19/lib/linux/libclang_rt.scudo_standalone-x86_64.so',
}

/**
 * @param {string} folder from bundle()
 * @param {{allocator?: 'glibc' | 'scudo', tflite?: 'android' | 'current', env?: object}} options
 * @param {import('node:child_process').SpawnSyncOptions} spawning
 */
function runHost(folder, { allocator = 'glibc', tflite = 'android', env }, spawning) {
  const temp = fs.mkdtempSync(`${build}/temp-`)
  const variables = {
    ...process.env,
    // An app has neither. The first would take the place of the library that the app links.
    TENURE_TFLITE: undefined,
    TENURE_CACHE: undefined,
    HOST_TEMP: temp,
    HOST_TFLITE: LIBRARIES[tflite],
    LD_PRELOAD: ALLOCATORS[allocator],
    ...env,
  }
  try {
    return spawnSync(`${build}/hermes_host`, [folder], {
      ...spawning,
      env: variables,
      encoding: 'utf8',
      maxBuffer: Infinity,
      killSignal: 'SIGKILL',
    })
  } finally {
    fs.rmSync(temp, { recursive: true })
  }
}

// This process's own. It stays after a failure, since stack traces point into it.
const apps = `${build}/apps-${process.pid}`
process.on('exit', (status) => status || fs.rmSync(apps, { recursive: true, force: true }))

module.exports = { apps, runHost }
