'use strict'

// Trim, suspend and resume, which serve one model and all of them alike.

const { followerOf } = require('./app-state')
const { native, submit } = require('./native')
const { checkOptions, toFlags } = require('./options')

/** @import { ResumeOptions, Steerable, SuspendOptions } from '../types' */
/** @import { Handle } from './addon' */

const ALL_MODELS = 0xffff_ffff_ffff_ffffn
/** @typedef {{ code: number, flags: Record<string, number> }} Action The core's numbers. */
const ACTIONS = {
  dispose: { code: 1, flags: { cancel: 1 } },
  trim: { code: 2, flags: {} },
  suspend: { code: 3, flags: { hold: 2, dropState: 4 } },
  resume: { code: 4, flags: { lazy: 8 } },
  reset: { code: 5, flags: {} },
  reload: { code: 6, flags: {} },
  prepare: { code: 7, flags: {} },
}

/**
 * @param {number} job
 * @param {bigint} id
 * @param {Action} action
 * @param {any} options
 */
function start(job, id, { code, flags }, options) {
  native.act(job, id, code, toFlags(flags, checkOptions(options, Object.keys(flags))))
}

/**
 * @param {Handle | undefined} handle
 * @param {Action} action
 * @param {object} [options]
 */
function act(handle, action, options) {
  start(0, handle ? native.id(handle) : ALL_MODELS, action, options)
  if (handle) native.refresh(handle)
}

/**
 * @param {Handle | undefined} handle
 * @param {Action} action
 * @param {object} [options]
 */
async function actAsync(handle, action, options) {
  await submit((job) => start(job, handle ? native.id(handle) : ALL_MODELS, action, options))
  if (handle) native.refresh(handle)
}

/** @implements {Steerable} */
class Steering {
  #handle

  /** @param {Handle} [handle] None stands for every model. */
  constructor(handle) {
    this.#handle = handle
  }

  trim() {
    act(this.#handle, ACTIONS.trim)
  }

  trimAsync() {
    return actAsync(this.#handle, ACTIONS.trim)
  }

  /** @param {SuspendOptions} [options] */
  suspend(options) {
    act(this.#handle, ACTIONS.suspend, options)
  }

  /** @param {SuspendOptions} [options] */
  suspendAsync(options) {
    return actAsync(this.#handle, ACTIONS.suspend, options)
  }

  /** @param {ResumeOptions} [options] */
  resume(options) {
    act(this.#handle, ACTIONS.resume, options)
  }

  /** @param {ResumeOptions} [options] */
  resumeAsync(options) {
    return actAsync(this.#handle, ACTIONS.resume, options)
  }
}

const allModels = new Steering()
const followAppState = followerOf(allModels)

module.exports = { ACTIONS, ALL_MODELS, Steering, act, actAsync, allModels, followAppState }
