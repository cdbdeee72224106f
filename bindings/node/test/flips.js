'use strict'

// Flips between background and foreground while a worker never stops offering frames. The tests
// and the benchmark share it.

const assert = require('node:assert/strict')
const { once } = require('node:events')
const { allModels, followAppState, load } = require('tenure')
const { AppState } = require('./app-state')
const { collect, inWorker, real, resident, until } = require('./support')

/**
 * Keeps V8's own memory still. Its young generation grows and shrinks, and each of its threads keeps
 * a few MiB of free heap, which comes and goes with what it last compiled.
 */
const STEADY = [
  '--expose-gc',
  '--min-semi-space-size=1',
  '--max-semi-space-size=1',
  '--single-threaded',
]

function offerFrames({ tenure, assertClose, reference, data: { token, name, counts } }) {
  const model = tenure.attach(token)
  const { inputs, outputs } = reference(name)
  const [first] = Object.keys(outputs)
  const options = { outputs: { [first]: outputs[first].data.slice() } }
  for (;;) {
    let outcome = 0
    try {
      assertClose(model.runSync(inputs, options)[first].data, outputs[first].data)
    } catch (error) {
      if (error.code === 'TN_DISPOSED') return
      if (error.code !== 'TN_SUSPENDED') throw error
      outcome = 1
    }
    if (Atomics.exchange(counts, 2, 0)) globalThis.gc()
    Atomics.add(counts, outcome, 1)
    Atomics.notify(counts, outcome)
    if (outcome) Atomics.wait(counts, 2, 0, 0.2)
  }
}

/** In MiB: the foreground's extra, the background's drift, and its highest point above the first. */
async function flip(name, times) {
  const model = await load(real(`${name}.tflite`), { engine: 'tflite', threads: 1 })
  // Frames processed, frames refused, and a request that the worker collect its garbage.
  const counts = new Int32Array(new SharedArrayBuffer(12))
  const exited = once(inWorker(offerFrames, { token: model.token, name, counts }), 'exit')
  const next = (outcome) => Atomics.waitAsync(counts, outcome, counts[outcome]).value
  const app = new AppState()
  // Every model, as by default, but with a suspension that can be awaited.
  let suspension
  const all = {
    suspendAsync: (options) => (suspension = allModels.suspendAsync(options)),
    resumeAsync: (options) => allModels.resumeAsync(options),
  }
  const stop = followAppState(app, { models: [all], onError: assert.ifError })

  const cycle = async (i) => {
    app.emit('change', 'active')
    // Every other flip lands wherever the worker happens to be, a reload included.
    if (i % 2) await next(0)
    const foreground = resident()
    app.emit('change', 'background')
    await suspension
    await until(() => model.memory().total.now === 0)
    await next(1)
    await next(1)
    assert.equal(model.memory().state, 'held')
    return { foreground, background: resident() }
  }
  for (let i = 0; i < Math.min(200, times); i++) await cycle(i)
  const settled = async () => {
    Atomics.store(counts, 2, 1)
    await collect()
    return cycle(1)
  }
  const first = await settled()
  let highest = 0
  for (let i = 0; i < times; i++) highest = Math.max(highest, (await cycle(i)).background)
  const last = await settled()

  model.dispose()
  stop()
  assert.deepEqual(await exited, [0])
  return {
    held: last.foreground - last.background,
    drift: last.background - first.background,
    highest: highest - first.background,
  }
}

module.exports = { STEADY, flip }
