'use strict'

const assert = require('node:assert/strict')
const { once } = require('node:events')
const fs = require('node:fs')
const http = require('node:http')
const { afterEach, test } = require('node:test')
const { pathToFileURL } = require('node:url')
const { Activity, StrictMode, act, createElement } = require('react')
const { create } = require('react-test-renderer')
const { liveModels, load, memory } = require('tenure')
const {
  attachTensorflowModel,
  loadTensorflowModel,
  setSourceResolver,
  useTensorflowModel,
} = require('tenure/fast-tflite')
const {
  assertClose,
  floats,
  made,
  needs,
  real,
  reference,
  sleep,
  those,
  until,
} = require('./support')

globalThis.IS_REACT_ACT_ENVIRONMENT = true
globalThis.IS_REACT_NATIVE_TEST_ENVIRONMENT = true

const DISPOSED = { code: 'TN_DISPOSED', message: 'TFLite: Model was disposed!' }
const source = (name) => ({ url: pathToFileURL(made(`${name}.tflite`)).href })
const read = (buffers) => buffers.map((buffer) => [...new Float32Array(buffer)])

afterEach(() => {
  setSourceResolver(null)
  assert.deepEqual(liveModels(), [])
})

for (const engine of those('tflite', 'litert')) {
  test(`${engine}: runs a real model on ArrayBuffers, and dispose is final`, async () => {
    const { inputs, outputs } = reference('face_detection_short_range')
    const model = await loadTensorflowModel(
      { url: real('face_detection_short_range.tflite') },
      [],
      { engine },
    )
    assert.deepEqual(model.inputs, [
      { name: 'input', dataType: 'float32', shape: [1, 128, 128, 3] },
    ])
    assert.deepEqual(
      model.outputs.map(({ name }) => name),
      Object.keys(outputs),
    )
    const input = [inputs.input.data.buffer]
    for (const result of [model.runSync(input), await model.run(input)]) {
      Object.values(outputs).forEach(({ data }, i) =>
        assertClose(new Float32Array(result[i]), data),
      )
    }

    model.dispose()
    model.dispose()
    assert.throws(() => model.runSync(input), DISPOSED)
    assert.throws(() => model.inputs, DISPOSED)
    assert.throws(() => model.outputs, DISPOSED)
    assert.throws(() => model.trim(), { code: 'TN_DISPOSED' })
    await assert.rejects(model.run(input), DISPOSED)
  })
}

test("outputs are in the graph's order, and can be had by name", async () => {
  const model = await loadTensorflowModel(source('twelve'), [])
  const raw = await load(made('twelve.tflite'), { order: 'graph' })
  const order = raw.outputs.map(({ name }) => 100 + Number(name.slice(7)))
  assert.notDeepEqual(order, order.toSorted())
  const result = model.runSync([floats(0, 0).buffer])
  assert.deepEqual(
    read(result).map(([first]) => first),
    order,
  )
  const named = model.byName(result)
  assert.equal(Object.keys(named).length, 12)
  assert.deepEqual(read([named.output_10]), [[110, 110]])
  assert.equal(named[model.outputs[3].name], result[3])
  raw.dispose()
  model[Symbol.dispose]()
})

test('a wrong size or count is an error, and a free dimension follows the input', async () => {
  const model = await loadTensorflowModel(source('batch'), [])
  assert.deepEqual(model.inputs[0].shape, [1, 3])
  for (const input of [
    [new ArrayBuffer(11)],
    [new ArrayBuffer(13)],
    [new Int32Array(3)],
    [],
    new ArrayBuffer(12),
  ]) {
    assert.throws(() => model.runSync(input), { code: 'TN_INVALID_ARGUMENT', message: /^TFLite: / })
  }
  assert.deepEqual(read(model.runSync([floats(0, 1, 2, 3, 4, 5)])), [[1, 3, 5, 7, 9, 11]])
  await model[Symbol.asyncDispose]()
})

test("a run fills the caller's buffers, and leaves out those that are null", async () => {
  const model = await loadTensorflowModel(source('unsigned'), [], { threads: 2 })
  assert.deepEqual([model.threads, model.name, model.equals(model)], [2, 'TfliteModel', true])
  const outputs = [new ArrayBuffer(8), floats(0, 0)]
  assert.equal(model.runSync([floats(1, 2)], { outputs }), outputs)
  assert.deepEqual(read(outputs), [
    [3, 4],
    [2, 3],
  ])
  await model.run([floats(5, 6)], { outputs: [null, outputs[1]] })
  assert.deepEqual(read(outputs), [
    [3, 4],
    [6, 7],
  ])
  for (const wrong of [[null], [null, floats(0)]]) {
    assert.throws(() => model.runSync([floats(1, 2)], { outputs: wrong }), {
      code: 'TN_INVALID_ARGUMENT',
    })
  }
  model.dispose()
})

test('a run may name its signature', async () => {
  const model = await loadTensorflowModel(source('signatures'))
  assert.deepEqual(model.signatures.map(({ key }) => key).sort(), [
    'double',
    'serving_default',
    'square',
  ])
  assert.deepEqual(read(model.runSync([floats(3, 4)])), [[4, 5]])
  const { y } = model.byName(model.runSync([floats(3, 4)], { signature: 'square' }), 'square')
  assert.deepEqual(read([y]), [[9, 16]])
  assert.throws(() => model.runSync([floats(3, 4)], { signature: 'cube' }), /TFLite: .*square/)
  model.dispose()
})

test('an argument of the wrong kind is an error with a code', async () => {
  const refused = { code: 'TN_INVALID_ARGUMENT' }
  for (const args of [['metal'], [[null]], [[], null], [[], { order: 'name' }]]) {
    await assert.rejects(loadTensorflowModel(source('add'), ...args), refused)
  }
  assert.throws(() => setSourceResolver('assets'), refused)
})

test('delegates lists only those registered, also through a token', async () => {
  const model = await loadTensorflowModel(source('add'), [
    'core-ml',
    'metal',
    'android-gpu',
    'nnapi',
    'xnnpack',
  ])
  const attached = attachTensorflowModel(model.token)
  assert.deepEqual([model.delegates, attached.delegates], [['xnnpack'], ['xnnpack']])
  attached.dispose()
  assert.throws(() => model.inputs, DISPOSED)
})

test(
  'sources come through the resolver, or over HTTP',
  needs('fetch, which cannot connect under Wine'),
  async (t) => {
    const bytes = fs.readFileSync(made('batch.tflite'))
    const server = http.createServer(({ url }, response) =>
      response.writeHead(url === '/1' ? 200 : 404).end(bytes),
    )
    await once(server.listen(0, '127.0.0.1'), 'listening')
    t.after(() => server.close().closeAllConnections())
    const origin = `http://127.0.0.1:${server.address().port}`

    await assert.rejects(loadTensorflowModel(1, []), /setSourceResolver/)
    await assert.rejects(loadTensorflowModel('a.tflite', []), /^TenureError: TFLite: A source/)
    await assert.rejects(loadTensorflowModel({ url: `${origin}/2` }, []), {
      code: 'TN_NOT_FOUND',
      message: /404/,
    })
    setSourceResolver(async (asset) => ({ 1: `${origin}/1`, 2: bytes })[asset])
    for (const each of [1, 2, { url: `${origin}/1` }]) {
      const model = await loadTensorflowModel(each, [])
      assert.deepEqual(read(model.runSync([floats(0, 1, 2)])), [[1, 3, 5]])
      model.dispose()
    }
  },
)

for (const strict of [false, true]) {
  /** Renders the hook, and fails if any render is handed a dead model or another source's. */
  const mount = async (name) => {
    const view = {}
    const Probe = ({ name }) => {
      view.plugin = useTensorflowModel(source(name), [], { threads: 1, name })
      const { model } = view.plugin
      if (model) assert.equal(liveModels().find(({ token }) => token === model.token)?.name, name)
      return null
    }
    const tree = (name, mode = 'visible') => {
      const probe = createElement(Activity, { mode }, createElement(Probe, { name }))
      return strict ? createElement(StrictMode, null, probe) : probe
    }
    let root
    await act(() => (root = create(tree(name), { unstable_isConcurrent: true })))
    view.show = (...args) => act(() => root.update(tree(...args)))
    view.unmount = () => act(() => root.unmount())
    view.settle = async () => {
      await until(async () => (await act(() => sleep(2)), view.plugin.state !== 'loading'))
      return view.plugin.model
    }
    return view
  }
  const label = strict ? 'the hook under StrictMode' : 'the hook'
  const only = (count) => until(() => liveModels().length === count)

  test(`${label} disposes on a change of source and on unmount`, async () => {
    const view = await mount('add')
    const first = await view.settle()
    await view.show('add')
    assert.equal(view.plugin.model, first)
    await view.show('batch')
    assert.equal(first.disposed, true)
    await view.show('add')
    const second = await view.settle()
    await only(1)
    await view.show('add', 'hidden')
    assert.equal(second.disposed, true)
    await view.show('add')
    const third = await view.settle()
    await view.unmount()
    assert.equal(third.disposed, true)
    await only(0)
  })

  test(`${label} disposes a model that was still loading`, async () => {
    const view = await mount('big')
    await view.show('batch')
    await view.settle()
    await view.show('big')
    await until(() => memory().total.now > 2 ** 25)
    await view.unmount()
    await until(() => memory().total.now === 0)
    await only(0)
  })

  test(`${label} reports a failed load`, async () => {
    const view = await mount('absent')
    await view.settle()
    assert.deepEqual([view.plugin.state, view.plugin.error.code], ['error', 'TN_NOT_FOUND'])
    await view.unmount()
  })
}
