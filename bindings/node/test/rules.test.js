'use strict'

// What holds alike in every language, and what an aborted run must leave alone.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { load, on, setBudget } = require('tenure')
const { floats, made, needs, open, sleep, those, until } = require('./support')

test('a time of zero is the shortest, and infinity is never', async (t) => {
  const model = await open(t, 'onnx', 'slow')
  assert.throws(() => model.runSync({ steps: 2000 }, { timeout: 0 }), { code: 'TN_TIMED_OUT' })
  assert.deepEqual(model.runSync({ steps: 5 }, { timeout: Infinity }).y.data, floats(5))
  for (const timeout of [-1, NaN, '1', null]) {
    assert.throws(() => model.runSync({ steps: 1 }, { timeout }), /timeout must be/)
  }
  const idle = await open(t, 'onnx', 'scalar', { idleTimeout: 0 })
  await until(() => idle.memory().state === 'suspended')
})

test('amounts are rounded up, and a limit of zero is refused', async (t) => {
  const model = await open(t, 'onnx', 'scalar', { threads: 1.5, memoryCap: Infinity })
  assert.deepEqual([model.threads, model.memory().limit], [2, null])
  await open(t, 'onnx', 'scalar', { threads: 0 })
  await assert.rejects(open(t, 'onnx', 'scalar', { memoryCap: 0 }), /memoryCap.*above 0/)
  for (const budget of [0, { share: 0 }]) assert.throws(() => setBudget(budget), /above 0/)
})

test("a switch reaches the engine's own configuration", async (t) => {
  const loadWith = (value) =>
    open(t, 'onnx', 'scalar', {
      settings: { 'onnx.config.session.disable_cpu_ep_fallback': value },
    })
  for (const off of [false, 'false']) await loadWith(off)
  for (const value of [true, 'true']) await assert.rejects(loadWith(value), /fallback/)
})

test(
  'a repeated key adds to a list, and otherwise the last counts',
  needs('TensorFlow'),
  async (t) => {
    const settings = { 'tensorflow.feed': 'x:0', 'tensorflow.fetch': ['hidden:0', 'y:0'] }
    const graph = await load(made('frozen.pb'), { settings })
    t.after(() => graph.dispose())
    assert.equal(graph.outputs.length, 2)
    await open(t, 'onnx', 'scalar', {
      settings: { 'onnx.config.session.disable_cpu_ep_fallback': [1, 0] },
    })
  },
)

test('copies of our own are reported', async (t) => {
  const model = await open(t, 'onnx', 'batch')
  const copies = []
  const options = { outputs: { y: floats(0, 0, 0) }, onCopy: (names) => copies.push(names) }
  model.runSync({ x: floats(1, 2, 3) }, options)
  model.runSync({ x: [1, 2, 3] }, options)
  await model.run({ x: floats(1, 2, 3) }, options)
  assert.deepEqual(copies, [
    { inputs: ['x'], outputs: [] },
    { inputs: ['x'], outputs: ['y'] },
  ])
})

test('only so many events wait', async (t) => {
  const model = await open(t, 'onnx', 'scalar')
  let heard = 0
  t.after(on('trimmed', () => heard++))
  for (let i = 0; i < 10_050; i++) model.trim()
  await until(() => heard > 0)
  assert.equal(heard, 10_000)
})

for (const engine of those('onnx', 'tensorflow')) {
  test(`${engine}: nothing is written once an aborted run has settled`, async (t) => {
    const model = await open(t, engine, 'slow')
    const y = floats(0)
    const signal = AbortSignal.timeout(20)
    await Promise.allSettled([model.run({ steps: 200 }, { signal, outputs: { y } })])
    y[0] = -1
    model.dispose()
    await sleep(10)
    assert.equal(y[0], -1)
  })
}
