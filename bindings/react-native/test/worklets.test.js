'use strict'

// A model in runtimes that have run none of the package's JavaScript.

const { assert, test, until, ...host } = require('host')
const { NitroModules } = require('react-native-nitro-modules')
const worklets = require('react-native-worklets')
const { attachTensorflowModel, memory, stats } = require('tenure/fast-tflite')
const { DISPOSED, FOREVER, LONG, floats, open, read, refused, steps } = require('./support')

const { createSynchronizable, createWorkletRuntime, runOnRuntimeAsync } = worklets
const newRuntime = () => createWorkletRuntime({ name: 'camera' })

function outcomeOf(call) {
  'worklet'
  try {
    return [...new Float32Array(call()[0])]
  } catch ({ name, code, message }) {
    return { name, code, message }
  }
}

test('a worklet captures or unboxes the model, and any runtime may dispose it', async () => {
  for (const disposer of ['here', 'there']) {
    const model = await open('batch')
    const boxed = NitroModules.box(model)
    const camera = newRuntime()
    const frame = () => {
      'worklet'
      return [model, boxed.unbox()].map((each) =>
        outcomeOf(() => each.runSync([Float32Array.of(0, 1, 2)])),
      )
    }
    assert.deepEqual(await runOnRuntimeAsync(camera, frame), Array(2).fill([1, 3, 5]))
    const described = await runOnRuntimeAsync(camera, () => {
      'worklet'
      return [model.inputs, Object.keys(model.byName([null])), model.memory().state]
    })
    assert.deepEqual(described, [model.inputs, ['y'], 'ready'])

    const dispose = () => {
      'worklet'
      model.dispose()
    }
    await (disposer === 'here' ? dispose() : runOnRuntimeAsync(camera, dispose))
    assert.equal(memory().total.now, 0)
    const expected = Array(2).fill({ name: 'TenureError', ...DISPOSED })
    assert.deepEqual(frame(), expected)
    assert.deepEqual(await runOnRuntimeAsync(camera, frame), expected)
    assert.deepEqual(await runOnRuntimeAsync(newRuntime(), frame), expected)
  }
})

test("dispose waits for another runtime's run, which gives its answer", async () => {
  const camera = newRuntime()
  // It tries longer runs until one was still in progress when dispose came.
  for (let count = 2, waited = false; !waited; count *= 2) {
    const model = await open('slow')
    const begun = createSynchronizable(false)
    const running = runOnRuntimeAsync(camera, () => {
      'worklet'
      begun.setBlocking(true)
      return outcomeOf(() => model.runSync([Int32Array.of(count)]))
    })
    await until(() => begun.getBlocking())
    const before = stats()
    model.dispose()
    const { weights, scratch } = memory()
    assert.deepEqual([weights.now, scratch.now], [0, 0])
    const answer = await running
    assert.ok(answer[0] === count || answer.code === 'TN_DISPOSED')
    waited = answer[0] === count && stats().runs > before.runs
  }
})

test('runtimes that share a model each get their own answers, while it is replaced', async () => {
  const cameras = [newRuntime(), newRuntime()]
  for (let round = 0; round < (LONG ? 1000 : 30); round++) {
    const model = await open('batch')
    const loops = []
    for (const [i, camera] of cameras.entries()) {
      const begun = createSynchronizable(false)
      const loop = runOnRuntimeAsync(camera, () => {
        'worklet'
        const x = new Float32Array(3 * (i + 1))
        for (let turn = 0; ; turn++) {
          x.fill((turn % 1000) + i / 2)
          const y = outcomeOf(() => model.runSync([x]))
          if (turn === 0) begun.setBlocking(true)
          if (y.length !== x.length || y.some((value) => value !== 2 * x[0] + 1)) return y
        }
      })
      loops.push(loop)
      // Nitro has no lock for an object's first arrival in two runtimes at once.
      await until(() => begun.getBlocking())
    }
    model.dispose()
    for (const last of await Promise.all(loops)) assert.equal(last.message, DISPOSED.message)
  }
  assert.equal(memory().total.now, 0)
})

test('a worklet that has a dispatcher gets promises', async () => {
  const model = await open('batch')
  const camera = newRuntime()
  const answer = createSynchronizable(0)
  const start = () => {
    'worklet'
    model.run([Float32Array.of(0, 1, 2)]).then(([y]) => answer.setBlocking(new Float32Array(y)[2]))
  }
  await assert.rejects(runOnRuntimeAsync(camera, start), /Dispatcher/)
  host.addDispatcher(camera)
  await runOnRuntimeAsync(camera, start)
  await until(() => answer.getBlocking() === 5)
})

test('a token attaches to the same model, and holds it', async () => {
  const attach = async () => attachTensorflowModel((await open('batch')).token)
  const model = await attach()
  await host.sleep(0)
  host.gc()
  assert.deepEqual(read(model.runSync([floats(0, 1, 2)])), [[1, 3, 5]])
  attachTensorflowModel(model.token).dispose()
  assert.throws(() => model.inputs, DISPOSED)
  assert.throws(() => attachTensorflowModel(model.token), DISPOSED)
  for (const token of [undefined, 'tenure:1:1']) {
    assert.throws(() => attachTensorflowModel(token), refused(/token/))
  }
})

test('a runtime is torn down with every kind of work in flight', async () => {
  const round = host.carried ?? 0
  await until(() => memory().total.now === 0)
  if (round === (LONG ? 200 : 6)) return
  const [slow, quick, other] = await Promise.all([open('slow'), open('batch'), open('batch')])
  const { signal } = new AbortController()
  slow.run(steps(FOREVER), { signal })
  slow.run(steps(1), { outputs: [floats(0)] })
  slow.trimAsync()
  for (let i = 0; i < 100; i++) quick.run([floats(0, 1, 2)])
  other.disposeAsync()
  open(round % 2 ? 'big' : 'batch')
  await host.sleep(round % 3)
  await host.reload(round + 1)
})

test('the process ends with live models and a run in flight', async () => {
  const model = await open('slow')
  model.run(steps(FOREVER)).catch(() => {})
  await host.sleep(5)
  assert.equal(model.stats().runs, 0)
})
