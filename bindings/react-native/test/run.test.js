'use strict'

const { assert, test, ...host } = require('host')
const { TenureError, loadTensorflowModel } = require('tenure/fast-tflite')
const { FOREVER, floats, open, read, refused, steps } = require('./support')

/** Makes the same check of both ways to run. */
async function bothWays(model, check) {
  await check(async (...args) => model.runSync(...args))
  await check((...args) => model.run(...args))
}

test("a real model gives the answers of the engine's own package", async () => {
  const name = 'face_detection_short_range'
  const folder = `${host.env('TENURE_DEV')}/made/expected/${name}`
  const model = await loadTensorflowModel(require('models/face_detection_short_range.tflite'), [])
  assert.deepEqual(model.inputs, [{ name: 'input', dataType: 'float32', shape: [1, 128, 128, 3] }])
  await bothWays(model, async (run) => {
    const outputs = await run([host.readFile(`${folder}/input_0.bin`)])
    assert.equal(outputs.length, 2)
    read(outputs).forEach((got, i) => {
      const wanted = new Float32Array(host.readFile(`${folder}/output_${i}.bin`))
      const allowed = 1e-3 * wanted.reduce((most, value) => Math.max(most, Math.abs(value)), 0)
      assert.ok(wanted.every((value, at) => Math.abs(value - got[at]) <= allowed))
    })
  })
})

test("outputs are in the graph's order, and can be had by the author's names", async () => {
  const model = await open('twelve')
  const outputs = model.runSync([floats(0, 0).buffer])
  const named = model.byName(outputs)
  const order = read(outputs).map(([first]) => `output_${first - 100}`)
  assert.deepEqual(Object.keys(named), order)
  assert.notEqual(order.join(), Array.from(order, (_, i) => `output_${i}`).join())
  assert.deepEqual(read([named.output_10]), [[110, 110]])
  assert.equal(named[model.outputs[3].name], outputs[3])
  assert.throws(() => model.byName([]), refused(/12 output buffers, but was given 0/))

  const odd = await open('odd_names')
  assert.deepEqual(read([odd.byName(odd.runSync([floats(0, 1)]))['größe "1"']]), [[4, 5]])
})

test('a second run leaves the outputs of the first alone', async () => {
  await bothWays(await open('batch'), async (run) => {
    const first = await run([floats(0, 1, 2)])
    await run([floats(7, 8, 9)])
    assert.deepEqual(read(first), [[1, 3, 5]])
  })
})

test("a free dimension follows the input, and an output's size the data", async () => {
  const model = await open('batch')
  assert.deepEqual(
    [model.inputs[0].shape, model.signatures[0].inputs[0].shape],
    [
      [1, 3],
      [-1, 3],
    ],
  )
  await bothWays(model, async (run) => {
    for (const rows of [1, 3, 1]) {
      const x = new Float32Array(3 * rows).map((_, i) => i)
      assert.deepEqual(read(await run([x.buffer])), [[...x.map((value) => 2 * value + 1)]])
    }
  })
  await bothWays(await open('positives'), async (run) => {
    assert.deepEqual(read(await run([floats(1, -2, 3)])), [[1, 3]])
    assert.deepEqual(read(await run([floats(-1)])), [[]])
  })
  const resized = await open('fixed_batch', { settings: { 'tflite.resize': true } })
  const rows = { data: floats(1, 0, 0, 0, 0, 1), shape: [2, 3] }
  assert.deepEqual(read(resized.runSync([rows])), [[1, 3]])
})

test('a part of a buffer is read and filled at its own offset', async () => {
  await bothWays(await open('batch'), async (run) => {
    const all = floats(9, 0, 1, 2, 9, 9, 9, 9)
    await run([all.subarray(1, 4)], { outputs: [all.subarray(4, 7)] })
    assert.deepEqual(all, floats(9, 0, 1, 2, 1, 3, 5, 9))
    const odd = new DataView(new ArrayBuffer(13), 1)
    odd.setFloat32(4, 3, true)
    assert.deepEqual(read(await run([odd])), [[1, 7, 1]])
  })
})

test("a run fills the caller's buffers, and leaves out those that are null", async () => {
  await bothWays(await open('unsigned'), async (run) => {
    const [z, y] = [floats(0, 0), floats(0, 0)]
    const outputs = [z.buffer, y]
    assert.equal(await run([floats(1, 2)], { outputs }), outputs)
    assert.deepEqual([z, y], [floats(3, 4), floats(2, 3)])
    await run([floats(5, 6)], { outputs: [null, y] })
    assert.deepEqual([z, y], [floats(3, 4), floats(6, 7)])
    for (const wrong of [[y], [null, floats(0)], [null, new Int32Array(2)], [undefined, y], {}]) {
      await assert.rejects(run([floats(1, 2)], { outputs: wrong }), refused(/^TFLite: /))
    }
  })
})

test('a frame into the same buffers makes no garbage', async () => {
  const model = await open('add')
  const input = [new Float32Array(6), new ArrayBuffer(24)]
  const allocatedBy = (options) => {
    const allocated = () => globalThis.HermesInternal.getInstrumentedStats().js_totalAllocatedBytes
    host.gc()
    const before = allocated()
    for (let i = 0; i < 20000; i++) model.runSync(input, options)
    host.gc()
    return (allocated() - before) / 20000
  }
  const [filling, fresh] = [allocatedBy({ outputs: [new Float32Array(6)] }), allocatedBy()]
  assert.ok(filling < 4 && fresh > 32, `${filling} and ${fresh} bytes a frame`)
})

test('bad input is an error that names the cause, and the model stays usable', async () => {
  const model = await open('add')
  const good = new Float32Array(6).fill(1)
  const { name } = model.signatures[0].inputs[1]
  const liar = { [Symbol.toStringTag]: 'Float32Array', buffer: good.buffer, byteLength: 24 }
  const cases = [
    [new ArrayBuffer(23), `"${name}" needs 6 elements in 24 bytes, but 23`],
    [new ArrayBuffer(25), `"${name}" needs 6 elements in 24 bytes, but 25`],
    [new ArrayBuffer(28), `"${name}" was given 7 elements`],
    [new ArrayBuffer(0), `"${name}" was given 0 elements`],
    [new Int32Array(6), `"${name}" was given int32 .*needs float32`],
    [{ data: good, shape: [3, 2] }, `"${name}" was given float32 \\[3, ?2\\]`],
    [{ data: good, shape: [2, -3] }, 'whole numbers'],
    [{ data: good, shape: [3, 2], stride: [1, 3] }, 'no option "stride"'],
    [{ ...liar, byteOffset: 4 }, 'has shrunk'],
    ...[null, undefined, 1, 'text', [1, 2], {}].map((value) => [value, 'needs an ArrayBuffer']),
  ]
  await bothWays(model, async (run) => {
    for (const [input, words] of cases) {
      await assert.rejects(run([good, input]), refused(RegExp(`^TFLite: .*${words}`)))
    }
    for (const input of [[good], [good, good, good], good, undefined]) {
      await assert.rejects(run(input), refused(/array of 2 input buffers/))
    }
    const options = [null, [], { output: [] }, { timeout: -1 }, { timeout: '1' }, { signal: {} }]
    for (const each of options) await assert.rejects(run([good, good], each), TenureError)
    const short = run([good, good], { outputs: [floats(0, 0)] })
    await assert.rejects(short, refused(/^TFLite: "[^"]+" was given 2 elements/))
    assert.deepEqual(read(await run([good, good])), [[2, 2, 2, 2, 2, 2]])
  })
})

test('a method that is detached from its model throws, and does not crash', async () => {
  const model = await open('batch')
  const { runSync, dispose, trim } = model
  for (const method of [runSync, dispose, trim]) {
    assert.throws(() => method(), refused(/on the model itself/))
  }
  assert.throws(() => new Proxy(model, {}).inputs, refused(/Use inputs on the model itself/))
  assert.throws(() => Object.getPrototypeOf(model).disposed, refused(/on the model itself/))
  assert.throws(() => new Proxy(model, {}).name, refused(/on the model itself/))
  assert.throws(() => String(new Proxy(model, {})), refused(/on the model itself/))
  assert.deepEqual([model.equals(model), model.equals({}), model.equals()], [true, false, false])
  assert.deepEqual(read(runSync.call(model, [floats(0, 1, 2)])), [[1, 3, 5]])
})

test('every type makes the round trip', async () => {
  const samples = {
    float64: Float64Array.of(0.1, -1e300),
    float16: Uint16Array.of(0x3c00, 0xfbff),
    int8: Int8Array.of(-128, 127),
    uint8: Uint8ClampedArray.of(0, 255),
    int16: Int16Array.of(-32768),
    uint16: Uint16Array.of(65535),
    int32: Int32Array.of(-(2 ** 31)),
    uint32: Uint32Array.of(2 ** 32 - 1),
    int64: BigInt64Array.of(2n ** 53n + 1n, -1n),
    uint64: BigUint64Array.of(2n ** 64n - 1n),
    bool: Uint8Array.of(1, 0),
    complex64: floats(1, -2),
    complex128: Float64Array.of(1, -2),
    float32: floats(),
  }
  for (const [type, data] of Object.entries(samples)) {
    const model = await open(`identity_${type}`)
    assert.equal(model.outputs[0].dataType, type)
    await bothWays(model, async (run) => assert.deepEqual(await run([data]), [data.buffer]))
  }
  assert.deepEqual(read((await open('scalar')).runSync([floats(2)])), [[3]])

  const quantized = await open('quantized')
  const { quantization } = quantized.signatures[0].inputs[0]
  assert.deepEqual(quantization, { scales: [0.5], zeroPoints: [-1], dimension: 0 })
  assert.deepEqual(quantized.runSync([Int8Array.of(0, 1, 2, 3)]), [Int8Array.of(4, 5, 6, 7).buffer])

  const strings = await open('identity_string')
  assert.throws(() => strings.runSync([new Uint8Array(16).fill(1)]), { code: 'TN_UNSUPPORTED' })
})

test("a run uses the file's first signature, or the one that it names", async () => {
  const model = await open('signatures')
  assert.deepEqual(model.signatures.map(({ key }) => key).sort(), [
    'double',
    'serving_default',
    'square',
  ])
  await bothWays(model, async (run) => {
    assert.deepEqual(read(await run([floats(3, 4)])), [[4, 5]])
    const { y } = model.byName(await run([floats(3, 4)], { signature: 'square' }), 'square')
    assert.deepEqual(read([y]), [[9, 16]])
    await assert.rejects(run([floats(3, 4)], { signature: 'cube' }), refused(/"square"/))
  })
  assert.deepEqual(read((await open('no_default')).runSync([floats(3, 4)])), [[6, 8]])
})

test('state survives a trim, until a reset', async () => {
  const model = await open('counter')
  const add = () => read(model.runSync([floats(1)]))[0][0]
  add()
  model.trim()
  assert.equal(add(), 2)
  assert.throws(() => model.suspend(), { code: 'TN_STATEFUL' })
  await model.resetAsync()
  assert.equal(add(), 1)
  model.suspend({ dropState: true })
  assert.equal(add(), 1)
})

test("an async run's buffers may be overwritten or collected right after the call", async () => {
  const model = await open('batch')
  const x = floats(0, 1, 2)
  const runs = [model.run([x]), model.run([floats(3, 4, 5)], { outputs: [new ArrayBuffer(12)] })]
  x.fill(9)
  host.gc()
  assert.deepEqual((await Promise.all(runs)).map(read), [[[1, 3, 5]], [[7, 9, 11]]])
})

test('a run stops at its timeout, or when its signal is aborted', async () => {
  const model = await open('slow')
  await bothWays(model, (run) =>
    assert.rejects(run(steps(FOREVER), { timeout: 5 }), { code: 'TN_TIMED_OUT' }),
  )

  const controller = new AbortController()
  const { signal } = controller
  const running = model.run(steps(FOREVER), { signal })
  controller.abort('enough')
  const ABORTED = { code: 'TN_CANCELLED', name: 'AbortError', cause: 'enough' }
  await assert.rejects(running, ABORTED)
  await bothWays(model, (run) => assert.rejects(run(steps(1), { signal }), ABORTED))

  const listeners = new Set()
  const counting = {
    addEventListener: (_, listener) => listeners.add(listener),
    removeEventListener: (_, listener) => listeners.delete(listener),
  }
  const ended = model.run(steps(2), { signal: counting })
  assert.equal(listeners.size, 1)
  assert.deepEqual([read(await ended), listeners.size], [[[2]], 0])
})
