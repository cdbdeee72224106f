// A camera app in miniature. A worker runs a pose model on every frame, while the main thread goes
// to the background and returns. Frames never stop arriving, and no collection is ever asked for.
//
//   node examples/node/camera.mjs pose_landmark_heavy.tflite
//
// The model is in the npm package @mediapipe/pose.

import { EventEmitter, once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { Worker, isMainThread, workerData } from 'node:worker_threads'
import { attach, followAppState, load, memory } from 'tenure'

const [PROCESSED, DROPPED] = [0, 1]

async function processFrames({ token, counts }) {
  const model = attach(token)
  const frame = new Float32Array(model.inputs[0].shape.reduce((product, size) => product * size))
  const landmarks = model.outputs[0]
  const outputs = { [landmarks.name]: new Float32Array(landmarks.shape.at(-1)) }
  for (;;) {
    frame.fill(Math.random())
    try {
      model.runSync(frame, { outputs })
      Atomics.add(counts, PROCESSED, 1)
    } catch (error) {
      if (error.code === 'TN_DISPOSED') return
      if (error.code !== 'TN_SUSPENDED') throw error
      Atomics.add(counts, DROPPED, 1)
    }
    await sleep(1000 / 30)
  }
}

async function runApp(file) {
  const model = await load(file, { threads: 1 })
  const counts = new Int32Array(new SharedArrayBuffer(8))
  const worker = new Worker(new URL(import.meta.url), {
    workerData: { token: model.token, counts },
  })

  // In React Native, this is `followAppState(AppState)`.
  const app = new EventEmitter()
  const addEventListener = (type, listener) => {
    app.on(type, listener)
    return { remove: () => app.off(type, listener) }
  }
  followAppState({ addEventListener })

  const report = (state) => {
    const resident = (memory().resident.now / 2 ** 20).toFixed(0).padStart(4)
    console.log(
      `${state.padEnd(10)} ${resident} MiB resident, ${counts[PROCESSED]} frames processed, ${counts[DROPPED]} dropped`,
    )
  }
  for (const state of ['active', 'background', 'active', 'background', 'active']) {
    app.emit('change', state)
    const counter = state === 'active' ? PROCESSED : DROPPED
    const goal = counts[counter] + 5
    while (counts[counter] < goal) await sleep(10)
    // Waits for the suspension, which began on another thread.
    if (state === 'background') await model.suspendAsync({ hold: true })
    report(state)
  }

  model.dispose()
  report('disposed')
  await once(worker, 'exit')
}

if (!isMainThread) await processFrames(workerData)
else if (process.argv[2]) await runApp(process.argv[2])
else {
  console.error('usage: node camera.mjs pose_landmark_heavy.tflite')
  process.exitCode = 2
}
