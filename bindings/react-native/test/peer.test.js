'use strict'

// Beside the real react-native-fast-tflite, on the same TFLite.

const { assert, installPeer, test } = require('host')
const { loadTensorflowModel } = require('tenure/fast-tflite')
const { MODELS, makeInputs } = require('./frames')

for (const [name, asset] of Object.entries(MODELS)) {
  test(`${name} has the same tensors, and the same answers to the bit`, async () => {
    installPeer()
    const theirs = await require('react-native-fast-tflite').loadTensorflowModel(asset, [])
    const ours = await loadTensorflowModel(asset, [])
    for (const key of ['inputs', 'outputs', 'delegates']) assert.deepEqual(ours[key], theirs[key])
    const inputs = makeInputs(ours)
    const expected = theirs.runSync(inputs)
    assert.ok(new Float32Array(expected[0]).some(Boolean))
    assert.deepEqual(ours.runSync(inputs), expected)
    assert.deepEqual(await ours.run(inputs), expected)
  })
}
