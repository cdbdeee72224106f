'use strict'

// `tenure/fast-tflite` in React Native.

const { followerOf } = require('../../node/lib/app-state')
const { TenureError } = require('../../node/lib/errors')
const { hookOf } = require('../../node/lib/fast-tflite/hook')
const { setSourceResolver } = require('../../node/lib/fast-tflite/source')
const { toBudget, toTime } = require('../../node/lib/options')
const { attachTensorflowModel, loadTensorflowModel } = require('./loading')
const { native } = require('./native')

const LAST_FRAMES_MS = 1000

/**
 * A camera outlasts its component by a frame or two, and VisionCamera 4 ends the app at a frame that
 * throws. So the memory goes now, but the model can still run for a moment.
 * @param {import('../../node/types/fast-tflite').TfliteModel} model
 */
function retire(model) {
  model.suspendAsync({ dropState: true }).catch(() => {}) // the app may have disposed it
  setTimeout(() => model.disposeAsync(), LAST_FRAMES_MS)
}

/** @type {typeof import('../../node/types/fast-tflite')} */
module.exports = {
  TenureError,
  allModels: native,
  attachTensorflowModel,
  followAppState: followerOf(native),
  loadTensorflowModel,
  memory: () => native.memory(),
  metrics: () => native.metrics(),
  setBudget: (budget) => native.setBudget(...toBudget(budget)),
  setIdleTrim: (wait) => native.setIdleTrim(toTime(wait ?? Infinity, 'The idle time')),
  setSourceResolver,
  stats: () => native.stats(),
  useTensorflowModel: hookOf(loadTensorflowModel, retire),
}
