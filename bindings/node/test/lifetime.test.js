'use strict'

const assert = require('node:assert/strict')
const { once } = require('node:events')
const { test } = require('node:test')
const tenure = require('tenure')
const {
  BRIEF,
  ENGINES,
  LONG,
  ROOT,
  SLACK,
  SLOW,
  collect,
  execute,
  floats,
  inProcess,
  inWorker,
  madeFor,
  open,
  resident,
  sleep,
  turn,
  until,
} = require('./support')

const DISPOSED = { name: 'TenureError', code: 'TN_DISPOSED', message: 'Model was disposed!' }
const x = floats(0, 1, 2)
const y = floats(1, 3, 5)

async function assertDisposed(model) {
  assert.equal(model.disposed, true)
  for (const name of ['inputs', 'outputs', 'signatures', 'metadata', 'delegates', 'engine']) {
    assert.throws(() => model[name], DISPOSED)
  }
  for (const name of ['trim', 'suspend', 'resume', 'reset', 'memory', 'recipe']) {
    assert.throws(() => model[name](), DISPOSED)
  }
  assert.throws(() => model.runSync(x), DISPOSED)
  assert.throws(() => tenure.attach(model.token), DISPOSED)
  await assert.rejects(model.run(x), DISPOSED)
  await assert.rejects(model.trimAsync(), DISPOSED)
  model.dispose()
  await model.disposeAsync()
}

for (const engine of ENGINES) {
  test(`${engine}: every way to dispose leaves errors, and outputs that still read`, async () => {
    for (const way of ['dispose', 'disposeAsync', Symbol.dispose, Symbol.asyncDispose]) {
      const model = await open(null, engine, 'batch')
      const view = model.runSync(x).y.data.subarray(1)
      assert.equal(model.disposed, false)
      const disposing = model[way]()
      await assertDisposed(model)
      await disposing
      await collect()
      assert.deepEqual(view, y.subarray(1))
    }
  })

  test(`${engine}: runs that are queued at dispose fail, and the rest are right`, async () => {
    const model = await open(null, engine, 'slow')
    const runs = Array.from({ length: 200 }, () => model.run({ steps: 20 }))
    model.dispose()
    const results = await Promise.allSettled(runs)
    assert.equal(results.at(-1).status, 'rejected')
    for (const { value, reason } of results) {
      assert.equal(value ? value.y.data[0] : reason.code, value ? 20 : 'TN_DISPOSED')
    }
  })

  test(`${engine}: dispose waits for a worker's run, whose next call throws`, async () => {
    const model = await open(null, engine, 'slow')
    const worker = inWorker(({ tenure, data, parentPort }) => {
      const shared = tenure.attach(data)
      const answers = []
      try {
        for (;;) {
          answers.push(shared.runSync({ steps: 40 }).y.data[0])
          if (answers.length === 1) parentPort.postMessage('running')
        }
      } catch (error) {
        parentPort.postMessage({ answers: [...new Set(answers)], code: error.code })
      }
    }, model.token)
    await once(worker, 'message')
    await sleep(5)
    model.dispose()
    const { weights, scratch } = tenure.memory()
    assert.equal(weights.now + scratch.now, 0)
    assert.deepEqual(await once(worker, 'message'), [{ answers: [40], code: 'TN_DISPOSED' }])
  })

  test(`${engine}: a terminated worker's models are freed, and a shared one goes on`, async (t) => {
    const shared = await open(t, engine, 'slow')
    const workers = ['run', 'runSync'].map((method) =>
      inWorker(
        async ({ tenure, open, data, parentPort }) => {
          tenure.on('suspended', () => {})
          const models = [tenure.attach(data.token), await open(null, data.engine, 'slow')]
          open(null, data.engine, 'batch')
          parentPort.postMessage('running')
          for (;;) await Promise.all(models.map((model) => model[data.method]({ steps: 30 })))
        },
        { engine, method, token: shared.token },
      ),
    )
    await Promise.all(
      workers.map((worker) => once(worker, 'message').then(() => worker.terminate())),
    )
    await until(() => tenure.liveModels().length === 1)
    shared.suspend()
    assert.deepEqual(shared.runSync({ steps: 1 }).y.data, floats(1))
  })

  test(`${engine}: the process exits with its own status, whatever is in flight`, async () => {
    const endings = { exit: 3, natural: 4 }
    const results = Object.keys(endings).map((ending) =>
      inProcess(
        async ({ open, inWorker, sleep, data }) => {
          const model = await open(null, data.engine, 'slow')
          inWorker(({ tenure, data }) => {
            const shared = tenure.attach(data)
            for (;;) shared.runSync({ steps: 5 })
          }, model.token).unref()
          await model.run({ steps: 50 })
          process.exitCode = 4
          if (data.ending === 'natural') return
          model.run({ steps: 100 })
          open(null, data.engine, 'slow')
          await sleep(5)
          process.exit(3)
        },
        { engine, ending },
      ),
    )
    for (const [i, { status, stderr }] of (await Promise.all(results)).entries()) {
      assert.equal(status, Object.values(endings)[i], stderr)
      assert.doesNotMatch(stderr, /error|terminate|fatal/i)
    }
  })
}

for (const engine of ENGINES) {
  test(`${engine}: a model that four workers are running is replaced again and again`, async (t) => {
    const workers = [1, 2, 3, 4].map((n) =>
      inWorker(async ({ tenure, assert, turn, parentPort, data: n }) => {
        parentPort.on('message', async ({ token, name }) => {
          const inputs = { x: Array(name === 'big' ? 512 : 3).fill(n) }
          try {
            const shared = tenure.attach(token)
            for (let answers = 0; ; answers++) {
              const { y } = n % 2 ? shared.runSync(inputs) : await shared.run(inputs)
              assert.equal(y.data[0], name === 'big' ? n : 2 * n + 1)
              if (answers === 0) parentPort.postMessage('ran')
              await turn()
            }
          } catch (error) {
            assert.equal(error.code, 'TN_DISPOSED', error.message)
          }
        })
      }, n),
    )
    t.after(() => Promise.all(workers.map((worker) => worker.terminate())))
    const replace = async (name, times) => {
      for (let i = 0; i < times; i++) {
        const model = await open(null, engine, name)
        for (const worker of workers) worker.postMessage({ token: model.token, name })
        await Promise.all(workers.map((worker) => once(worker, 'message')))
        await (i % 2 ? model.dispose() : model.disposeAsync())
      }
    }
    await replace('batch', LONG ? 1000 : BRIEF ? 10 : 30)
    if (BRIEF) return
    // One of these stands out from the five heaps of JavaScript.
    const before = resident()
    await replace('big', LONG ? 30 : 2)
    assert.ok(resident() - before < 32 + SLACK, `gained ${resident() - before} MiB`)
  })

  test(`${engine}: the event loop turns while a large model loads`, SLOW, async () => {
    const before = resident()
    let model
    let turnsInMidLoad = 0
    open(null, engine, 'big').then((loaded) => (model = loaded))
    for (; !model; await turn()) {
      if (resident() - before > 8 && tenure.liveModels().length === 0) turnsInMidLoad++
    }
    assert.ok(turnsInMidLoad > 0)
    await model.disposeAsync()
  })
}

test('a child process starts and ends while every engine is running', async (t) => {
  const models = await Promise.all(ENGINES.map((engine) => open(t, engine, 'slow', { threads: 2 })))
  const runs = Promise.all(models.map((model) => model.run({ steps: 100 })))
  const child = inProcess(async ({ open }) => {
    console.log((await open(null, 'onnx', 'batch')).runSync({ x: [0, 1, 2] }).y.data.join())
  })
  assert.deepEqual(await child, { status: 0, stdout: '1,3,5\n', stderr: '' })
  for (const outputs of await runs) assert.deepEqual(outputs.y.data, floats(100))
})

test('a job completes after the only runtime that loaded the addon has gone', async () => {
  const script = `
    const worker = new (require('node:worker_threads').Worker)(\`
      require('tenure').load(require('node:worker_threads').workerData).then((model) => {
        model.run({ steps: 100 })
        process.exit()
      })\`, { eval: true, workerData: ${JSON.stringify(madeFor('onnx', 'slow'))} })
    worker.on('exit', () => setTimeout(() => {}, 1000))`
  assert.deepEqual(await execute(process.execPath, ['-e', script], { cwd: ROOT }), {
    status: 0,
    stdout: '',
    stderr: '',
  })
})

for (const engine of ENGINES) {
  test(`${engine}: the process exits in mid-run, though only a worker has loaded the addon`, async () => {
    const script = `
      new (require('node:worker_threads').Worker)(\`
        const { parentPort, workerData } = require('node:worker_threads')
        require('tenure').load(workerData, { engine: '${engine}', threads: 2 }).then(async (model) => {
          await model.run({ steps: 1 })
          for (let i = 0; i < 20; i++) model.run({ steps: 100 })
          parentPort.postMessage('running')
        })\`, { eval: true, workerData: ${JSON.stringify(madeFor(engine, 'slow'))} })
        .on('message', () => process.exit(3))`
    const { status, stderr } = await execute(process.execPath, ['-e', script], { cwd: ROOT })
    assert.equal(status, 3, stderr)
  })
}

test('a model lives while any runtime or run holds it', async () => {
  const holders = [await open(null, 'onnx', 'slow')]
  holders.push(tenure.attach(holders[0].token))
  holders.shift()
  await collect()
  const running = holders.pop().run({ steps: 50 })
  await collect()
  assert.deepEqual((await running).y.data, floats(50))
  await until(async () => (await collect(), tenure.liveModels().length === 0))
})

test('a token that is made up, or from another process, is an error', async (t) => {
  const model = await open(t, 'onnx', 'batch')
  assert.throws(() => tenure.attach(model), { code: 'TN_INVALID_ARGUMENT' })
  assert.throws(() => tenure.attach(model.token.replace(/\w+$/, 'abcdef')), DISPOSED)
  const { stderr } = await inProcess(({ tenure, data }) => tenure.attach(data), model.token)
  assert.match(stderr, /from another process/)
})

test('dispose can cancel', async () => {
  const model = await open(null, 'onnx', 'slow')
  const running = model.run({ steps: 1e7 })
  await sleep(20)
  await Promise.all([
    assert.rejects(running, { code: /TN_DISPOSED|TN_CANCELLED/ }),
    model.disposeAsync({ cancel: true }),
  ])
})

test("jobs leave the event loop and Node's pool free", async () => {
  const result = await inProcess(async ({ assert, open, sleep }) => {
    const model = await open(null, 'onnx', 'slow')
    const controller = new AbortController()
    const runs = Array.from({ length: 8 }, () =>
      model.run({ steps: 1e7 }, { signal: controller.signal }),
    )
    const settled = Promise.allSettled(runs)
    await sleep(100)
    let disposed = false
    const disposing = model.disposeAsync().then(() => (disposed = true))
    await require('node:fs/promises').stat('.')
    ;(await open(null, 'onnx', 'batch')).dispose()
    assert.equal(disposed, false)
    controller.abort()
    await Promise.all([settled, disposing])
  })
  assert.deepEqual(result, { status: 0, stdout: '', stderr: '' })
})

test('the answers hold while the collector runs and compacts all the time', SLOW, async () => {
  const result = await inProcess(
    async ({ assert, open, floats, ENGINES }) => {
      const openAll = (name) => Promise.all(ENGINES.map((engine) => open(null, engine, name)))
      const [batches, echoes] = [await openAll('batch'), await openAll('identity_string')]
      const classifier = await open(null, 'onnx', 'classifier')
      require('node:v8').setFlagsFromString('--stress-compaction')
      for (let i = 0; i < 100; i++) {
        const method = i % 2 ? 'run' : 'runSync'
        const [batch, echo] = [batches, echoes].map((models) => models[(i >> 1) % ENGINES.length])
        assert.deepEqual((await batch[method](floats(i, 0, 1))).y.data, floats(2 * i + 1, 1, 3))
        assert.deepEqual((await echo[method]({ x: [`${i}`] })).y.data, [`${i}`])
        assert.ok(
          (await classifier[method](floats(5.1, 3.5, 1.4, 0.2))).output_probability[0].get(0n) >
            0.9,
        )
      }
    },
    null,
    ['--gc-interval=50'],
  )
  assert.deepEqual(result, { status: 0, stdout: '', stderr: '' })
})

test('a second copy of the JavaScript, as test runners make, works beside the first', async (t) => {
  const first = await open(t, 'onnx', 'batch')
  for (const file of Object.keys(require.cache))
    if (/node[\\/]lib[\\/]/.test(file)) delete require.cache[file]
  const second = require('tenure').attach(first.token)
  for (const outputs of await Promise.all([first.run(x), second.run(x)]))
    assert.deepEqual(outputs.y.data, y)
})
