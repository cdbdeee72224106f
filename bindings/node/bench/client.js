'use strict'

// One library in a process of its own, which does what clients.js asks. That may have put tenure
// beneath it.

const fs = require('node:fs')
const v8 = require('node:v8')
const { MiB, collect, made, real, resident } = require('../test/support')
const { CLIENTS, USES } = require('../test/onnxruntime/support')

const status = (name) =>
  RegExp(`${name}:\\s*(\\d+)`).exec(fs.readFileSync('/proc/self/status', 'latin1'))[1] / 1024

let open
let model

const steps = {
  /** Imports the library, and starts the engine with one cycle of a tiny model. */
  async start(use, options) {
    open = await (await import(USES))[use](options)
    const { InferenceSession, Tensor } = require(`${CLIENTS}/onnxruntime-node`)
    const session = await InferenceSession.create(real('tiny.onnx'))
    const x = new Tensor(new Float32Array(60), [3, 4, 5])
    await session.run({ x, y: x })
    await session.release()
  },
  /** JavaScript cannot call malloc_trim, but tenure does when a model with scratch goes. */
  async trimHeap() {
    const model = await require('tenure').load(made('scratch.onnx'))
    await model.run({ x: new Float32Array(4096) })
    model.dispose()
  },
  uncollected() {
    const { total_physical_size: heap, external_memory: buffers } = v8.getHeapStatistics()
    return { all: resident(), outside: resident() - (heap + buffers) / MiB }
  },
  async open() {
    model = await open()
  },
  run: (round) => model.run(round),
  async release() {
    await model.release()
    model = undefined
  },
  /** After a collection on both sides, since the libraries' own garbage comes and goes. */
  async memory() {
    await collect()
    const heap = v8.getHeapStatistics().total_physical_size / MiB
    const [mapped, peak] = [status('RssFile'), status('VmHWM')]
    return { all: resident(), native: resident() - heap, mapped, peak }
  },
}

process.on('message', async ([step, ...args]) => {
  const start = performance.now()
  const value = await steps[step](...args)
  process.send({ value, time: performance.now() - start })
})
