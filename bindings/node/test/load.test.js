'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { pathToFileURL } = require('node:url')
const zlib = require('node:zlib')
const tenure = require('tenure')
const {
  DEV,
  ENGINES,
  ROOT,
  WINDOWS,
  compile,
  execute,
  firstCore,
  floats,
  inProcess,
  made,
  madeFor,
  needs,
  open,
  temporary,
  those,
} = require('./support')

const { liveModels, load } = tenure

function assertAnswers(model) {
  const outputs = model.runSync(floats(0, 1, 2))
  assert.deepEqual((outputs.y ?? outputs['y:0']).data, floats(1, 3, 5))
}

async function assertLoads(source, options) {
  const model = await load(source, options)
  assertAnswers(model)
  model.dispose()
}

for (const engine of ENGINES) {
  test(`${engine}: loads from a path, a file URL and a recipe`, async (t) => {
    const file = path.join(temporary(t), `größe 模型 100% #1${WINDOWS ? '' : '?'}`)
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

for (const engine of ENGINES) {
  const file = engine === 'tensorflow' ? made('frozen.pb') : madeFor(engine, 'batch')

  test(`${engine}: bytes may be at an odd address, and overwritten at once`, async (t) => {
    const content = fs.readFileSync(file)
    await assertLoads(new Uint8Array(content).buffer, { engine })
    const odd = Buffer.alloc(content.length + 1).subarray(1)
    content.copy(odd)
    const loading = load(odd, { engine })
    odd.fill(0)
    const model = await loading
    t.after(() => model.dispose())
    for (let loads = 0; loads < 2; loads++) {
      assertAnswers(model)
      model.suspend()
    }
  })

  test(`${engine}: says that a file is cut short`, async () => {
    const content = fs.readFileSync(file)
    await assert.rejects(load(content.subarray(0, content.length / 2), { engine }), {
      code: 'TN_BAD_MODEL',
      message: /truncated|cut short/,
    })
  })
}

test('says what a file is, when it is no model', async () => {
  const cases = [
    [new Uint8Array(0), /empty/],
    [Buffer.from('version https://git-lfs.github.com/spec/v1\n'), /LFS/],
    [Buffer.from('<!DOCTYPE html><html></html>'), /web page|HTML/],
    [zlib.gzipSync('model'), /gzip/],
    [Buffer.from('PK\x03\x04model.onnx'), /zip/],
    [Buffer.from('PK\x03\x04model.weights.h5'), /Keras/],
    [Buffer.from('\x89HDF\r\n\x1a\n', 'latin1'), /Keras/],
    [Buffer.from('PK\x03\x04archive/data.pkl'), /PyTorch/],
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
    [[file, { delegates: [1] }], /delegate's name.*1/],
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
  await assert.rejects(load(made('external/escape.onnx')), /outside.bin/)
})

test('a relative path means the working directory of the call', async (t) => {
  const home = process.cwd()
  t.after(() => process.chdir(home))
  process.chdir(made('.'))
  const loading = load('external/model.onnx')
  process.chdir('/')
  const model = await loading
  t.after(() => model.dispose())
  model.suspend()
  assert.equal(model.runSync(new Float32Array(256)).y.data[200], 200)
})

test('an engine that is too old is refused, with both versions', needs('cc'), async (t) => {
  const library = await compile(
    t,
    'libonnxruntime.so',
    `static void *api(unsigned version) { return 0; }
    static const char *version(void) { return "1.17.3"; }
    static void *base[] = {api, version};
    void *OrtGetApiBase(void) { return base; }`,
  )
  const { stderr } = await inProcess(
    ({ open, data }) => open(null, 'onnx', 'batch', { engineLibrary: data }),
    library,
  )
  assert.match(stderr, /1\.17\.3, and tenure needs 1\.18.*TN_NO_ENGINE/s)
})

test(
  "the app's own copy of an engine is left alone, and a second one for tenure is refused",
  needs('LD_PRELOAD'),
  async () => {
    const other = path.join(
      DEV,
      'older/onnxruntime-1.18.0/npm/onnxruntime-node/bin/napi-v3/linux/x64/libonnxruntime.so.1.18.0',
    )
    const result = await inProcess(
      async ({ assert, open, data }) => {
        const model = await open(null, 'onnx', 'batch')
        assert.notEqual(model.engineVersion, '1.18.0')
        assert.equal(model.runSync({ x: [0, 1, 2] }).y.data.join(), '1,3,5')
        await assert.rejects(open(null, 'onnx', 'batch', { engineLibrary: data }), {
          code: 'TN_NO_ENGINE',
          message: RegExp(`1.18.0.*already uses.*${model.engineVersion}`),
        })
      },
      other,
      [],
      { LD_PRELOAD: other },
    )
    assert.deepEqual(result, { status: 0, stdout: '', stderr: '' })
  },
)

for (const engine of those('onnx', 'tflite', 'litert')) {
  const name = engine === 'onnx' ? 'cuda' : 'gpu'
  test(`${engine}: a delegate that is absent is left out, unless it is required`, async (t) => {
    const model = await open(t, engine, 'batch', { delegates: [name] })
    assertAnswers(model)
    assert.ok(!model.delegates.includes(name))
    const delegates = [{ name, required: true }]
    await assert.rejects(open(t, engine, 'batch', { delegates }), RegExp(name))
  })
}

test(
  'a plug-in delegate that fails is left out, and deleted once, after its kernels',
  needs('cc'),
  async (t) => {
    const plugin = await compile(
      t,
      'plugin.so',
      `#include <stdio.h>
    #include "${ROOT}/tests/engines/tflite/plugin/plugin.c"
    __attribute__((destructor)) static void tell(void) { puts(journal.events); }`,
      `-I${DEV}/maven/tensorflow-lite/headers`,
    )
    const { status, stdout, stderr } = await inProcess(async ({ assert, open, data: name }) => {
      const using = (mode) => ({ delegates: [{ name, settings: { mode } }] })
      for (const mode of ['absent', 'refuse', 'bad_kernel']) {
        const model = await open(null, 'tflite', 'metadata', using(mode))
        assert.deepEqual(model.delegates, [])
        assert.equal(model.runSync({ x: [1, 2] }).y.data.join(), '2,3')
      }
      await assert.rejects(open(null, 'tflite', 'missing_op', using('')), /NoSuchOp/)
    }, plugin)
    assert.equal(status, 0, stderr)
    // The letters are explained in journal.h.
    assert.equal(stdout, 'CD' + 'CkfD' + 'CD' + '\n')
  },
)

test('delegates lists only those in use', async (t) => {
  const model = await open(t, 'tflite', 'add', { delegates: ['gpu', { name: 'xnnpack' }] })
  assert.deepEqual(model.delegates, ['xnnpack'])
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

    // One that waits for room holds up no other.
    const slow = await tenure.load(made('slow.onnx'), { threads: 1 })
    slow.trim()
    tenure.setBudget(2 ** 25)
    slow.run({ steps: 2e9 }).catch(() => {})
    await until(() => slow.memory().scratch.now)
    const waiting = tenure.load(made('big.onnx'), { signal: AbortSignal.timeout(100) })
    await assert.rejects(waiting, { name: 'AbortError' })
    ;(await tenure.load(made('add.onnx'))).dispose()
    slow.dispose({ cancel: true })
    await until(() => tenure.memory().total.now === 0)
  })
  assert.deepEqual(result, { status: 0, stdout: '', stderr: '' })
})

test('profiles a model', async (t) => {
  const settings = { 'onnx.profile': path.join(temporary(t), 'profile') }
  const model = await open(t, 'onnx', 'batch', { settings })
  model.runSync(floats(1, 2, 3))
  assert.match(fs.readFileSync(model.endProfiling(), 'utf8'), /model_run/)
})

test(
  'the default thread count follows the cores allowed, with no warning',
  needs('taskset'),
  async () => {
    const script = `(async () => {
    const { ENGINES, open } = require(${JSON.stringify(require.resolve('./support'))})
    require('tenure').on('log', ({ level, message }) => /warning|error/.test(level) && console.log(message))
    for (const engine of ENGINES) {
      const model = await open(null, engine, 'batch', { threads: undefined })
      await model.run({ x: [0, 1, 2] })
      console.log(model.threads)
    }
  })()`
    const args = ['-c', firstCore(), process.execPath, '-e', script]
    assert.deepEqual(await execute('taskset', args, { cwd: ROOT }), {
      status: 0,
      stdout: '1\n'.repeat(ENGINES.length),
      stderr: '',
    })
  },
)

test('import and require give the same things, at the version of the package', async () => {
  for (const name of ['tenure', 'tenure/fast-tflite']) {
    const imported = await import(name)
    for (const [key, value] of Object.entries(require(name)))
      assert.equal(imported[key], value, key)
  }
  assert.equal(tenure.version, require('tenure/package.json').version)
})
