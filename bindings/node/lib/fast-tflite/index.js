'use strict'

const { TenureError } = require('../errors')
const { memory, metrics, setBudget, setIdleTrim, stats } = require('../library')
const { allModels, followAppState } = require('../steering')
const { hookOf } = require('./hook')
const { attachTensorflowModel, loadTensorflowModel } = require('./model')
const { setSourceResolver } = require('./source')

const useTensorflowModel = hookOf(loadTensorflowModel)

/** @type {typeof import('../../types/fast-tflite')} */
module.exports = {
  TenureError,
  allModels,
  attachTensorflowModel,
  followAppState,
  loadTensorflowModel,
  memory,
  metrics,
  setBudget,
  setIdleTrim,
  setSourceResolver,
  stats,
  useTensorflowModel,
}
