'use strict'

const { assert, gc, privateMiB, test, until, ...host } = require('host')
const { AppState } = require('react-native')
const {
  allModels,
  followAppState,
  memory,
  metrics,
  setBudget,
  setIdleTrim,
  stats,
} = require('tenure/fast-tflite')
const { DISPOSED, FOREVER, LONG, floats, open, read, steps } = require('./support')

const MiB = 2 ** 20
const BIG_INPUT = [new Float32Array(512)]

/** MiB that a round of `work` adds, once an equal round has warmed up. The lesser of two. */
async function growthOf(work) {
  const figures = []
  for (let round = 0; round < 3; round++) {
    await work()
    gc()
    figures.push(privateMiB())
  }
  return Math.min(figures[1] - figures[0], figures[2] - figures[1])
}

test('after dispose every call throws, and outputs stay valid', async () => {
  const model = await open('batch')
  const input = [floats(0, 1, 2)]
  const outputs = model.runSync(input)
  assert.equal(model.disposed, false)
  model.dispose()
  model.dispose()
  await model.disposeAsync()
  assert.equal(model.disposed, true)
  const getters = 'inputs outputs signatures delegates packedFiles threads prepared unprepared'
  for (const key of getters.split(' ')) assert.throws(() => model[key], DISPOSED)
  for (const key of ['trim', 'suspend', 'resume', 'reset', 'reload', 'prepare']) {
    assert.throws(() => model[key](), DISPOSED)
    await assert.rejects(model[`${key}Async`](), DISPOSED)
  }
  for (const key of ['runSync', 'byName', 'memory', 'stats']) {
    assert.throws(() => model[key](input), DISPOSED)
  }
  assert.throws(() => model.readPacked('labels.txt'), DISPOSED)
  await assert.rejects(model.run(input), DISPOSED)
  gc()
  assert.deepEqual([read(outputs), memory().total.now], [[[1, 3, 5]], 0])

  assert.throws(() => allModels.dispose(), /cannot be disposed/)
  const used = await open('batch')
  used[Symbol.dispose ?? Symbol.for('Symbol.dispose')]()
  assert.equal(used.disposed, true)
})

test('dispose can cancel the run in progress, and fails those that wait', async () => {
  const model = await open('slow')
  const runs = Promise.allSettled([model.run(steps(FOREVER)), model.run(steps(1))])
  assert.throws(() => model.dispose({ cancelled: true }), /no option "cancelled"/)
  await model.disposeAsync({ cancel: true })
  assert.deepEqual(
    (await runs).map(({ reason }) => reason.message),
    Array(2).fill(DISPOSED.message),
  )
})

test('a model that is dropped in the middle of its runs finishes them', async () => {
  const start = async () => {
    const model = await open('slow')
    return [model.run(steps(5)), model.run(steps(1))]
  }
  const runs = await start()
  await host.sleep(0)
  gc()
  assert.deepEqual((await Promise.all(runs)).map(read), [[[5]], [[1]]])
  await until(() => (gc(), memory().total.now === 0))
})

test('loads and disposes leave memory, threads and files as they were', async () => {
  const cycle = async () => {
    const model = await open('big', { threads: 3 })
    model.runSync(BIG_INPUT)
    const running = privateMiB()
    model.dispose()
    assert.ok(running - privateMiB() > 50)
    return [privateMiB(), host.threadCount(), host.descriptorCount()]
  }
  const [mib, threads, descriptors] = await cycle()
  for (let i = 0; i < (LONG ? 8 : 2); i++) await cycle()
  assert.ok((await cycle())[0] - mib < 10)
  // A thread of the core's may have a file of /proc open for a moment.
  await until(() => host.descriptorCount() <= descriptors)
  // Each model had two. The core and the collector may each have started one of their own.
  await until(() => host.threadCount() <= threads + 3)
})

test('the collector feels models that are dropped without dispose', async () => {
  const base = privateMiB()
  let [one, highest] = [0, 0]
  const count = LONG ? 200 : 16
  for (let i = 0; i < count; i++) {
    await open('big')
    one ||= privateMiB() - base
    highest = Math.max(highest, privateMiB() - base)
  }
  assert.ok(highest < 10 * one, `${count} models of ${one} MiB took ${highest}`)
})

test('memory is flat over many runs, good and bad', async () => {
  const model = await open('fails')
  const x = floats(1, 2, 3, 4)
  const [good, outputs] = [[Int32Array.of(2), x], [floats(0)]]
  const order = (input) => (model.signatures[0].inputs[0].name === 'x' ? input.reverse() : input)
  const bad = [
    [[]],
    [order([x, x])],
    [order([Int32Array.of(-100), x])],
    [order(good), { outputs: [x.slice()] }],
  ]
  const count = LONG ? 300000 : 10000
  const grown = await growthOf(async () => {
    for (let i = 0; i < count; i++) model.runSync(good, i % 2 ? { outputs } : undefined)
    for (let i = 0; i < count; i++) assert.throws(() => model.runSync(...bad[i % 4]))
    for (let i = 0; i < count; i += 100) {
      const runs = Array.from({ length: 100 }, (_, j) =>
        j < 4
          ? assert.rejects(model.run(...bad[j]))
          : model.run(good, j % 2 ? { outputs } : undefined),
      )
      await Promise.all(runs)
    }
  })
  assert.ok(grown < 1, `${grown} MiB`)
  assert.deepEqual([read(model.runSync(good)), memory().tensors.now], [[[3]], 0])
})

test("one large input's scratch goes back without a reload", async () => {
  const model = await open('scratch')
  model.runSync([floats(0)])
  const base = privateMiB()
  model.runSync([new Float32Array(16384)])
  assert.ok(privateMiB() - base > 50)
  await until(() => (model.runSync([floats(0)]), privateMiB() - base < 20))
})

test('the budget suspends an idle model, and the figures say so', async () => {
  const first = await open('big')
  first.runSync(BIG_INPUT)
  const { total, state, limit } = first.memory()
  assert.deepEqual([total.now > 60 * MiB, state, limit], [true, 'ready', null])
  assert.ok(memory().resident.now > total.now / 2)

  setBudget(1.5 * total.peak)
  assert.equal(memory().limit, Math.ceil(1.5 * total.peak))
  const second = await open('big')
  second.runSync(BIG_INPUT)
  assert.ok(first.stats().sheds > 0 && memory().total.now <= memory().limit)
  assert.deepEqual([stats().runs, second.stats().runs], [2, 1])
  assert.ok(metrics().includes('\ntenure_runs_total 2\n'))
  setBudget(MiB)
  await assert.rejects(open('big'), { code: 'TN_OVER_BUDGET' })
  assert.throws(() => setBudget(0), /above 0/)
  setBudget(null)
  assert.equal(memory().limit, null)
  await assert.rejects(open('big', { memoryCap: MiB }), { code: 'TN_OVER_BUDGET' })
})

test('memory that lies idle goes back by itself', async () => {
  const sleepy = await open('batch', { idleTimeout: 0 })
  await until(() => sleepy.memory().state === 'suspended')
  setIdleTrim(0)
  const model = await open('scratch')
  model.runSync([new Float32Array(4096)])
  await until(() => model.memory().scratch.now < MiB)
})

test('followAppState holds models in the background, and trims on a warning', async () => {
  setIdleTrim(null)
  const model = await open('scratch')
  const run = () => model.runSync([new Float32Array(4096)])
  const stop = followAppState(AppState, { onError: (error) => Promise.reject(error) })
  run()
  assert.ok(model.memory().scratch.now > 10 * MiB)
  host.warnOfMemory()
  await until(() => model.memory().scratch.now < MiB)

  host.setAppState('inactive')
  run()
  host.setAppState('background')
  assert.throws(run, { code: 'TN_SUSPENDED' })
  const late = await open('batch')
  assert.throws(() => late.runSync([floats(0, 1, 2)]), { code: 'TN_SUSPENDED' })
  await until(() => memory().total.now === 0)
  host.setAppState('active')
  assert.equal(read(run())[0][0], 1023)

  host.setAppState('background')
  stop()
  assert.equal(read(run())[0][0], 1023)
})
