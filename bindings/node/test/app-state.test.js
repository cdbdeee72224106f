'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { followAppState, on } = require('tenure')
const { AppState } = require('./app-state')
const { STEADY, flip } = require('./flips')
const { ENGINES, LONG, SLACK, floats, inProcess, open, until } = require('./support')

const x = floats(1, 2, 3)
const SUSPENDED = { code: 'TN_SUSPENDED' }

for (const engine of ENGINES) {
  test(`${engine}: models are held in the background, from the moment of the event`, async (t) => {
    const model = await open(t, engine, 'batch')
    const app = new AppState()
    const stop = followAppState(app, { onError: assert.ifError })
    app.emit('change', 'inactive')
    model.runSync(x)
    for (let i = 0; i < 20; i++) {
      app.emit('change', 'background')
      app.emit('change', 'inactive')
      assert.throws(() => model.runSync(x), SUSPENDED)
      app.emit('change', 'active')
      assert.deepEqual(model.runSync(x).y.data, floats(3, 5, 7))
    }
    app.emit('change', 'background')
    stop()
    model.runSync(x)
    assert.equal(app.listeners.size, 0)
  })
}

test('a model that finishes loading in the background is held too', async (t) => {
  const app = new AppState('background')
  t.after(followAppState(app))
  const model = await open(t, 'tflite', 'batch')
  assert.throws(() => model.runSync(x), SUSPENDED)
  app.emit('change', 'active')
  model.runSync(x)
})

test('state survives the background', async (t) => {
  const model = await open(t, 'tflite', 'counter')
  const app = new AppState()
  t.after(followAppState(app, { onError: assert.ifError }))
  model.runSync(floats(1))
  app.emit('change', 'background')
  assert.throws(() => model.runSync(floats(1)), SUSPENDED)
  await model.trimAsync()
  app.emit('change', 'active')
  assert.deepEqual(model.runSync(floats(1)).total.data, floats(2))
})

test('only the models listed are followed, and a failure is reported', async (t) => {
  const [listed, other, stateful, gone] = await Promise.all(
    ['batch', 'batch', 'counter', 'batch'].map((name) => open(t, 'tflite', name)),
  )
  gone.dispose()
  const errors = []
  const onError = (error) => errors.push(error.code)
  t.after(followAppState(new AppState('background'), { models: [gone, listed, stateful], onError }))
  assert.throws(() => listed.runSync(x), SUSPENDED)
  other.runSync(x)
  await until(() => errors.length > 0)
  assert.deepEqual(errors, ['TN_STATEFUL'])
})

test('refuses what it could not follow, before it listens', () => {
  const app = new AppState()
  for (const args of [
    [],
    [app, { models: app }],
    [app, { models: [null] }],
    [app, { onError: 1 }],
  ]) {
    assert.throws(() => followAppState(...args), { code: 'TN_INVALID_ARGUMENT' })
  }
  assert.equal(app.listeners.size, 0)
})

test('a memory warning trims', async (t) => {
  const model = await open(t, 'onnx', 'scratch')
  model.runSync(new Float32Array(4096))
  const app = new AppState()
  let trimmed = 0
  t.after(followAppState(app))
  t.after(on('trimmed', ({ bytes }) => (trimmed += bytes)))
  app.emit('memoryWarning')
  await until(() => trimmed > 2 ** 23)
})

test('flips against a racing worker neither crash nor drift', async () => {
  const { status, stdout, stderr } = await inProcess(
    async ({ data }) => console.log((await require(data.file).flip(data.name, data.times)).drift),
    {
      file: require.resolve('./flips'),
      name: 'face_detection_short_range',
      times: LONG ? 5000 : 150,
    },
    STEADY,
  )
  assert.equal(status, 0, stderr)
  assert.ok(parseFloat(stdout) < 1 + SLACK, `drifted ${stdout} MiB`)
})

test('memory stays down in the background while frames keep arriving', async () => {
  const { held, highest } = await flip('pose_landmark_heavy', 2)
  assert.ok(held > 100 - SLACK && highest < 10 + SLACK, `${held} MiB held, ${highest} left`)
})
