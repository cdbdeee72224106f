'use strict'

const { put, textOrBytes } = require('./decode')
const { makeDisposable } = require('./disposable')
const { loadHandle } = require('./loading')
const { native } = require('./native')
const { toText } = require('./options')
const { Runner, checkRunOptions } = require('./runner')
const { ACTIONS, Steering, act, actAsync } = require('./steering')
const { fromToken, toToken } = require('./tokens')

/** @import * as api from '../types' */
/** @import { Description, Handle } from './addon' */

// Scratch memory appears with the first run, and seldom changes much.
const RUNS_PER_REFRESH = 256

/**
 * @template T
 * @param {T} data
 * @returns {T}
 */
function deepFreeze(data) {
  if (typeof data === 'object' && data !== null) Object.values(data).forEach(deepFreeze)
  return Object.freeze(data)
}

/** @param {Description['metadata']} entries */
function toMetadata(entries) {
  /** @type {Record<string, any>} */
  const metadata = { custom: {} }
  for (const { key, value, custom } of entries) {
    const camel = key.replace(/_(.)/g, (_, letter) => letter.toUpperCase())
    put(custom ? metadata.custom : metadata, custom ? key : camel, textOrBytes(value))
  }
  return /** @type {api.Metadata} */ (metadata)
}

/** What a model can do, whichever surface it is run through. */
class BaseModel extends Steering {
  #handle

  /** @param {Handle} handle */
  constructor(handle) {
    super(handle)
    this.#handle = handle
  }

  get token() {
    return toToken(native.id(this.#handle))
  }

  get disposed() {
    return !native.refresh(this.#handle)
  }

  /** @returns {api.ModelMemory} */
  memory() {
    return native.memory(native.id(this.#handle))
  }

  stats() {
    return native.stats(native.id(this.#handle))
  }

  get packedFiles() {
    return native.describe(native.id(this.#handle)).packedFiles
  }

  /** @param {string} name */
  readPacked(name) {
    return new Uint8Array(native.readPacked(native.id(this.#handle), toText(name, 'name')))
  }

  reload() {
    act(this.#handle, ACTIONS.reload)
  }

  reloadAsync() {
    return actAsync(this.#handle, ACTIONS.reload)
  }

  prepare() {
    act(this.#handle, ACTIONS.prepare)
  }

  prepareAsync() {
    return actAsync(this.#handle, ACTIONS.prepare)
  }

  reset() {
    act(this.#handle, ACTIONS.reset)
  }

  resetAsync() {
    return actAsync(this.#handle, ACTIONS.reset)
  }

  /** @param {api.DisposeOptions} [options] */
  dispose(options) {
    act(this.#handle, ACTIONS.dispose, options)
  }

  /** @param {api.DisposeOptions} [options] */
  disposeAsync(options) {
    return actAsync(this.#handle, ACTIONS.dispose, options)
  }
}
makeDisposable(BaseModel.prototype)

class Model extends BaseModel {
  #handle
  #id
  /** @type {Description | undefined} */
  #description
  /** @type {Map<string | undefined, InstanceType<typeof Runner>>} */
  #runners = new Map()
  #runs = 0

  /** @param {Handle} handle */
  constructor(handle) {
    super(handle)
    this.#handle = handle
    this.#id = native.id(handle)
  }

  /** Follows a reload made on any thread, and throws once the model is disposed. */
  get #info() {
    const renewed = native.renew(this.#handle)
    if (renewed) {
      deepFreeze(renewed.signatures)
      this.#description = renewed
      this.#runners.clear()
    }
    return /** @type {Description} */ (this.#description)
  }

  get name() {
    return this.#info.name
  }

  get path() {
    return this.#info.path
  }

  get engine() {
    return this.#info.engine
  }

  get engineVersion() {
    return this.#info.engineVersion
  }

  get signatures() {
    return this.#info.signatures
  }

  get inputs() {
    return this.signatures[native.findSignature(this.#handle, undefined)].inputs
  }

  get outputs() {
    return this.signatures[native.findSignature(this.#handle, undefined)].outputs
  }

  get metadata() {
    return toMetadata(this.#info.metadata)
  }

  /** Asked afresh, since a resume may find other hardware. */
  get delegates() {
    return native.describe(this.#id).delegates
  }

  get threads() {
    return this.#info.threads
  }

  get stateful() {
    return this.#info.stateful
  }

  get isolated() {
    return this.#info.isolated
  }

  get prepared() {
    return this.#info.prepared
  }

  get unprepared() {
    return this.#info.unprepared
  }

  /** @param {string | undefined} key */
  #runner(key) {
    const { signatures } = this.#info
    let runner = this.#runners.get(key)
    if (!runner) {
      const index = native.findSignature(this.#handle, toText(key, 'signature'))
      this.#runners.set(key, (runner = new Runner(this.#handle, index, signatures[index])))
    }
    return runner
  }

  #ran() {
    if (this.#runs++ % RUNS_PER_REFRESH === 0) native.refresh(this.#handle)
  }

  /**
   * @param {api.Inputs} inputs
   * @param {api.RunOptions} [given]
   * @returns {any}
   */
  runSync(inputs, given) {
    const options = checkRunOptions(given)
    const outputs = this.#runner(options.signature).runSync(inputs, options)
    this.#ran()
    return outputs
  }

  /**
   * @param {api.Inputs} inputs
   * @param {api.RunOptions} [given]
   * @returns {Promise<any>}
   */
  async run(inputs, given) {
    const options = checkRunOptions(given)
    const outputs = await this.#runner(options.signature).run(inputs, options)
    this.#ran()
    return outputs
  }

  recipe() {
    return new Uint8Array(native.recipe(this.#id))
  }

  endProfiling() {
    return native.endProfiling(this.#id)
  }
}

/** @typedef {Pick<api.BaseModel, typeof Symbol.dispose | typeof Symbol.asyncDispose>} Disposable */

/**
 * @param {Handle} handle
 * @returns {api.Model}
 */
function toModel(handle) {
  return /** @type {Model & Disposable} */ (new Model(handle))
}

/** @type {typeof api.load} */
const load = async (source, options) => toModel(await loadHandle(source, options))

/** @type {typeof api.attach} */
const attach = (token) => toModel(native.attach(fromToken(token)))

module.exports = { BaseModel, attach, load, toModel }
