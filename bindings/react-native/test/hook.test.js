'use strict'

// Node's tests have the rest of the hook's cases, on the same code.

const { assert, test, until } = require('host')
const { createElement, useEffect } = require('react')
const { create } = require('react-test-renderer')
const { memory, useTensorflowModel } = require('tenure/fast-tflite')
const { floats, made, read } = require('./support')

test('the hook loads, and disposes on a change and on unmount, even in mid-load', async () => {
  let plugin
  const Probe = ({ source }) => ((plugin = useTensorflowModel(source, [])), null)
  const root = create(createElement(Probe, { source: require('made/batch.tflite') }))
  const show = (name) => root.update(createElement(Probe, { source: { url: made(name) } }))

  await until(() => plugin?.state === 'loaded')
  const first = plugin.model
  assert.deepEqual(read(first.runSync([floats(0, 1, 2)])), [[1, 3, 5]])
  show('absent')
  await until(() => plugin.state === 'error')
  assert.equal(plugin.error.code, 'TN_NOT_FOUND')
  await until(() => first.disposed)

  show('big')
  await until(() => memory().total.now > 0)
  root.unmount()
  await until(() => memory().total.now === 0)
})

test('a frame that comes just after the unmount is answered, and the memory goes first', async () => {
  for (const late of [true, false]) {
    let model, answer, disposeLater
    const { setTimeout } = globalThis
    function Screen() {
      const loaded = useTensorflowModel(require('made/batch.tflite'), []).model
      useEffect(() => {
        model = loaded
        return () => void (answer = late && loaded?.runSync([floats(0, 1, 2)]))
      }, [loaded])
      return null
    }
    const root = create(createElement(Screen))
    await until(() => model)
    globalThis.setTimeout = (call, ms) => (ms >= 500 ? (disposeLater = call) : setTimeout(call, ms))
    root.unmount()
    await until(() => disposeLater || model.disposed)
    globalThis.setTimeout = setTimeout
    if (late) assert.deepEqual(read(answer), [[1, 3, 5]])
    else await until(() => model.memory().state === 'suspended')
    await disposeLater()
    assert.deepEqual([model.disposed, memory().total.now], [true, 0])
  }
})
