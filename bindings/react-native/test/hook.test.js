'use strict'

// Node's tests have the rest of the hook's cases, on the same code.

const { assert, test, until } = require('host')
const { createElement } = require('react')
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
  assert.deepEqual([plugin.error.code, first.disposed], ['TN_NOT_FOUND', true])

  show('big')
  await until(() => memory().total.now > 0)
  root.unmount()
  await until(() => memory().total.now === 0)
})
