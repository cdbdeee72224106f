#!/usr/bin/env node
'use strict'

// The `tenure` command that npm links. Where the real one is depends on how it was built.

const { spawn } = require('node:child_process')
const path = require('node:path')
const { binaryFolder, requireAddon } = require('./lib/host')

try {
  requireAddon()
} catch (error) {
  console.error(/** @type {Error} */ (error).message)
  process.exit(1)
}

const command = spawn(path.join(binaryFolder(), 'tenure'), process.argv.slice(2), {
  stdio: 'inherit',
})
for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) {
  // On Windows the console tells the command too, and `kill` would end it with no chance to tidy up.
  process.on(signal, () => process.platform === 'win32' || command.kill(signal))
}
command.on('exit', (status, signal) => {
  process.exitCode = status ?? 1
  if (signal) process.removeAllListeners(signal).kill(process.pid, signal)
})
