'use strict'

// The calls that concern the whole process.

const { hasCode } = require('./errors')
const { native } = require('./native')
const { toBudget, toOptionalPath, toPath, toText, toTime } = require('./options')
const { ALL_MODELS } = require('./steering')
const { toToken } = require('./tokens')

/** @import * as api from '../types' */

const version = native.version()

/** @type {typeof api.memory} */
const memory = () => native.memory(ALL_MODELS)

/** @type {typeof api.stats} */
const stats = () => native.stats(ALL_MODELS)

/** @type {typeof api.metrics} */
const metrics = () => native.metrics()

/** @type {typeof api.setBudget} */
const setBudget = (budget) => native.setBudget(...toBudget(budget))

/** @type {typeof api.setIdleTrim} */
const setIdleTrim = (wait) => native.setIdleTrim(toTime(wait ?? Infinity, 'The idle time'))

/** @type {typeof api.setHeapTrim} */
const setHeapTrim = (enabled) => native.setHeapTrim(enabled ? 1 : 0)

/** @type {typeof api.liveModels} */
const liveModels = () =>
  native.listModels().flatMap((id) => {
    try {
      const { name, engine } = native.describe(id)
      return [{ token: toToken(id), name, engine, memory: native.memory(id) }]
    } catch (error) {
      if (hasCode(error, 'TN_DISPOSED')) return []
      throw error
    }
  })

/** @type {typeof api.addEngineFolder} */
const addEngineFolder = (folder) => native.addEngineFolder(toPath(folder, 'The folder'))

/** @type {typeof api.startEngine} */
const startEngine = (name, library) =>
  native.startEngine(
    toText(name, "The engine's name") ?? '',
    toOptionalPath(library, 'The library'),
  )

module.exports = {
  addEngineFolder,
  liveModels,
  memory,
  metrics,
  setBudget,
  setHeapTrim,
  setIdleTrim,
  startEngine,
  stats,
  version,
}
