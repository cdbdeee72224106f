'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { ENGINES, floats, needs, open, until } = require('./support')

const x = floats(0, 1, 2)
const y = floats(1, 3, 5)

/** This process's own children, whichever of its threads started them. */
function children() {
  return fs.readdirSync('/proc').filter((entry) => {
    try {
      return (
        /^PPid:\s*(\d+)/m.exec(fs.readFileSync(`/proc/${entry}/status`, 'latin1'))[1] ===
        `${process.pid}`
      )
    } catch {
      return false
    }
  })
}

for (const engine of ENGINES) {
  test(`${engine}: an isolated model runs elsewhere`, async (t) => {
    const model = await open(t, engine, 'batch', { isolate: true })
    assert.equal(model.isolated, true)
    assert.deepEqual(model.runSync(x).y.data, y)
    assert.deepEqual((await model.run(x, { outputs: { y: new Float32Array(3) } })).y.data, y)
    process.report.excludeNetwork = true // or it would look up names
    const libraries = process.report.getReport().sharedObjects.join()
    assert.match(libraries, /tenure\.node/)
    assert.doesNotMatch(libraries, /onnxruntime|tensorflow|litert/i)
  })

  test(`${engine}: dispose ends an isolated model's process`, needs('/proc'), async () => {
    const model = await open(null, engine, 'batch', { isolate: true })
    assert.equal(children().length, 1)
    model.dispose()
    assert.deepEqual(children(), [])
  })
}

test(
  "the death of an isolated model's process is an error, and the next run works",
  needs('/proc'),
  async (t) => {
    const model = await open(t, 'onnx', 'slow', { isolate: true })
    const [worker] = children()
    const ticks = () => Number(fs.readFileSync(`/proc/${worker}/stat`, 'latin1').split(' ')[13])
    const before = ticks()
    const running = model.run({ steps: 1e7 })
    await until(() => ticks() > before + 3)
    process.kill(Number(worker), 'SIGKILL')
    await assert.rejects(running, { code: 'TN_CRASHED' })
    assert.deepEqual((await model.run({ steps: 2 })).y.data, floats(2))
  },
)
