'use strict'

// Makes the same calls on onnxruntime-node and on tenure/onnxruntime, and compares what happens.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { pathToFileURL } = require('node:url')
const { liveModels } = require('tenure')
const {
  SLACK,
  SLOW,
  WINDOWS,
  collect,
  floats,
  made,
  resident,
  temporary,
  turn,
  until,
} = require('../support')
const { CLIENTS } = require('./support')

process.argv[1] = path.join(CLIENTS, '../app.js') // where the packages are looked for
const ours = require('tenure/onnxruntime')
const theirs = require(`${CLIENTS}/onnxruntime-node`)
const { Tensor } = theirs
theirs.env.logLevel = 'fatal'

const BATCH = made('batch.onnx')
const x = new Tensor(floats(1, 2, 3), [1, 3])
const zeros = (...dims) => new Tensor(new Float32Array(dims.reduce((a, b) => a * b, 1)), dims)

/** The outcome of `use` on each package. An error counts by the standard class that it is of. */
async function outcomes(use, onTenure = true) {
  const all = []
  for (const ort of [theirs, ours]) {
    const sessions = []
    const create = async (...args) => {
      sessions.push(await ort.InferenceSession.create(...args))
      return sessions.at(-1)
    }
    all.push(
      await use(create).then(
        (value) => ({ value }),
        (error) => ({
          error,
          kind: [TypeError, RangeError, Error].find((it) => error instanceof it),
        }),
      ),
    )
    for (const session of sessions) {
      assert.ok(session instanceof ort.InferenceSession)
      assert.equal('model' in session, ort === ours && onTenure)
      await session.release().catch(() => {})
    }
  }
  return all
}

async function same(use, onTenure) {
  const [expected, actual] = await outcomes(use, onTenure)
  assert.ifError(expected.error)
  assert.ifError(actual.error)
  assert.deepEqual(actual.value, expected.value)
  return actual.value
}

async function bothFail(use, message) {
  const [expected, actual] = await outcomes(use)
  assert.ok(expected.kind, `onnxruntime-node took ${use}`)
  assert.equal(actual.kind, expected.kind, `${actual.error} for ${expected.error}`)
  if (message) assert.match(actual.error.message, message)
  else assert.equal(actual.error.message, expected.error.message)
}

const running =
  (name, ...args) =>
  async (create) =>
    (await create(made(`${name}.onnx`))).run(...args)

test('it exports what the package does, and the very same classes', async () => {
  const imported = await import('tenure/onnxruntime')
  assert.deepEqual(Object.keys(ours).sort(), Object.keys(theirs).sort())
  for (const name of Object.keys(theirs)) {
    assert.equal(imported[name], ours[name])
    if (name !== 'InferenceSession') assert.equal(ours[name], theirs[name])
  }
})

test('each form of create', async () => {
  const file = fs.readFileSync(BATCH)
  const { length } = file
  const within = (before, after, Kind = ArrayBuffer) => {
    const buffer = new Kind(before + length + after)
    new Uint8Array(buffer).fill(255).set(file, before)
    return buffer
  }
  const options = { intraOpNumThreads: 1 }
  const sources = [
    [BATCH],
    [path.relative('.', BATCH)],
    [file],
    [new Uint8Array(within(5, 9), 5, length)],
    [within(0, 0)],
    [within(5, 9), 5, length],
  ]
  for (const args of [...sources, ...sources.map((it) => [...it, options]), [within(5, 0), 5]]) {
    await same(async (create) => {
      const session = await create(...args)
      if (session.model && args.includes(options)) assert.equal(session.model.threads, 1)
      return session.run({ x })
    })
  }
  const shared = await ours.InferenceSession.create(within(0, 0, SharedArrayBuffer))
  assert.deepEqual((await shared.run({ x })).y.data, floats(3, 5, 7))
  await shared.release()

  const buffer = within(0, 0)
  const wrong = [[], [7], [BATCH, null], [BATCH, 1], [file, 1, 2], [buffer, -1], [buffer, length]]
  wrong.push([buffer, 0.5], [buffer, 0, 0], [buffer, 0, null], [buffer, 0, length, 'cpu'])
  for (const args of wrong) await bothFail((create) => create(...args))
  await bothFail((create) => create('absent.onnx'), /absent\.onnx/)
  await bothFail((create) => create(made('missing_op.onnx')), /NoSuchOp/)
  await bothFail((create) => create(file.subarray(0, 40)), /./)
  await bothFail((create) => create(made('batch.tflite')), /batch\.tflite/)
})

test('names and metadata, which outlast the release', async () => {
  const names = 'batch twelve any_rank scalar odd_names classifier optional sequence map override'
  for (const name of [...names.split(' '), 'decoder', 'identity_float16', 'identity_string']) {
    await same(async (create) => {
      const session = await create(made(`${name}.onnx`))
      await session.release()
      const { inputNames, outputNames, inputMetadata, outputMetadata } = session
      return { inputNames, outputNames, inputMetadata, outputMetadata }
    })
  }
})

test('every type of tensor, with and without elements', async () => {
  const samples = {
    float32: [-0, NaN, 1.5],
    float64: [Math.PI],
    float16: Uint16Array.of(0x3c00, 0x7bff),
    int8: [-128, 127],
    int16: [-32768],
    int32: [-(2 ** 31)],
    int64: [-(2n ** 63n)],
    uint8: [255],
    uint16: [65535],
    uint32: [2 ** 32 - 1],
    uint64: [2n ** 64n - 1n],
    bool: [true, false],
    string: ['', 'größe 😀', '\uFEFFa'],
  }
  for (const [type, data] of Object.entries(samples)) {
    for (const some of [data, data.slice(0, 0)]) {
      const { y } = await same(running(`identity_${type}`, { x: new Tensor(type, some) }))
      assert.ok(y instanceof Tensor)
    }
  }
  await same(running('scalar', { x: new Tensor(floats(2), []) }))
  await same(running('optional', { x: zeros(2) }))
  await same(running('odd_names', { 'in/put:0': zeros(2) }))
})

test('feeds', async () => {
  await same(running('batch', { x, spare: x, nonsense: 7 }))
  await same(running('override', { x: new Tensor(floats(1, 2)), gain: new Tensor(floats(9)) }))
  await same(running('batch', Object.create({ x })))
  await same(running('batch', { x: new Tensor(floats(9, 1, 2, 3, 9).subarray(1, 4), [1, 3]) }))
  const plain = { type: 'float32', location: 'cpu', dims: [1, 3] }
  await same(running('batch', { x: { ...plain, data: floats(1, 2, 3, 4) } }))
  const common = await import(pathToFileURL(`${CLIENTS}/onnxruntime-common/dist/esm/index.js`))
  await same(running('batch', { x: new common.Tensor(x.data, x.dims) }))

  for (const feeds of [undefined, x, [x], {}]) await bothFail(running('batch', feeds))
  for (const value of [null, x.data, [1, 2, 3], zeros(3), zeros(1, 4)]) {
    await bothFail(running('batch', { x: value }), /"x"/)
  }
  await bothFail(running('batch', { x: new Tensor(new Int32Array(3), [1, 3]) }), /"x".*int32/)
  await bothFail(running('batch', { x: { ...plain, data: floats(1) } }), /"x"/)
  const index = new Tensor(Int32Array.of(-100))
  await bothFail(running('fails', { index, x: zeros(4) }), /out of data bounds/)
})

test('fetches, and outputs that are given', async () => {
  const feeds = { x: zeros(1, 2) }
  for (const rest of [[], [['output_9', 'output_2']], [{ output_3: null }, { tag: 'mine' }]]) {
    await same(async (create) => Object.entries(await running('twelve', feeds, ...rest)(create)))
  }
  const [around] = await same(async (create) => {
    const around = new Float32Array(4)
    const fetches = { output_1: new Tensor(around.subarray(1, 3), [1, 2]), output_2: null }
    return [around, await running('twelve', feeds, fetches)(create)]
  })
  assert.deepEqual(around, floats(0, 101, 101, 0))
  await same(running('classifier', { x: zeros(1, 4) }, ['output_label']))

  for (const fetches of [[], ['z'], [1], null, x]) await bothFail(running('batch', { x }, fetches))
  for (const y of [zeros(2, 3), zeros(3), new Tensor(new Int32Array(3), [1, 3])]) {
    await bothFail(running('batch', { x }, { y }), /"y" is float32 \[1,3\]/)
  }
  await bothFail(running('classifier', { x: zeros(1, 4) }), /"output_probability" is not a tensor/)
})

test('options that are taken, and those that are ignored', async () => {
  const sessions = [
    { executionProviders: [] },
    { executionProviders: [{ name: 'cpu', useArena: false }] },
    { intraOpNumThreads: 0, interOpNumThreads: 0 },
    { executionMode: 'parallel', interOpNumThreads: 2, intraOpNumThreads: 2 },
    { enableCpuMemArena: false, enableMemPattern: true, enableProfiling: false },
    { logId: 'mine', logSeverityLevel: 4, logVerbosityLevel: 9 },
    { extra: { session: { disable_prepacking: '1' } }, externalData: [] },
    { freeDimensionOverrides: { batch: 2 }, preferredOutputLocation: 'cpu', unheardOf: 1 },
  ]
  for (const options of sessions) {
    await same(async (create) => (await create(BATCH, options)).run({ x }))
  }
  await same(running('batch', { x }, { logSeverityLevel: 4, terminate: true, extra: { a: 1 } }))
})

test('options that are refused', async () => {
  const wrong = {
    intraOpNumThreads: ['1', -1, 1.5],
    interOpNumThreads: [null],
    graphOptimizationLevel: ['none', 99],
    executionMode: ['both'],
    enableCpuMemArena: [0],
    enableMemPattern: ['yes'],
    enableProfiling: [1],
    optimizedModelFilePath: [true],
    logId: [1],
    logSeverityLevel: [5, 'error'],
    extra: ['a', { session: { a: 1 } }],
  }
  for (const [name, values] of Object.entries(wrong)) {
    for (const value of values) {
      await bothFail((create) => create(BATCH, { [name]: value }), RegExp(name))
    }
  }
  await bothFail(running('batch', { x }, { tag: 1 }), /tag/)
  await bothFail(running('batch', { x }, { logSeverityLevel: 9 }), /logSeverityLevel/)
})

test('optimization and configuration reach the engine', SLOW, async (t) => {
  const model = path.join(process.env.TENURE_DEV, 'models/ocr_cls.onnx')
  const levels = ['disabled', 'basic', 'extended', 'layout', 'all']
  const all = levels.map((graphOptimizationLevel) => ({ graphOptimizationLevel }))
  all.push({ extra: { session: { save_model_format: 'ORT' } } })
  const kinds = new Set()
  for (const options of all) {
    const saved = await same(async (create) => {
      const optimizedModelFilePath = path.join(temporary(t), 'optimized.onnx')
      await create(model, { ...options, optimizedModelFilePath })
      const file = fs.readFileSync(optimizedModelFilePath, 'latin1')
      return ['Constant', 'BatchNorm', 'FusedConv', 'ORTM']
        .map((it) => file.split(it).length)
        .join()
    })
    kinds.add(saved)
  }
  assert.ok(kinds.size >= 4)
})

test('profiling', async (t) => {
  const runs = await same(async (create) => {
    ;(await create(BATCH)).endProfiling()
    const folder = temporary(t)
    const session = await create(BATCH, { enableProfiling: true, profileFilePrefix: `${folder}/p` })
    session.startProfiling()
    await session.run({ x })
    session.endProfiling()
    session.endProfiling()
    const events = fs.readdirSync(folder).flatMap((file) => require(path.join(folder, file)))
    return events.filter(({ name }) => name === 'model_run').length
  })
  assert.equal(runs, 1)
})

test('external data, beside the file or for bytes', async (t) => {
  const folder = made('external')
  const bytes = fs.readFileSync(`${folder}/model.onnx`)
  const using =
    (...args) =>
    async (create) =>
      (await create(...args)).run({ x: zeros(256) })
  await same(using(`${folder}/model.onnx`))
  const session = { model_external_initializers_file_folder_path: folder }
  await same(using(bytes, { extra: { session } }))
  const externalData = [{ path: 'weights.bin', data: fs.readFileSync(`${folder}/weights.bin`) }]
  await same(using(bytes, { externalData }), false)

  const before = process.cwd()
  t.after(() => process.chdir(before))
  process.chdir(folder)
  await same(using(bytes))
})

test('a session for a GPU goes to the real package, wherever the GPU stands in the list', async () => {
  // That package says that its CUDA libraries are missing, or that Wine has no graphics adapter.
  const [first, second] = WINDOWS ? ['dml', 'dml'] : ['cuda', 'tensorrt']
  for (const executionProviders of [[first], [{ name: first }, 'cpu'], ['cpu', second]]) {
    await bothFail((create) => create(BATCH, { executionProviders }), WINDOWS && /dml_provider/)
  }
  await bothFail((create) => create(BATCH, { executionProviders: ['unheard-of'] }))
})

test('calls that nobody waits for take effect in order, on the inputs that they were given', async () => {
  const ended = await same(async (create) => {
    const session = await create(made('slow.onnx'), { intraOpNumThreads: 1 })
    const steps = new Tensor(new Int32Array(1))
    const [ended, runs] = [[], []]
    for (const count of [200, 1, 3, 2]) {
      steps.data[0] = count
      runs.push(session.run({ steps }).then(({ y }) => ended.push(y.data[0])))
      await turn()
    }
    await session.release()
    await Promise.all(runs)
    return ended
  })
  assert.deepEqual(ended, [200, 1, 3, 2])
})

test('a run leaves the event loop free, and fails after the release', async () => {
  const session = await ours.InferenceSession.create(made('slow.onnx'))
  const endless = session.run({ steps: new Tensor(Int32Array.of(2 ** 30)) })
  for (let i = 0; i < 10; i++) await turn()
  session.model.dispose({ cancel: true })
  await assert.rejects(endless)

  await bothFail(async (create) => {
    const session = await create(BATCH)
    await session.release()
    return session.run({ x })
  }, /disposed/)
})

test('the memory is back when release resolves, and a dropped session is freed', async () => {
  const bytes = fs.readFileSync(made('big.onnx')) // so that its weights are private memory
  const open = async () => {
    const session = await ours.InferenceSession.create(bytes)
    await session.run({ x: zeros(1, 512) })
    return session
  }
  await collect()
  const before = resident()
  const session = await open()
  const held = resident() - before
  await session.release()
  const left = resident() - before
  assert.ok(held > 60 - SLACK && left < 4 + SLACK, `${held} MiB were held, and ${left} are left`)

  await open()
  await until(async () => (await collect(), liveModels().length === 0))
})
