'use strict'

// Ordinary models and inputs, which the engines' own packages take.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { pathToFileURL } = require('node:url')
const { loadTensorflowModel } = require('tenure/fast-tflite')
const { floats, made, open, those } = require('./support')

const first = (outputs) => [...Object.values(outputs)[0].data]

async function openFast(t, name) {
  const model = await loadTensorflowModel({ url: pathToFileURL(made(`${name}.tflite`)).href })
  t.after(() => model.dispose())
  return model
}

test('one element for a scalar', async (t) => {
  const model = await open(t, 'onnx', 'scalar')
  for (const x of [2, [2], floats(2), { data: floats(2), shape: [1] }]) {
    assert.deepEqual(first(model.runSync({ x })), [3])
  }
})

test('a weight is fed by name alone', async (t) => {
  const model = await open(t, 'onnx', 'override')
  assert.equal(model.signatures[0].weights[0].name, 'gain')
  assert.deepEqual(first(model.runSync({ x: [1, 2], gain: floats(10) })), [10, 20])
  assert.deepEqual(first(await model.run({ gain: [10], x: [1, 2] })), [10, 20])
  assert.deepEqual(first(model.runSync(floats(1, 2))), [2, 4])
  assert.throws(() => model.runSync([[1, 2], [10]]), /takes 1: "x"$/)
})

for (const engine of those('tflite', 'litert')) {
  test(`packed files on ${engine}`, async (t) => {
    const model = await open(t, engine, 'packed/deflated')
    assert.deepEqual(model.packedFiles[0], { name: 'labels.txt', bytes: 8 })
    assert.deepEqual(
      model.packedFiles.map(({ name }) => [...model.readPacked(name)]),
      [[...Buffer.from('cat\ndog\n')], [...Array(256).keys()], []],
    )
    assert.throws(() => model.readPacked('missing'), { code: 'TN_NOT_FOUND' })
    assert.throws(() => model.readPacked(), { code: 'TN_INVALID_ARGUMENT' })
  })

  test(`tflite.resize on ${engine}`, async (t) => {
    const settings = { 'tflite.resize': true }
    const cases = [
      ['add', { a: [[1, 2, 3]], b: { data: floats(1, 1, 1), shape: [1, 3] } }],
      ['metadata', { x: [1, 2, 3] }],
      ['metadata', { x: floats(1, 2, 3) }],
    ]
    for (const [name, feed] of cases) {
      await assert.rejects((await open(t, engine, name)).run(feed), /tflite\.resize/)
      assert.deepEqual(first((await open(t, engine, name, { settings })).runSync(feed)), [2, 3, 4])
    }
  })
}

test("a signature with no outputs gives the graph's", async (t) => {
  const model = await open(t, 'tflite', 'empty_signature')
  assert.deepEqual(first(model.runSync(floats(1, 1, 1))), [6])
})

test('tenure/fast-tflite has the same answers', async (t) => {
  const { outputs } = await openFast(t, 'detect')
  assert.deepEqual(
    outputs.map(({ shape }) => shape),
    [[1, 2, 4], [1, 2], [1, 2], [1]],
  )
  const [sum] = (await openFast(t, 'empty_signature')).runSync([floats(1, 1, 1).buffer])
  assert.deepEqual(new Float32Array(sum), floats(6))
  const labels = (await openFast(t, 'packed/stored')).readPacked('labels.txt')
  assert.equal(new TextDecoder().decode(labels), 'cat\ndog\n')
})
