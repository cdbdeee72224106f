'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { pathToFileURL } = require('node:url')
const zlib = require('node:zlib')
const tenure = require('tenure')
const {
  ENGINES,
  ROOT,
  execute,
  floats,
  inProcess,
  made,
  madeFor,
  open,
  temporary,
} = require('./support')

const { liveModels, load } = tenure

async function assertLoads(source, options) {
  const model = await load(source, options)
  assert.deepEqual(model.runSync(floats(0, 1, 2)).y.data, floats(1, 3, 5))
  model.dispose()
}

for (const engine of ENGINES) {
  test(`${engine}: loads from a path, a file URL and a recipe`, async (t) => {
    const file = path.join(temporary(t), 'größe 100% #1?')
    fs.cpSync(madeFor(engine, 'batch'), file, { recursive: true })
    for (const source of [file, pathToFileURL(file), pathToFileURL(file).href]) {
      await assertLoads(source, { engine })
    }
    await assertLoads({ recipe: (await open(t, engine, 'batch')).recipe() })
  })

  test(`${engine}: describes the model`, async (t) => {
    const model = await open(t, engine, 'metadata', { name: 'mine' })
    const { name, path: file, threads, stateful, isolated, metadata, inputs } = model
    assert.deepEqual(
      [name, file, threads, stateful, isolated],
      ['mine', fs.realpathSync(madeFor(engine, 'metadata')), 1, false, false],
    )
    assert.equal(model.engine, engine)
    assert.equal(model.engineVersion, tenure.startEngine(engine).version)
    assert.deepEqual([inputs[0].name, inputs[0].dtype, inputs[0].shape], ['x', 'float32', [2]])
    assert.equal(metadata.custom.labels, 'cat,dog')
    if (engine === 'onnx') assert.equal(metadata.graphName, 'plus_one')
    if (engine === 'tflite') assert.deepEqual(metadata.custom.blob, Uint8Array.of(0, 1, 255))
    assert.deepEqual(
      liveModels().map((live) => [live.name, live.token]),
      [['mine', model.token]],
    )
  })

  test(`${engine}: names an operator that it lacks`, async (t) => {
    await assert.rejects(
      async () => (await open(t, engine, 'missing_op')).run([[1, 2]]),
      /NoSuchOp/,
    )
  })
}

for (const engine of ['onnx', 'tflite', 'litert']) {
  test(`${engine}: bytes may be at an odd address, and overwritten at once`, async () => {
    const content = fs.readFileSync(madeFor(engine, 'batch'))
    await assertLoads(new Uint8Array(content).buffer, { engine })
    const odd = Buffer.alloc(content.length + 1).subarray(1)
    content.copy(odd)
    const loading = assertLoads(odd, { engine })
    odd.fill(0)
    await loading
  })
}

test('says what a file is, when it is no model', async () => {
  const cases = [
    [new Uint8Array(0), /empty/],
    [Buffer.from('version https://git-lfs.github.com/spec/v1\n'), /LFS/],
    [Buffer.from('<!DOCTYPE html><html></html>'), /web page|HTML/],
    [zlib.gzipSync('model'), /gzip/],
    [fs.readFileSync(made('batch.tflite')).subarray(0, 200), /./],
  ]
  for (const [bytes, message] of cases)
    await assert.rejects(load(bytes), { code: 'TN_BAD_MODEL', message })
  await assert.rejects(load('no such.onnx'), { code: 'TN_NOT_FOUND', message: /no such.onnx/ })
})

test('refuses what is no source or no option', async () => {
  const file = made('add.onnx')
  const cases = [
    [[42], /path, a file URL or bytes, not 42/],
    [['https://example.com/a.onnx'], /Fetch it first/],
    [[`${file}\0.txt`], /NUL/],
    [[file, { thread: 1 }], /no option "thread"/],
    [[file, { threads: -1 }], /threads.*-1/],
    [[file, { order: 'file' }], /"name" or "graph"/],
    [[file, { delegates: 'xnnpack' }], /array/],
    [[file, { delegates: [{}] }], /name/],
    [[file, { settings: { 'onnx.nonsense': 1 } }], /onnx.nonsense/],
    [[file, { signal: true }], /AbortSignal/],
  ]
  for (const [args, message] of cases) {
    await assert.rejects(load(...args), { code: 'TN_INVALID_ARGUMENT', message })
  }
})

test('external data is found by path, and from bytes by folder', async () => {
  const file = made('external/model.onnx')
  for (const args of [
    [path.relative('.', file), { map: true }],
    [fs.readFileSync(file), { folder: made('external') }],
  ]) {
    const model = await load(...args)
    assert.equal(model.runSync(new Float32Array(256)).y.data[200], 200)
    model.dispose()
  }
  await assert.rejects(load(fs.readFileSync(file)), /weights.bin/)
})

test('delegates lists only those in use', async (t) => {
  const model = await open(t, 'tflite', 'add', { delegates: ['gpu', { name: 'xnnpack' }] })
  assert.deepEqual(model.delegates, ['xnnpack'])
  await assert.rejects(
    open(t, 'tflite', 'add', { delegates: [{ name: 'gpu', required: true }] }),
    /gpu/,
  )
  const settings = { nonsense: true }
  await assert.rejects(
    open(t, 'tflite', 'add', { delegates: [{ name: 'xnnpack', required: true, settings }] }),
    /nonsense/,
  )
})

test('an aborted load rejects, and its model is disposed', async () => {
  const result = await inProcess(async ({ assert, tenure, made, until }) => {
    const controller = new AbortController()
    const { signal } = controller
    const loading = tenure.load(made('big.onnx'), { signal })
    controller.abort()
    await assert.rejects(loading, { name: 'AbortError', code: 'TN_CANCELLED' })
    await assert.rejects(tenure.load(made('big.onnx'), { signal }), { name: 'AbortError' })
    const total = () => tenure.memory().total
    await until(() => total().peak > 2 ** 25 && total().now === 0)
  })
  assert.deepEqual(result, { status: 0, stdout: '', stderr: '' })
})

test('profiles a model', async (t) => {
  const settings = { 'onnx.profile': path.join(temporary(t), 'profile') }
  const model = await open(t, 'onnx', 'batch', { settings })
  model.runSync(floats(1, 2, 3))
  assert.match(fs.readFileSync(model.endProfiling(), 'utf8'), /model_run/)
})

test('the default thread count follows the cores allowed', async () => {
  const script = `require('tenure').load(process.argv[1]).then((model) => console.log(model.threads))`
  const core = /Cpus_allowed_list:\s*(\d+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1]
  const result = await execute(
    'taskset',
    ['-c', core, process.execPath, '-e', script, made('add.onnx')],
    { cwd: ROOT },
  )
  assert.deepEqual(result, { status: 0, stdout: '1\n', stderr: '' })
})

test('import and require give the same things, at the version of the package', async () => {
  for (const name of ['tenure', 'tenure/fast-tflite']) {
    const imported = await import(name)
    for (const [key, value] of Object.entries(require(name)))
      assert.equal(imported[key], value, key)
  }
  assert.equal(tenure.version, require('tenure/package.json').version)
})
