'use strict'

// Reloading, counts, the cache, and memory that goes back by itself.

const assert = require('node:assert/strict')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { attach, load, memory, metrics, on, setBudget, setIdleTrim, stats } = require('tenure')
const { loadTensorflowModel } = require('tenure/fast-tflite')
const { MiB, floats, inProcess, inWorker, made, open, temporary, until } = require('./support')

/** Renames one of the made files over the folder's model. */
function deploy(name, folder) {
  fs.copyFileSync(made(name), path.join(folder, 'new'))
  fs.renameSync(path.join(folder, 'new'), path.join(folder, 'model'))
  return path.join(folder, 'model')
}

async function serve(t, name) {
  const folder = temporary(t)
  const model = await load(deploy(name, folder), { threads: 1 })
  t.after(() => model.dispose())
  return { model, folder }
}

for (const method of ['reload', 'reloadAsync']) {
  test(`${method} renews every wrapper of the model`, async (t) => {
    const { model, folder } = await serve(t, 'batch.onnx')
    const other = attach(model.token)
    assert.deepEqual(other.runSync({ x: [1, 2, 3] }).y.data, floats(3, 5, 7))
    assert.deepEqual([model.inputs[0].shape, model.metadata.custom], [[-1, 3], {}])
    const events = []
    t.after(on('reloaded', ({ type, token }) => events.push([type, token])))

    deploy('metadata.onnx', folder)
    await model[method]()
    assert.deepEqual(other.runSync({ x: [1, 2] }).y.data, floats(2, 3))
    assert.deepEqual([model.inputs[0].shape, model.metadata.custom.labels], [[2], 'cat,dog'])
    await until(() => events.length)
    assert.deepEqual(events, [['reloaded', model.token]])

    deploy('override.onnx', folder)
    await model[method]()
    assert.deepEqual((await other.run({ x: [1, 2], gain: [10] })).y.data, floats(10, 20))

    deploy('add.onnx', folder)
    await assert.rejects(async () => model[method](), { name: 'TenureError' })
    assert.deepEqual(other.runSync({ x: [1, 2] }).y.data, floats(2, 4))
  })
}

test("a worker's runs that race reloads each get one version's answer", async (t) => {
  const { model, folder } = await serve(t, 'override.onnx')
  const worker = inWorker(({ assert, tenure, data }) => {
    const model = tenure.attach(data)
    while (model.stats().reloads < 21) {
      assert.match(model.runSync({ x: [1, 2] }).y.data.join(), /^2,[34]$/)
    }
    assert.equal(model.runSync({ x: [1, 2] }).y.data.join(), '2,3')
    assert.equal(model.metadata.custom.labels, 'cat,dog')
  }, model.token)
  const ended = once(worker, 'exit')
  await until(() => model.stats().runs > 0)
  for (let i = 0; i < 21; i++) {
    deploy(i % 2 ? 'override.onnx' : 'metadata.onnx', folder)
    await model.reloadAsync()
  }
  assert.deepEqual(await ended, [0])
})

test('a model of tenure/fast-tflite reloads too', async (t) => {
  const folder = temporary(t)
  const model = await loadTensorflowModel({ url: `file://${deploy('batch.tflite', folder)}` })
  t.after(() => model.dispose())
  assert.deepEqual(model.inputs[0].shape, [1, 3])
  deploy('metadata.tflite', folder)
  await model.reloadAsync()
  assert.deepEqual(model.inputs[0].shape, [2])
  assert.deepEqual(new Float32Array(model.runSync([floats(1, 2).buffer])[0]), floats(2, 3))
})

test('counts for a model and the process', async (t) => {
  const before = stats()
  const model = await open(t, 'onnx', 'fails', { name: 'größe' })
  model.suspend()
  const runs = [0, 1, 2, -100, -100].map((index) => ({ index, x: [1, 2, 3, 4] }))
  for (const inputs of runs) await model.run(inputs).catch(() => {})
  const { runningMs, waitingMs, ...counts } = model.stats()
  assert.deepEqual(counts, { runs: 5, failures: 2, resumes: 1, sheds: 0, reloads: 0 })
  for (const time of [runningMs, waitingMs]) assert.ok(time > 0.005 && time < 60_000, `${time}`)
  assert.equal(stats().runs, before.runs + 5)
  assert.match(metrics(), /^tenure_model_runs_total\{.*"größe".*\} 5$/m)
})

test('a model is prepared in the folder that it was given', async (t) => {
  const cache = temporary(t)
  const model = await open(t, 'onnx', 'big', { cache })
  assert.equal(model.prepared, false)
  await model.prepareAsync()
  assert.deepEqual([model.prepared, model.unprepared], [true, null])
  assert.notDeepEqual(fs.readdirSync(cache), [])
  assert.ok(Math.min(model.memory().shared.now, memory().shared.now) > 60 * MiB)
  model.dispose() // since Windows removes no file that is mapped

  const off = await open(t, 'onnx', 'scalar', { cache: false })
  assert.throws(() => off.prepare(), { code: 'TN_UNSUPPORTED', message: off.unprepared })
  assert.notEqual(off.unprepared, (await open(t, 'onnx', 'scalar', { cache: true })).unprepared)
  await assert.rejects(open(t, 'onnx', 'scalar', { cache: 1 }), /cache, unless/)
})

test('idle memory goes back after the time that was set', async () => {
  const { status, stderr } = await inProcess(async ({ assert, tenure, open, resident, sleep }) => {
    tenure.setIdleTrim(null)
    const model = await open(null, 'onnx', 'scratch')
    model.runSync(new Float32Array(4096))
    await sleep(200)
    const held = resident()
    tenure.setIdleTrim(10)
    model.runSync(new Float32Array(4096))
    for (let i = 0; resident() > held - 12; i++) await sleep(10, assert.ok(i < 800))
  })
  assert.equal(status, 0, stderr)
  assert.throws(() => setIdleTrim(-1), /idle time/)
})

test('queued inputs never starve the runs that would free them', async (t) => {
  const model = await open(t, 'onnx', 'identity_float32')
  setBudget(100 * MiB)
  t.after(() => setBudget(null))
  const x = new Float32Array(40_000).fill(1)
  const outputs = { y: new Float32Array(x.length) }
  await Promise.all(Array.from({ length: 1500 }, () => model.run(x, { outputs })))
  assert.deepEqual(outputs.y, x)
})

test('the event loop turns while a run waits for room, and an abort ends the wait', async (t) => {
  const big = await open(t, 'onnx', 'big', { cache: false })
  const x = new Float32Array(512)
  big.runSync(x)
  big.suspend()
  setBudget(big.memory().total.peak)
  t.after(() => setBudget(null))
  const slow = await open(t, 'onnx', 'slow')
  slow.trim()
  const stopped = assert.rejects(slow.run({ steps: 2e9 }), { code: /TN_(CANCELLED|DISPOSED)/ })
  await until(() => slow.memory().scratch.now)

  const waiting = big.run(x)
  await assert.rejects(big.run(x, { signal: AbortSignal.timeout(100) }), { name: 'AbortError' })
  assert.equal(big.stats().resumes, 0)
  setBudget(null)
  slow.dispose({ cancel: true })
  await stopped
  assert.deepEqual((await waiting).y.data, x)
})
