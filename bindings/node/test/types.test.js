'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const vm = require('node:vm')
const { convert } = require('tenure')
const { ENGINES, floats, open, those } = require('./support')

const SAMPLES = {
  float32: floats(-0, NaN, Infinity, 1.5),
  float64: Float64Array.of(Number.MIN_VALUE, Math.PI),
  float16: Uint16Array.of(0x3c00, 0x7bff),
  bfloat16: Uint16Array.of(0x3f80, 0x7f7f),
  int8: Int8Array.of(-128, 127),
  int16: Int16Array.of(-32768, 32767),
  int32: Int32Array.of(-(2 ** 31), 2 ** 31 - 1),
  int64: BigInt64Array.of(2n ** 53n + 1n, -(2n ** 63n)),
  uint8: Uint8Array.of(0, 255),
  uint16: Uint16Array.of(0, 65535),
  uint32: Uint32Array.of(0, 2 ** 32 - 1),
  uint64: BigUint64Array.of(0n, 2n ** 64n - 1n),
  bool: Uint8Array.of(1, 0),
  complex64: floats(1, -1, 2, -2),
  complex128: Float64Array.of(1, -1, 2, -2),
  string: ['', 'größe 😀', 'a\0b', '\uFEFF\uFFFD', Uint8Array.of(0xff, 0xd8, 0)],
}
const LACKS = { onnx: /complex/, litert: /complex128/ }

for (const engine of ENGINES) {
  test(`${engine}: every dtype makes the round trip, with and without elements`, async (t) => {
    for (const [dtype, data] of Object.entries(SAMPLES)) {
      if (LACKS[engine]?.test(dtype)) continue
      const model = await open(t, engine, `identity_${dtype}`)
      const expected = { data, dtype, shape: [data.length / (dtype.startsWith('complex') ? 2 : 1)] }
      assert.deepEqual(model.runSync({ x: data }).y, expected)
      assert.deepEqual((await model.run({ x: expected })).y, expected)
      const none = data.slice(0, 0)
      assert.deepEqual(model.runSync({ x: none }).y, { data: none, dtype, shape: [0] })
    }
  })

  test(`${engine}: scalars`, async (t) => {
    const model = await open(t, engine, 'scalar')
    for (const x of [2, floats(2), { data: [2], shape: [] }]) {
      assert.deepEqual(model.runSync({ x }).y, { data: floats(3), shape: [], dtype: 'float32' })
    }
  })
}

test('plain values are converted, unless that would change an integer', async (t) => {
  const through = async (dtype, x) =>
    (await open(t, 'onnx', `identity_${dtype}`)).runSync({ x }).y.data
  assert.deepEqual(
    await through('int64', [1, 2n ** 53n + 1n]),
    BigInt64Array.of(1n, 2n ** 53n + 1n),
  )
  assert.deepEqual(await through('uint64', [0n, 2n ** 64n - 1n]), SAMPLES.uint64)
  assert.deepEqual(await through('float16', [1, 65504]), SAMPLES.float16)
  assert.deepEqual(await through('bool', [true, false]), SAMPLES.bool)
  assert.deepEqual(await through('string', 'one'), ['one'])
  assert.deepEqual(await through('uint8', Uint8ClampedArray.of(0, 255)), SAMPLES.uint8)
  const refused = [
    ['uint8', [256]],
    ['int32', [1.5]],
    ['int64', [2n ** 63n]],
    ['uint64', [2n ** 64n]],
    ['int64', [1n, 0.5]],
    ['string', [1]],
  ]
  for (const [dtype, x] of refused) {
    await assert.rejects(through(dtype, x), { code: 'TN_INVALID_ARGUMENT', message: /"x"/ })
  }
  const loop = []
  loop.push(loop)
  await assert.rejects(through('int8', loop), /nested too deeply/)
})

test('a model of any rank takes the shape of what it is given', async (t) => {
  const model = await open(t, 'onnx', 'any_rank')
  assert.equal(model.inputs[0].shape, null)
  const shapes = [1, [1, 2], [[[1], [2]]]].map((x) => model.runSync({ x }).y.shape)
  assert.deepEqual(shapes, [[], [2], [1, 2, 1]])
})

test('convert reads and writes float16', () => {
  const half = convert(floats(1, 65504), 'float16')
  assert.deepEqual(half, { data: SAMPLES.float16, shape: [2], dtype: 'float16' })
  assert.deepEqual(convert(half, 'float32').data, floats(1, 65504))
  assert.deepEqual(convert([[1], [2]], 'int64'), {
    data: BigInt64Array.of(1n, 2n),
    shape: [2, 1],
    dtype: 'int64',
  })
  if (globalThis.Float16Array) {
    assert.deepEqual(convert(globalThis.Float16Array.of(1.5), 'float32').data, floats(1.5))
  }
  assert.throws(() => convert(half, 'half'), /"half" is not a dtype/)
})

test('arrays from another realm are arrays too', async (t) => {
  const model = await open(t, 'onnx', 'batch')
  for (const x of vm.runInNewContext('[new Float32Array(3), new ArrayBuffer(12), [[0, 0, 0]]]')) {
    assert.deepEqual(model.runSync({ x }).y.data, floats(1, 1, 1))
  }
})

for (const engine of those('onnx', 'tflite', 'litert')) {
  test(`${engine}: quantized tensors carry their scale and zero point`, async (t) => {
    const model = await open(t, engine, 'quantized')
    // In ONNX they are operands within the graph, and no part of a tensor's type.
    const expected = engine === 'onnx' ? null : { scales: [0.5], zeroPoints: [-1], dimension: 0 }
    assert.deepEqual(model.inputs[0].quantization, expected)
    assert.deepEqual(model.runSync(Int8Array.of(-4, 0, 1, 9)).y.data, Int8Array.of(0, 4, 5, 13))
  })
}

for (const method of ['run', 'runSync']) {
  test(`${method}: sequences, maps and optionals`, async (t) => {
    const sequence = await open(t, 'onnx', 'sequence')
    const { y, length } = await sequence[method]({ x: [floats(1), [2, 3]], last: floats(4) })
    assert.deepEqual(
      y.map(({ data }) => data),
      [floats(1), floats(2, 3), floats(4)],
    )
    assert.equal(length.data[0], 3n)
    const many = await sequence[method]({ x: Array(5000).fill(floats(1)), last: floats(4) })
    assert.equal(many.y.length, 5001)

    const map = await open(t, 'onnx', 'map')
    for (const x of [
      new Map([
        ['c', 3],
        ['a', 1],
      ]),
      { c: 3, a: 1 },
    ]) {
      assert.deepEqual((await map[method]({ x })).y.data, floats(1, 0, 3))
    }

    const optional = await open(t, 'onnx', 'optional')
    assert.equal((await optional[method]({ x: null })).y, null)
    assert.equal((await optional[method]({})).has.data[0], 0)
    assert.deepEqual((await optional[method]({ x: [1, 2] })).y.data, floats(1, 2))

    const classifier = await open(t, 'onnx', 'classifier')
    const irises = await classifier[method]({
      x: [
        [5.1, 3.5, 1.4, 0.2],
        [6.3, 3.3, 6, 2.5],
      ],
    })
    assert.deepEqual(irises.output_label.data, BigInt64Array.of(0n, 2n))
    assert.ok(irises.output_probability[0].get(0n) > 0.9)
    assert.ok(irises.output_probability[1].get(2n) > 0.9)
  })
}
