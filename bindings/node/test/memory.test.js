'use strict'

const assert = require('node:assert/strict')
const { once } = require('node:events')
const fs = require('node:fs')
const { test } = require('node:test')
const tenure = require('tenure')
const {
  BRIEF,
  ENGINES,
  LONG,
  MiB,
  SLACK,
  SLOW,
  WINDOWS,
  collect,
  floats,
  inProcess,
  inWorker,
  needs,
  open,
  resident,
  until,
} = require('./support')

const x = new Float32Array(512)

/** MiB gained over `work`, once its garbage has gone. */
async function growth(work) {
  await collect()
  const before = resident()
  await work()
  await collect()
  return resident() - before
}

/** Node can list a process's threads and open files only through /proc. */
const countOf = (folder) => (WINDOWS ? 0 : fs.readdirSync(`/proc/self/${folder}`).length)

async function repeat(times, work) {
  for (let i = 0; i < times; i++) await work(i)
}

for (const engine of ENGINES) {
  test(`${engine}: dispose gives all back, each time, with no collection and an output kept`, async () => {
    const kept = []
    const cycle = async (i) => {
      const before = resident()
      const model = await open(null, engine, 'big', { threads: 2 })
      kept.push((await model.run(x)).y.data.subarray(1))
      const held = resident() - before
      await (i % 2 ? model.dispose() : model.disposeAsync())
      const after = resident()
      return { held, left: after - before, after, files: countOf('fd') }
    }
    const first = await cycle(0)
    const threads = countOf('task')
    for (let i = 1; i < (BRIEF ? 3 : 10); i++) {
      const { held, left, after, files } = await cycle(i)
      assert.ok(
        held > 60 - SLACK && left < 0.05 * held + SLACK,
        `Cycle ${i} left ${left} of ${held} MiB`,
      )
      assert.ok(
        after - first.after < 4 + SLACK,
        `Cycle ${i} is ${after - first.after} MiB above the first`,
      )
      assert.equal(files, first.files)
    }
    await until(() => countOf('task') <= threads)
    for (const view of kept) assert.deepEqual(view, x.subarray(1))
  })

  test(`${engine}: after one large input, small ones give its scratch back`, async (t) => {
    const model = await open(t, engine, 'scratch')
    model.runSync(floats(1))
    const before = resident()
    model.runSync(new Float32Array(16384))
    for (let i = 0; i < 3; i++) assert.deepEqual((await model.run(floats(1))).y.data, floats(1024))
    assert.ok(resident() - before < 8 + SLACK, `${resident() - before} of 64 MiB stayed`)
  })

  test(
    `${engine}: a worker attaches without a second copy, and suspend frees the first`,
    SLOW,
    async (t) => {
      const model = await open(t, engine, 'big')
      model.runSync(x)
      const worker = inWorker(({ tenure, resident, data, parentPort }) => {
        const before = resident()
        tenure.attach(data).runSync(new Float32Array(512))
        parentPort.postMessage(resident() - before)
      }, model.token)
      const [[gained]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')])
      assert.ok(gained < 16 + SLACK, `gained ${gained} MiB`)

      const before = resident()
      model.suspend({ hold: true })
      assert.ok(before - resident() > 60 - SLACK)
      assert.equal(model.memory().state, 'held')
      await assert.rejects(model.run(x), { code: 'TN_SUSPENDED' })
      await model.resumeAsync()
      assert.equal(model.memory().state, 'ready')
      assert.ok(model.memory().total.now > 60 * MiB)
    },
  )
}

for (const engine of ENGINES.slice(1)) {
  test(`${engine}: state outlives trim, and goes only when asked`, async (t) => {
    const model = await open(t, engine, 'counter')
    const next = () => model.runSync(floats(1)).total.data[0]
    assert.equal(model.stateful, true)
    next()
    model.trim()
    assert.throws(() => model.suspend(), { code: 'TN_STATEFUL' })
    assert.equal(next(), 2)
    model.reset()
    assert.equal(next(), 1)
    await model.suspendAsync({ dropState: true })
    assert.equal(next(), 1)
  })
}

test("a large run's scratch goes back, and a cap refuses it", async (t) => {
  const large = new Float32Array(16384)
  const model = await open(t, 'onnx', 'scratch')
  model.runSync(large)
  const before = resident()
  await model.trimAsync()
  assert.ok(before - resident() > 50 - SLACK)
  const capped = await open(t, 'onnx', 'scratch', { memoryCap: 8 * MiB })
  assert.equal(capped.memory().limit, 8 * MiB)
  assert.throws(() => capped.runSync(large), { code: 'TN_OVER_BUDGET' })
  assert.deepEqual(capped.runSync(floats(1)).y.data, floats(1024))
})

test('a budget suspends the idle, spares the pinned, and says so', SLOW, async (t) => {
  const events = []
  t.after(tenure.on('suspended', (event) => events.push(event)))
  t.after(() => tenure.setBudget(null))
  const first = await open(t, 'onnx', 'big')
  const budget = 120 * MiB
  tenure.setBudget(budget)
  assert.equal(tenure.memory().limit, budget)
  await open(t, 'onnx', 'big', { pinned: true })
  await until(() => events.length > 0)
  assert.deepEqual([events[0].token, events[0].cause], [first.token, 'budget'])
  assert.ok(events[0].bytes > 60 * MiB)
  await assert.rejects(first.run(x), { code: 'TN_OVER_BUDGET' })
  tenure.setBudget({ share: 1 })
  await first.run(x)
  assert.throws(() => tenure.setBudget('1GB'), { code: 'TN_INVALID_ARGUMENT' })
})

test('an idle model is suspended, and the next run resumes it', async (t) => {
  const causes = []
  const stops = ['suspended', 'resumed'].map((type) =>
    tenure.on(type, ({ cause }) => causes.push(cause)),
  )
  const model = await open(t, 'onnx', 'batch', { idleTimeout: 20 })
  await until(() => causes.length > 0)
  model.runSync(floats(1, 2, 3))
  await until(() => causes.length > 1)
  assert.deepEqual(causes.slice(0, 2), ['idle', 'run'])
  for (const stop of stops) stop()
})

test("engines' messages reach a listener", async (t) => {
  const logs = []
  t.after(tenure.on('log', (event) => logs.push(event)))
  await open(t, 'tflite', 'add', { delegates: ['gpu'] })
  await until(() => logs.some(({ level, message }) => level === 'warning' && /gpu/.test(message)))
})

/** Each call is made in turn by `run` and by `runSync`. */
async function assertFlat(attempts, failures) {
  const round = async (i) => {
    const method = i % 2 ? 'run' : 'runSync'
    for (const failure of failures) {
      await assert.rejects(async () => failure(method), { code: /INVALID_ARGUMENT|ENGINE_FAILED/ })
    }
    for (const attempt of attempts) await attempt(method)
  }
  await repeat(BRIEF ? 20 : 400, round)
  if (!BRIEF) {
    const gained = await growth(() => repeat(LONG ? 250_000 : 1600, round))
    assert.ok(gained < 3 + SLACK, `gained ${gained} MiB`)
  }
  assert.equal(tenure.memory().tensors.now, 0)
}

const row = Array(768).fill(1)
const wide = Float32Array.from(row)

for (const engine of ENGINES) {
  test(`${engine}: runs leave memory flat, whether they succeed or fail`, async (t) => {
    const [batch, fails, echo] = await Promise.all(
      ['batch', 'fails', 'identity_string'].map((name) => open(t, engine, name)),
    )
    const text = 'x'.repeat(3000)
    const { signal } = new AbortController()
    await assertFlat(
      [
        async (method) =>
          assert.equal((await batch[method]({ x: row }, { signal })).y.data[767], 3),
        (method) => batch[method](wide, { outputs: { y: wide.slice() } }),
        (method) => echo[method]({ x: [text] }),
        async (method) => assert.equal((await fails[method]([1, [5, 6, 7, 8]])).y.data[0], 6),
      ],
      [
        (method) => fails[method]({ x: { data: row, shape: [768] }, index: 0.5 }),
        (method) => fails[method]({ x: { data: row, shape: [768] }, index: 0 }),
        (method) => fails[method]({ x: [1, 2, 3, 4], index: -100 }),
        (method) => batch[method](wide, { outputs: { y: wide.slice(3) } }),
      ],
    )
  })
}

test('sequences leave memory flat, whole or half made', async (t) => {
  const model = await open(t, 'onnx', 'sequence')
  await assertFlat(
    [(method) => model[method]({ x: [row, wide], last: row })],
    [(method) => model[method]({ x: [row, { data: row, shape: [1] }], last: row })],
  )
})

test("dispose frees the queued runs' inputs, before the event loop turns", async () => {
  const model = await open(null, 'tflite', 'slow')
  const runs = Array.from({ length: 200 }, () => model.run({ steps: 100 }))
  const queued = tenure.memory().tensors.now
  model.dispose()
  assert.ok(tenure.memory().tensors.now < queued / 2)
  await Promise.allSettled(runs)
})

test('outputs are collected even while the event loop never turns', SLOW, async (t) => {
  const model = await open(t, 'onnx', 'identity_float32')
  const large = new Float32Array(MiB).fill(1)
  const before = resident()
  for (let i = 0; i < 150; i++) model.runSync(large)
  assert.ok(resident() - before < 300, `gained ${resident() - before} of 600 MiB`)
})

test(
  'an output that JavaScript has no memory for is an error, and the model goes on',
  needs('prlimit'),
  async () => {
    const result = await inProcess(async ({ assert, tenure, open, MiB }) => {
      const model = await open(null, 'onnx', 'identity_float32')
      globalThis.input = new Float32Array(32 * MiB)
      const running = model.run(globalThis.input)
      // Waits for the run, whose result cannot arrive before the loop turns.
      while (model.memory().tensors.now === 0);
      model.trim()
      const status = require('node:fs').readFileSync('/proc/self/status', 'latin1')
      const limit = 1024 * /VmData:\s*(\d+)/.exec(status)[1] + 64 * MiB
      require('node:child_process').execFileSync('prlimit', [`-p${process.pid}`, `-d${limit}`])
      await assert.rejects(running, { code: 'TN_NO_MEMORY', message: /JavaScript/ })
      assert.equal(tenure.memory().tensors.now, 0)
      assert.equal(model.runSync([[1]]).y.data[0], 1)
    })
    assert.deepEqual(result, { status: 0, stdout: '', stderr: '' })
  },
)

test('a worker that ends while its output is being copied lets go of it', async (t) => {
  const model = await open(t, 'onnx', 'identity_float32')
  const before = model.memory().tensors.now
  const worker = inWorker(async ({ tenure, turn, data, MiB }) => {
    globalThis.input = new Float32Array(8 * MiB)
    tenure
      .attach(data)
      .run(globalThis.input)
      .then(() => process.exit(1))
    while (process.memoryUsage().arrayBuffers < 64 * MiB) await turn()
    process.exit(7)
  }, model.token)
  assert.deepEqual(await once(worker, 'exit'), [7])
  assert.equal(model.memory().tensors.now, before)
})

for (const engine of ENGINES) {
  test(`${engine}: models dropped without dispose press on the collector`, SLOW, async () => {
    const before = resident()
    let most = 0
    await repeat(12, async () => {
      await open(null, engine, 'big')
      most = Math.max(most, resident() - before)
    })
    assert.ok(most < 8 * 64, `held ${most} MiB`)
    if (LONG || engine === 'onnx') {
      await repeat(LONG ? 10_000 : 2000, () => open(null, engine, 'add'))
      assert.ok(tenure.liveModels().length < 1500)
    }
    await until(async () => (await collect(), tenure.liveModels().length === 0))
  })
}
