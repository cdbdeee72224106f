'use strict'

// What Pose costs in private memory, through either library. The tests and the benchmarks share it.

const { privateMiB } = require('host')
const { createWorkletRuntime, runOnRuntimeAsync } = require('react-native-worklets')
const { MODELS } = require('./frames')

/**
 * MiB while running, and when dispose() has returned, after one load and after three. Nothing asks
 * for a collection, and the models stay reachable. The app's own buffers are made beforehand.
 * @param {'here' | 'worklet'} where the frames run
 * @param {boolean} fills whether the library fills those buffers, or returns its own
 */
async function leftByDispose(library, where, fills) {
  const camera = where === 'worklet' && createWorkletRuntime({ name: 'camera' })
  const onCamera = (work, ...values) =>
    camera ? runOnRuntimeAsync(camera, work, ...values) : work(...values)
  const makeBuffers = (...sizes) => {
    'worklet'
    const make = (size) => new Float32Array(size).fill(0.5).buffer
    const [inputs, outputs] = sizes.map((list) => list.map(make))
    globalThis.frame = fills ? [inputs, { outputs }] : [inputs]
  }

  const models = []
  async function cycle(asset) {
    const model = await library.loadTensorflowModel(asset, [])
    models.push(model)
    await onCamera(() => {
      'worklet'
      model.runSync(...globalThis.frame)
    })
    const running = privateMiB()
    model.dispose()
    return { running, left: privateMiB() }
  }

  await onCamera(makeBuffers, [6, 6], [6])
  await cycle(MODELS.Tiny)
  await onCamera(makeBuffers, [256 * 256 * 3], [195, 1, 256 * 256, 64 * 64 * 39, 117])
  const base = privateMiB()
  const first = await cycle(MODELS.Pose)
  await cycle(MODELS.Pose)
  const third = await cycle(MODELS.Pose)
  return { running: first.running - base, left: first.left - base, afterThree: third.left - base }
}

module.exports = { leftByDispose }
