'use strict'

const { convert } = require('./encode')
const { TenureError } = require('./errors')
const { on } = require('./events')
const {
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
} = require('./library')
const { attach, load } = require('./model')
const { allModels, followAppState } = require('./steering')

// Kept a plain list of names, which is what lets `import { load }` find them.
/** @type {typeof import('../types')} */
module.exports = {
  TenureError,
  addEngineFolder,
  allModels,
  attach,
  convert,
  followAppState,
  liveModels,
  load,
  memory,
  metrics,
  on,
  setBudget,
  setHeapTrim,
  setIdleTrim,
  startEngine,
  stats,
  version,
}
