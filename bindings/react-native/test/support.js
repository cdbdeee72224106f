'use strict'

// The models are those of tests/models/README.md.

const { env, readFile } = require('host')
const { loadTensorflowModel } = require('tenure/fast-tflite')

const LONG = env('TENURE_LONG') === '1'
const DISPOSED = { code: 'TN_DISPOSED', message: 'TFLite: Model was disposed!' }
const refused = (message) => ({ code: 'TN_INVALID_ARGUMENT', message })

const made = (name) => `${env('TENURE_DEV')}/made/${name}.tflite`
const bytesOf = (name) => readFile(made(name))
const open = (name, options) =>
  loadTensorflowModel({ url: `file://${made(name)}` }, [], { threads: 1, ...options })
const floats = (...values) => Float32Array.from(values)
const read = (buffers) => buffers.map((buffer) => [...new Float32Array(buffer)])

/** The input of `slow`, whose run then takes about that many milliseconds. */
const steps = (count) => [Int32Array.of(count)]
const FOREVER = 2 ** 30

module.exports = { DISPOSED, FOREVER, LONG, bytesOf, floats, made, open, read, refused, steps }
