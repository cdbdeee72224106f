'use strict'

const assert = require('node:assert/strict')
const { createHook } = require('node:async_hooks')
const { getEventListeners } = require('node:events')
const { describe, test } = require('node:test')
const { TenureError, load, memory } = require('tenure')
const {
  ENGINES,
  assertClose,
  collect,
  floats,
  made,
  open,
  real,
  reference,
  sleep,
  those,
  turn,
} = require('./support')

const a = floats(1, 2, 3, 4, 5, 6)
const sum = { data: floats(2, 4, 6, 8, 10, 12), shape: [2, 3], dtype: 'float32' }
const FOR_EVER = { steps: [1e7] }

for (const engine of ENGINES) {
  describe(engine, () => {
    for (const method of ['run', 'runSync']) {
      test(`${method} takes inputs in every form`, async (t) => {
        const model = await open(t, engine, 'add')
        const shared = new Float32Array(new SharedArrayBuffer(24))
        shared.set(a)
        const odd = new Uint8Array(25)
        odd.set(new Uint8Array(a.buffer), 1)
        const forms = [
          a,
          shared,
          a.buffer,
          floats(0, ...a, 0).subarray(1, 7),
          new DataView(odd.buffer, 1),
          { data: a, shape: [2, 3] },
          { data: odd.subarray(1), dtype: 'float32' },
          [...a],
          { data: a, dims: [2, 3], type: 'float32' },
          { data: a, shape: [2, 3], stride: [3, 1], offset: 0 },
          { data: floats(1, 4, 2, 5, 3, 6), shape: [2, 3], stride: [1, 2] },
          { data: [1, 4, 2, 5, 3, 6], shape: [2, 3], strides: [1, 2] },
          { data: a.toReversed(), shape: [2, 3], strides: [-3, -1], offset: 5 },
          { data: floats(0, 1, 2, 3, 0, 4, 5, 6), shape: [2, 3], strides: [4, 1], offset: 1 },
          { data: floats(...a, 7, 8, 9), shape: [2, 3], strides: [3, 1] },
          [
            [1, 2, 3],
            [4, 5, 6],
          ],
          [a.subarray(0, 3), a.subarray(3)],
        ]
        for (const b of forms) assert.deepEqual(await model[method]({ b, a }), { sum })
        assert.deepEqual(await model[method]([a, a]), { sum })
      })

      test(`${method} names what is wrong with an input, and the model goes on`, async (t) => {
        const model = await open(t, engine, 'add')
        const cases = [
          [{ a, b: new ArrayBuffer(23) }, /"b".*needs 6.*23 bytes/],
          [{ a, b: new ArrayBuffer(25) }, /"b".*(24.*25|25.*24)/],
          [{ a, b: new Float32Array(7) }, /"b".*7/],
          [{ a, b: { data: a, shape: [3, 2] } }, /"b".*3.*2/],
          [{ a, b: { data: a, dims: [3, 2] } }, /"b".*3.*2/],
          [{ a, b: { data: a, shape: [2, -3] } }, /"b".*-3/],
          [{ a, b: { data: a, shape: [2 ** 52, 2 ** 52] } }, /"b"/],
          [{ a, b: new Int32Array(6) }, /"b".*(int32.*float32|float32.*int32)/],
          [{ a, b: new Int16Array(12) }, /"b" was given int16 \[12\], but needs float32/],
          [{ a, b: Buffer.from(a.buffer) }, /"b".*Uint8Array.*needs float32.*raw bytes.*convert/],
          [{ a, b: { data: new Uint8Array(6), type: 'bool' } }, /"b" was given bool/],
          [{ a, b: new Array(2 ** 32 - 1) }, /"b" has a hole/],
          [
            { a, b: { data: a, shape: [2, 3], strides: [4, 1] } },
            /"b" reach elements 0 to 6.*has 6/,
          ],
          [{ a, b: { data: a, shape: [2, 3], strides: [-3, 1] } }, /"b" reach elements -3 to 2/],
          [{ a, b: { data: a, shape: [2, 3], strides: [3, 1], offset: 2 ** 52 } }, /"b" reach/],
          [{ a, b: { data: a, shape: [2, 3], strides: [1] } }, /"b".*each dimension's stride/],
          [{ a, b: { data: a, strides: [3, 1] } }, /shape of "b"/],
          [Object.assign([a, a], { c: a }), /"c"/],
          [{ a, b: { data: a, dtype: 'int32' } }, /"b".*Float32Array.*int32/],
          [
            {
              a,
              b: [
                [1, 2, 3],
                [4, 5],
              ],
            },
            /"b" differ/,
          ],
          [{ a, b: [1, 2, 3, 4, 5, '6'] }, /"b" needs float32.*"6"/],
          [{ a, b: null }, /"b" needs float32.*null/],
          [{ a }, /"b"/],
          [{ a, b: a, c: a }, /"c"/],
          [[a, a, a], /3 inputs.*takes 2/],
          [undefined, /keys "a", "b"/],
        ]
        for (const [inputs, message] of cases) {
          await assert.rejects(async () => model[method](inputs), {
            code: 'TN_INVALID_ARGUMENT',
            message,
          })
        }
        await assert.rejects(
          async () => model[method]([a, a], { output: [] }),
          /no option "output"/,
        )
        assert.deepEqual(await model[method]([a, a]), { sum })
      })

      test(`${method} writes into the caller's arrays`, async (t) => {
        const model = await open(t, engine, 'batch')
        const whole = new Float32Array(8)
        const y = whole.subarray(1, 7)
        const outputs = await model[method](a, { outputs: { y } })
        assert.equal(outputs.y.data, y)
        assert.deepEqual(outputs.y.shape, [2, 3])
        assert.deepEqual(whole, floats(0, 3, 5, 7, 9, 11, 13, 0))
        const transposed = { data: y, shape: [2, 3], strides: [1, 2] }
        for (const wrong of [new Float32Array(3), new Int32Array(6), [...y], transposed]) {
          await assert.rejects(async () => model[method](a, { outputs: { y: wrong } }), {
            code: 'TN_INVALID_ARGUMENT',
            message: /"y"/,
          })
        }
      })
    }

    test('sizes follow each run, and earlier outputs stay', async (t) => {
      const batch = await open(t, engine, 'batch')
      const runs = [1, 3, 1].map((rows, i) => batch.runSync(new Float32Array(3 * rows).fill(i)).y)
      assert.deepEqual(
        runs.map(({ shape }) => shape),
        [
          [1, 3],
          [3, 3],
          [1, 3],
        ],
      )
      assert.deepEqual(
        runs.map(({ data }) => data[0]),
        [1, 3, 5],
      )
      const positives = await open(t, engine, 'positives')
      assert.deepEqual(positives.runSync(floats(1, -1, 2)).y.data, floats(1, 2))
      assert.deepEqual((await positives.run(floats(-1))).y.shape, [0])
    })

    test("outputs have the author's names and order", async (t) => {
      const model = await open(t, engine, 'twelve')
      const firsts = (outputs) => Object.entries(outputs).map(([name, { data }]) => [name, data[0]])
      const all = Array.from({ length: 12 }, (_, n) => [`output_${n}`, 100 + n])
      assert.deepEqual(firsts(model.runSync(floats(0, 0))), all)
      const some = await model.run(floats(0, 0), { outputs: ['output_10', 'output_1'] })
      assert.deepEqual(firsts(some), [all[10], all[1]])
      const odd = await open(t, engine, 'odd_names')
      assert.deepEqual(odd.runSync({ 'in/put:0': [0, 0] })['größe "1"'].data, floats(4, 4))
    })

    test("an engine's failure is an error with a code", async (t) => {
      const model = await open(t, engine, 'fails')
      const x = [1, 2, 3, 4]
      await assert.rejects(model.run({ index: -100, x }), (error) => {
        assert.ok(error instanceof TenureError)
        return error.code === 'TN_ENGINE_FAILED'
      })
      assert.deepEqual(model.runSync({ index: 2, x }).y.data, floats(3))
    })

    test("an async run's inputs may be overwritten, resized or transferred at once", async (t) => {
      const model = await open(t, engine, 'batch')
      const length = 3 * 2 ** 16
      const changes = [
        (x) => x.fill(9),
        (x) => x.buffer.resize(0),
        (x) => new Float32Array(structuredClone(x.buffer, { transfer: [x.buffer] })).fill(9),
      ]
      const runs = changes.map((change) => {
        const x = new Float32Array(new ArrayBuffer(4 * length, { maxByteLength: 4 * length })).fill(
          1,
        )
        const running = model.run({ x })
        change(x)
        return running
      })
      globalThis.gc()
      for (const { y } of await Promise.all(runs))
        assert.deepEqual(y.data, new Float32Array(length).fill(3))
    })

    test('an array that is taken away is an error', async (t) => {
      const model = await open(t, engine, 'add')
      const take = ({ buffer }) => structuredClone(buffer, { transfer: [buffer] })
      const target = new Float32Array(6)
      const running = model.run([a, a], { outputs: { sum: target } })
      take(target)
      await assert.rejects(running, { code: 'TN_INVALID_ARGUMENT', message: /transferred/ })
      const first = a.slice()
      const inputs = {
        a: first,
        get b() {
          return (take(first), a)
        },
      }
      assert.throws(() => model.runSync(inputs), { code: 'TN_INVALID_ARGUMENT', message: /"a"/ })
      const empty = { code: 'TN_INVALID_ARGUMENT', message: /0 bytes were given/ }
      const shaped = { data: first, shape: [2, 3] }
      for (const method of ['run', 'runSync']) {
        await assert.rejects(async () => model[method]([shaped, a]), empty)
        await assert.rejects(async () => model[method]([{ ...shaped, data: [] }, a]), empty)
        await assert.rejects(async () => model[method]([a, a], { outputs: { sum: shaped } }), empty)
      }
    })

    test('an aborted signal stops a run', async (t) => {
      const model = await open(t, engine, 'slow')
      const signal = AbortSignal.abort('enough')
      const expected = { name: 'AbortError', code: 'TN_CANCELLED', cause: 'enough' }
      assert.throws(() => model.runSync(FOR_EVER, { signal }), expected)
      await assert.rejects(model.run(FOR_EVER, { signal }), expected)
      const live = new AbortController().signal
      assert.deepEqual((await model.run({ steps: 1 }, { signal: live })).y.data, floats(1))
      assert.equal(getEventListeners(live, 'abort').length, 0)
    })
  })
}

for (const engine of those('onnx', 'tflite', 'litert')) {
  test(`${engine}: a signal or a time-out stops a run that is inside the engine`, async (t) => {
    const model = await open(t, engine, 'slow')
    const controller = new AbortController()
    const running = model.run(FOR_EVER, { signal: controller.signal })
    await sleep(20)
    controller.abort()
    await assert.rejects(running, { name: 'AbortError', code: 'TN_CANCELLED' })
    await assert.rejects(model.run(FOR_EVER, { timeout: 20 }), { code: 'TN_TIMED_OUT' })
    assert.throws(() => model.runSync(FOR_EVER, { timeout: 0.5 }), { code: 'TN_TIMED_OUT' })
  })
}

test('the event loop turns while a large output is copied, which dispose does not disturb', async (t) => {
  const model = await open(t, 'onnx', 'identity_int32')
  const x = new Int32Array(2 ** 21 + 5).map((_, i) => i)
  assert.deepEqual(model.runSync(x).y.data, x)
  await collect()
  const before = process.memoryUsage().arrayBuffers
  let result
  let copied
  const running = model.run(x, { onCopy: (names) => (copied = names) })
  running.then((outputs) => (result = outputs))
  // Until the output's own buffer appears.
  for (let last = before; !result; await turn()) {
    const now = process.memoryUsage().arrayBuffers
    if (now - last > x.byteLength / 2) break
    last = now
  }
  assert.equal(result, undefined)
  model.dispose()
  assert.deepEqual(await running, { y: { data: x, shape: [x.length], dtype: 'int32' } })
  assert.deepEqual(copied, { inputs: ['x'], outputs: ['y'] })
  assert.equal(memory().tensors.now, 0)
})

test('an output of any size has a buffer to itself, which can be transferred', async (t) => {
  const model = await open(t, 'onnx', 'identity_int32')
  for (const length of [1, 2 ** 13, 2 ** 13 + 1, 2 ** 18, 2 ** 18 + 1]) {
    const x = new Int32Array(length).map((_, i) => i + 1)
    for (const { y } of [model.runSync(x), await model.run(x)]) {
      const { buffer } = y.data
      assert.deepEqual(new Int32Array(structuredClone(buffer, { transfer: [buffer] })), x)
      assert.equal(buffer.byteLength, 0)
    }
  }
})

test('the event loop turns between short runs, and sleeps during a long one', async (t) => {
  const model = await open(t, 'onnx', 'slow')
  let fired = false
  setTimeout(() => (fired = true), 20)
  for (let runs = 0; !fired; runs++) {
    assert.ok(runs < 1e5, 'The timer never had its turn')
    await model.run({ steps: 0 })
  }
  let turns = 0
  const hook = createHook({ init: (_, type) => (turns += type === 'Immediate') }).enable()
  await model.run({ steps: 100 })
  hook.disable()
  assert.ok(turns < 100, `${turns} turns`)
})

test('copies are reported', async (t) => {
  const model = await open(t, 'onnx', 'add')
  const reports = []
  const onCopy = (copied) => reports.push(copied)
  await model.run([a, a], { onCopy })
  model.runSync([a, [...a]], { onCopy })
  model.runSync([a, a], { onCopy, outputs: { sum: new Float32Array(6) } })
  assert.deepEqual(reports, [
    { inputs: ['a', 'b'], outputs: ['sum'] },
    { inputs: ['b'], outputs: ['sum'] },
  ])
})

for (const engine of those('tflite', 'litert', 'tensorflow')) {
  test(`${engine}: signatures`, async (t) => {
    const model = await open(t, engine, 'no_default')
    assert.deepEqual(model.signatures.map(({ key }) => key).sort(), ['double', 'square'])
    assert.deepEqual(model.runSync({ x: [3, 4] }, { signature: 'square' }).y.data, floats(9, 16))
    assert.deepEqual((await model.run({ x: [3, 4] }, { signature: 'double' })).y.data, floats(6, 8))
    assert.throws(() => model.runSync({ x: [3, 4] }), /double.*square/)
    assert.throws(() => model.inputs, /double.*square/)
  })
}

test("a run's settings reach the engine", async (t) => {
  const model = await load(made('add.onnx'))
  t.after(() => model.dispose())
  assert.throws(() => model.runSync([a, a], { settings: { 'onnx.nonsense': 1 } }), /onnx.nonsense/)
})

const REAL = [
  ['onnx', 'ocr_rec.onnx'],
  ['onnx', 'minilm.onnx'],
  ['tflite', 'pose_landmark_heavy.tflite'],
  ['litert', 'face_detection_short_range.tflite'],
]
for (const [engine, file] of REAL.filter(([engine]) => ENGINES.includes(engine))) {
  test(`${file} on ${engine} gives what Python gives`, async (t) => {
    const { inputs, outputs } = reference(file.split('.')[0])
    const model = await load(real(file), { engine, threads: 1 })
    t.after(() => model.dispose())
    const actual = await model.run(inputs)
    assert.deepEqual(Object.keys(actual), Object.keys(outputs))
    for (const [name, { data, shape }] of Object.entries(outputs)) {
      assert.deepEqual(actual[name].shape, shape)
      assertClose(actual[name].data, data)
    }
  })
}
