'use strict'

// onnxruntime-node's session and run options, as tenure's. Those that it ignores are ignored here.

const { show } = require('../errors')

/** @import { InferenceSession } from 'onnxruntime-common' */
/** @import { LoadOptions, RunOptions } from '../../types' */

const LEVELS = ['verbose', 'info', 'warning', 'error', 'fatal']
const OPTIMIZATIONS = ['disabled', 'basic', 'extended', 'layout', 'all']
const DATA_FOLDER = 'onnx.config.session.model_external_initializers_file_folder_path'

/**
 * @param {any} options
 * @param {string} name
 * @param {'string' | 'number' | 'boolean' | 'object'} type
 */
function read(options, name, type) {
  const value = options[name]
  if (value === undefined || (typeof value === type && value !== null)) return value
  throw new TypeError(`The option ${name} must be of type ${type}, not ${show(value)}`)
}

/**
 * @param {object} options
 * @param {string} name
 * @param {number} most
 */
function readCount(options, name, most) {
  const value = read(options, name, 'number')
  if (value === undefined || (Number.isInteger(value) && value >= 0 && value <= most)) return value
  throw new RangeError(`The option ${name} must be a whole number from 0 to ${most}, not ${value}`)
}

/**
 * @param {object} options
 * @param {string} name
 * @param {string[]} choices
 */
function readChoice(options, name, choices) {
  const value = read(options, name, 'string')
  if (value === undefined || choices.includes(value)) return value
  throw new TypeError(`The option ${name} must be one of ${choices.join(', ')}, not ${show(value)}`)
}

/**
 * @param {string} prefix
 * @param {Record<string, any>} extra
 * @returns {[string, string][]}
 */
function flatten(prefix, extra) {
  return Object.entries(extra).flatMap(([key, value]) => {
    if (typeof value === 'string') return [[`${prefix}.${key}`, value]]
    if (typeof value === 'object' && value !== null) return flatten(`${prefix}.${key}`, value)
    throw new TypeError(`The entry ${key} of the option extra must be a string, not ${show(value)}`)
  })
}

/**
 * The option that asks for something which only the real package does, if any.
 * @param {InferenceSession.SessionOptions} options
 */
function beyondTenure({ executionProviders, externalData, epContextDataRead, ...options }) {
  const names = [executionProviders ?? []].flat().map((/** @type {any} */ it) => it?.name ?? it)
  // That package uses a GPU wherever it stands in the list, and drops a "wasm" after the CPU.
  if (names.some((name, i) => name !== 'cpu' && !(name === 'wasm' && i > 0))) {
    return 'executionProviders'
  }
  if (externalData?.length) return 'externalData'
  if (epContextDataRead) return 'epContextDataRead'
  const places = options.preferredOutputLocation ?? {}
  const listed = typeof places === 'string' ? [places] : Object.values(places)
  return listed.some((place) => place !== 'cpu') ? 'preferredOutputLocation' : undefined
}

/**
 * @param {InferenceSession.SessionOptions} options
 * @param {boolean} fromBytes
 * @param {string | undefined} logLevel The one in `env`.
 * @returns {LoadOptions & { settings: Record<string, any> }}
 */
function toLoadOptions(options, fromBytes, logLevel = 'warning') {
  const optimization = readChoice(options, 'graphOptimizationLevel', OPTIMIZATIONS)
  const profile = read(options, 'enableProfiling', 'boolean')
    ? (read(options, 'profileFilePrefix', 'string') ?? 'onnxruntime_profile_')
    : undefined
  const { [DATA_FOLDER]: folder = '.', ...config } = Object.fromEntries(
    flatten('onnx.config', read(options, 'extra', 'object') ?? {}),
  )
  return {
    engine: 'onnx',
    order: 'graph',
    threads: readCount(options, 'intraOpNumThreads', 65535),
    folder: fromBytes ? folder : undefined,
    settings: {
      'onnx.optimization': optimization === 'disabled' ? 'none' : optimization,
      'onnx.execution': readChoice(options, 'executionMode', ['sequential', 'parallel']),
      'onnx.inter_threads': readCount(options, 'interOpNumThreads', 65535) || undefined,
      'onnx.arena': read(options, 'enableCpuMemArena', 'boolean'),
      'onnx.memory_pattern': read(options, 'enableMemPattern', 'boolean'),
      'onnx.save_optimized': read(options, 'optimizedModelFilePath', 'string') || undefined,
      'onnx.profile': profile,
      'onnx.log_id': read(options, 'logId', 'string'),
      'onnx.log_level':
        readCount(options, 'logSeverityLevel', 4) ??
        (logLevel === 'warning' ? undefined : LEVELS.indexOf(logLevel)),
      ...config,
    },
  }
}

/**
 * @param {InferenceSession.RunOptions} options
 * @returns {RunOptions['settings']}
 */
function toRunSettings(options) {
  const level = readCount(options, 'logSeverityLevel', 4)
  const tag = read(options, 'tag', 'string')
  return (level ?? tag) === undefined ? undefined : { 'onnx.log_level': level, 'onnx.log_id': tag }
}

module.exports = { LEVELS, beyondTenure, toLoadOptions, toRunSettings }
