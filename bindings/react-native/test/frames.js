'use strict'

// Models, and a camera's thread that never stops offering them frames. The tests and the benchmarks
// share these.

const { assert, gc, privateMiB, setAppState, until } = require('host')
const { AppState } = require('react-native')
const { createSynchronizable, createWorkletRuntime, ...worklets } = require('react-native-worklets')
const { allModels, followAppState } = require('tenure/fast-tflite')

const MODELS = {
  Tiny: require('made/add.tflite'),
  Face: require('models/face_detection_short_range.tflite'),
  Pose: require('models/pose_landmark_heavy.tflite'),
}

/** The same numbers each time, for a model whose inputs are all float32. */
function makeInputs(model) {
  return model.inputs.map(({ shape }) => {
    const data = new Float32Array(shape.reduce((product, size) => product * size, 1))
    for (let i = 0; i < data.length; i++) data[i] = (i % 251) / 251
    return data.buffer
  })
}

/** Also touches all of Hermes's young generation, which would otherwise pass for drift. */
function collect() {
  'worklet'
  for (let i = 0; i < 10000; i++) globalThis.garbage = new Array(128).fill(i)
  gc()
}

/**
 * Offers the model one frame after another on a worklet runtime, until it is disposed. A wrong
 * answer or an unexpected error there ends the process.
 */
function startCamera(model) {
  const inputs = makeInputs(model)
  const expected = new Float32Array(model.runSync(inputs)[0])[0]
  const [processed, refused, ended] = [0, 0, 0].map((start) => createSynchronizable(start))
  const runtime = createWorkletRuntime({ name: 'camera' })
  worklets.scheduleOnRuntime(runtime, () => {
    'worklet'
    const count = (counter) => counter.setBlocking(counter.getBlocking() + 1)
    function offerFrame() {
      try {
        const answer = new Float32Array(model.runSync(inputs)[0])[0]
        if (!(Math.abs(answer - expected) <= 1e-4 * Math.abs(expected))) {
          throw new Error(`A frame gave ${answer}, not ${expected}`)
        }
        count(processed)
        setTimeout(offerFrame, 0)
      } catch (error) {
        if (error.code === 'TN_DISPOSED') return count(ended)
        if (error.code !== 'TN_SUSPENDED') throw error
        count(refused)
        setTimeout(offerFrame, 1)
      }
    }
    offerFrame()
  })
  const next = (counter, frames = 1) => {
    const goal = counter.getBlocking() + frames
    return until(() => counter.getBlocking() >= goal)
  }
  return {
    runtime,
    nextProcessed: () => next(processed),
    nextRefused: () => next(refused, 2),
    ended: () => until(() => ended.getBlocking()),
    collect: () => worklets.runOnRuntimeAsync(runtime, collect),
  }
}

/** Has every model follow the app's state, and returns what flips that state there and back. */
function makeFlipper(model, camera) {
  // As by default, but with a suspension that can be awaited.
  let suspension
  const all = {
    suspendAsync: (options) => (suspension = allModels.suspendAsync(options)),
    resumeAsync: (options) => allModels.resumeAsync(options),
  }
  followAppState(AppState, { models: [all], onError: (error) => Promise.reject(error) })

  /** Gives private MiB. An even turn lands wherever the camera is, even in a reload of the model. */
  async function flip(turn) {
    setAppState('active')
    if (turn % 2) await camera.nextProcessed()
    const foreground = privateMiB()
    setAppState('background')
    await suspension
    await camera.nextRefused()
    const { state, total } = model.memory()
    assert.deepEqual([state, total.now], ['held', 0])
    return { foreground, background: privateMiB() }
  }

  /** The same, without either runtime's garbage. */
  flip.settled = async () => {
    await camera.collect()
    collect()
    return flip(1)
  }
  return flip
}

/** In MiB: the foreground's extra, the background's drift, and its highest point above the first. */
async function flipAgainstFrames(model, times) {
  const camera = startCamera(model)
  const flip = makeFlipper(model, camera)
  for (let turn = 0; turn < Math.min(200, times / 2); turn++) await flip(turn)
  const first = await flip.settled()
  let highest = 0
  for (let turn = 0; turn < times; turn++) {
    highest = Math.max(highest, (await flip(turn)).background)
  }
  const last = await flip.settled()
  model.dispose()
  await camera.ended()
  return {
    held: last.foreground - last.background,
    drift: last.background - first.background,
    highest: highest - first.background,
  }
}

module.exports = { MODELS, flipAgainstFrames, makeFlipper, makeInputs, startCamera }
