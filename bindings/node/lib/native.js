'use strict'

// The connection to the addon, and the promises of the jobs that it has in hand.

const { resultArrived, stayAwake } = require('./awake')
const { makeGroup, makeTensor } = require('./decode')
const { numberTypes } = require('./dtypes')
const { TenureError } = require('./errors')
const { joinHost, requireAddon } = require('./host')

/** @import { ErrorCode } from '../types' */
/** @typedef {(kind: number, id: bigint, message: string, level: number, bytes: number) => void} Sink */
/**
 * @typedef {object} Job
 * @property {(result: any) => void} resolve
 * @property {(error: unknown) => void} reject
 * @property {ArrayBufferView[] | undefined} targets
 */

/** @type {Map<number, Job>} */
const jobs = new Map()
let lastJob = 0
/** @type {Sink | undefined} */
let sink

const native = requireAddon().connect(
  (/** @type {ErrorCode} */ code, /** @type {string} */ message) => new TenureError(code, message),
  makeTensor,
  makeGroup,
  (/** @type {number} */ number) => jobs.get(number)?.targets,
  settle,
  /** @type {Sink} */ (...event) => sink?.(...event),
)
numberTypes(native.dtypeCode)
joinHost(native)

/**
 * @param {number} number
 * @param {Error | undefined} error
 * @param {unknown} result
 */
function settle(number, error, result) {
  const job = jobs.get(number)
  jobs.delete(number)
  resultArrived()
  if (error) job?.reject(error)
  else job?.resolve(result)
}

/**
 * Starts a job on the core's threads.
 * @param {(job: number) => void} start
 * @param {ArrayBufferView[]} [targets] The caller's arrays for a run's outputs.
 * @returns {Promise<any>}
 */
function submit(start, targets) {
  return new Promise((resolve, reject) => {
    const number = ++lastJob
    start(number)
    jobs.set(number, { resolve, reject, targets })
    stayAwake()
  })
}

/**
 * @param {number} kinds
 * @param {Sink} receiver
 */
function listen(kinds, receiver) {
  sink = receiver
  native.listen(kinds)
}

module.exports = { listen, native, submit }
