'use strict'

// The connection to cpp/Module.cpp.

const { NitroModules } = require('react-native-nitro-modules')
const { TenureError } = require('../../node/lib/errors')

/** @import { HybridObject } from 'react-native-nitro-modules' */
/** @import { ProcessMemory, Signal, Stats, Steerable } from '../../node/types' */
/** @import { TfliteModel } from '../../node/types/fast-tflite' */
/** @import { flattenLoad } from '../../node/lib/load-options' */

/**
 * @typedef {{ path: string } | { resource: string } |
 *   { buffer: ArrayBufferLike, offset: number, length: number }} Place
 * @typedef {{ asked: string[] }} Asked Each delegate's name in the app, and then in the core.
 * @typedef {ReturnType<typeof flattenLoad> & { delegates: string[], signal?: Signal }} Options
 */
/**
 * @typedef {object} Module
 * @property {(errorClass: typeof TenureError) => void} connect
 * @property {(request: Place & Asked & Options) => Promise<TfliteModel>} load
 * @property {(request: Asked & { token: string }) => TfliteModel} attach
 * @property {() => ProcessMemory} memory
 * @property {() => string} metrics
 * @property {() => Stats} stats
 * @property {(bytes?: number, share?: number) => void} setBudget
 * @property {(milliseconds: number) => void} setIdleTrim
 */

/** @type {HybridObject<{}> & Steerable & Module} */
const native = NitroModules.createHybridObject('Tenure')
native.connect(TenureError)

module.exports = { native }
