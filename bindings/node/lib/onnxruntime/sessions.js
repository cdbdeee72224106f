'use strict'

// Makes sessions through one copy of onnxruntime-common, as a backend of it. So the session, its
// tensors and `env` are that copy's own, and whatever is not sent here still reaches the real package.

const { TenureError, hasCode } = require('../errors')
const { nextTurn } = require('../host')
const { startEngine } = require('../library')
const { load } = require('../model')
const { Handler } = require('./handler')
const { showLogs } = require('./logs')
const { LEVELS, beyondTenure, toLoadOptions } = require('./settings')

/** @import { Model } from '../../types' */
/** @typedef {typeof import('onnxruntime-common')} Package */

const NAME = `tenure in ${__dirname}` // since another copy of tenure may register too
const ONLY_BY_NAME = -1
const OPEN = Symbol('open')

/**
 * Each call brings its own way to load, among its options.
 * @type {(source: unknown, options: any) => Promise<any>}
 */
const createInferenceSessionHandler = (source, options) => options[OPEN](source)
const backend = {
  init: async () => {},
  createInferenceSessionHandler,
  createSessionHandler: createInferenceSessionHandler, // in 1.14, which @xenova/transformers pins
}

/**
 * The library to load with: the variable's, else the package's own, else the one that the process
 * has or finds. Null if there is none, as with a package that is too old.
 * @param {string | undefined} file The real package's entry point.
 */
function chooseEngine(file) {
  if (!file || process.env.TENURE_ONNXRUNTIME) return undefined
  const folder = process.getBuiltinModule('path').join(file, '../../..') // its node_modules
  const failures = []
  for (const place of [folder, undefined]) {
    try {
      return startEngine('onnx', place).library
    } catch (error) {
      if (!hasCode(error, 'TN_NO_ENGINE')) throw error
      failures.push(/** @type {Error} */ (error).message)
    }
  }
  process.emitWarning(
    `tenure cannot use the engine of ${file}, and leaves its sessions to that package. To ` +
      'change that, run `npx --no tenure engines install onnx`.',
    { code: 'TN_NO_ENGINE', detail: failures[0].split('\n').at(-1)?.trim() },
  )
  return null
}

/**
 * The arguments of `create` that come before its options, in full.
 * @param {any[]} args
 */
function sourceArguments([source, offset, length]) {
  if (typeof offset !== 'number' || typeof source === 'string' || ArrayBuffer.isView(source)) {
    return [source]
  }
  return [source, offset, length === undefined ? source?.byteLength - offset : length]
}

/**
 * `InferenceSession.create`, on tenure.
 * @param {Package} ort onnxruntime-node, or onnxruntime-common alone.
 * @param {string | undefined} file onnxruntime-node's entry point, if it is that.
 * @returns {(...args: any[]) => Promise<any>}
 */
function createThrough(ort, file) {
  /** @type {(...args: any[]) => Promise<any>} */
  const create = ort.InferenceSession.create.bind(ort.InferenceSession)
  /** @type {string | null | undefined} */
  let engineLibrary
  ort.registerBackend(NAME, backend, ONLY_BY_NAME)

  return async (...args) => {
    const source = sourceArguments(args)
    const { [source.length]: options = {} } = args
    if (typeof options !== 'object' || options === null) return create(...source, options)
    const option = beyondTenure(options)
    if (option && !file) {
      const message = `Only onnxruntime-node can make a session with these ${option}. Install it.`
      throw new TenureError('TN_UNSUPPORTED', message)
    }
    if (!option && engineLibrary === undefined) engineLibrary = chooseEngine(file)
    if (option || engineLibrary === null) {
      // The two packages share one engine, whose log is tenure's if tenure started it.
      const { logSeverityLevel: level } = options
      showLogs(Number.isInteger(level) ? level : LEVELS.indexOf(ort.env.logLevel ?? 'warning'))
      return create(...args).finally(nextTurn) // in which its log arrives, before any exit
    }

    /** @type {Model | undefined} */
    let model
    /** @param {string | Uint8Array} from */
    const open = async (from) => {
      const ours = toLoadOptions(options, typeof from !== 'string', ort.env.logLevel)
      showLogs(ours.settings['onnx.log_level'])
      model = await load(from, { ...ours, engineLibrary: engineLibrary ?? undefined })
      return new Handler(model, ours.settings['onnx.profile'] !== undefined)
    }
    const session = await create(...source, { executionProviders: [NAME], [OPEN]: open })
    return Object.defineProperty(session, 'model', { value: model, writable: true })
  }
}

module.exports = { createThrough }
