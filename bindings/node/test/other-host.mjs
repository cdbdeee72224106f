// Run under Bun and Deno by hosts.test.js.

import assert from 'node:assert/strict'
import { once } from 'node:events'
import process from 'node:process'
import { Worker, isMainThread, parentPort, workerData } from 'node:worker_threads'
import { attach, load, on } from '../lib/index.js'
import { loadTensorflowModel } from '../lib/fast-tflite/index.js'
import support from './support.js'

const { ENGINES, floats, made, madeFor, resident, sleep, until } = support

async function main() {
  for (const engine of ENGINES) {
    const model = await load(madeFor(engine, 'batch'), { engine })
    assert.deepEqual(model.runSync(floats(0, 1, 2)).y.data, floats(1, 3, 5))
    const y = new Float32Array(3)
    await model.run({ x: [0, 1, 2] }, { outputs: { y } })
    assert.deepEqual(y, floats(1, 3, 5))
    await model.disposeAsync()
    assert.throws(() => model.runSync(y), { code: 'TN_DISPOSED' })
  }

  const echo = await load(made('identity_int32.onnx'))
  const wide = new Int32Array(2 ** 14 + 1).map((_, i) => i)
  assert.deepEqual(echo.runSync(wide).y.data, wide)

  const strings = await load(made('identity_string.onnx'))
  const x = ['', 'größe\0', Uint8Array.of(255)]
  assert.deepEqual((await strings.run({ x })).y.data, x)
  let suspended = false
  on('suspended', () => (suspended = true))
  strings.suspend()
  await until(() => suspended)

  const big = await loadTensorflowModel({ url: made('big.tflite') }, [])
  big.runSync([new ArrayBuffer(2048)])
  const before = resident()
  big.dispose()
  assert.ok(before - resident() > 60)

  const slow = await load(made('slow.onnx'), { threads: 1 })
  await assert.rejects(slow.run({ steps: 1e7 }, { signal: AbortSignal.timeout(10) }), {
    name: 'AbortError',
  })
  const [doomed, survivor] = [1, 2].map(
    () => new Worker(new URL(import.meta.url), { workerData: slow.token }),
  )
  await Promise.all([once(doomed, 'message'), once(survivor, 'message')])
  await doomed.terminate()
  await sleep(100)
  const last = once(survivor, 'message')
  slow.dispose()
  assert.deepEqual(await last, ['TN_DISPOSED'])
  await survivor.terminate()
  console.log(Object.keys(process.versions).find((name) => /^(bun|deno)$/.test(name)))
}

async function work() {
  const model = attach(workerData)
  parentPort.postMessage(model.runSync({ steps: 1 }).y.data[0])
  try {
    for (;;) await model.run({ steps: 20 })
  } catch (error) {
    parentPort.postMessage(error.code)
  }
}

await (isMainThread ? main() : work())
