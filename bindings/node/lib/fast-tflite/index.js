'use strict'

const { followAppState } = require('../app-state')
const { TenureError } = require('../errors')
const { useTensorflowModel } = require('./hook')
const { attachTensorflowModel, loadTensorflowModel } = require('./model')
const { setSourceResolver } = require('./source')

/** @type {typeof import('../../types/fast-tflite')} */
module.exports = {
  TenureError,
  attachTensorflowModel,
  followAppState,
  loadTensorflowModel,
  setSourceResolver,
  useTensorflowModel,
}
