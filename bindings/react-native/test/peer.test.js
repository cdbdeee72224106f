'use strict'

// Beside the real react-native-fast-tflite, on the same TFLite. On Android's, it has no delegate.

const { assert, installPeer, test } = require('host')
const { loadTensorflowModel } = require('tenure/fast-tflite')
const { MODELS, makeInputs } = require('./frames')

/** The largest difference, as a share of the largest value. */
function distance(got, wanted) {
  const [a, b] = [new Float32Array(got), new Float32Array(wanted)]
  const largest = (each) => b.reduce((most, _, i) => Math.max(most, Math.abs(each(i))), 0)
  return largest((i) => a[i] - b[i]) / largest((i) => b[i])
}

for (const [name, asset] of Object.entries(MODELS)) {
  test(`${name} has the same tensors and answers`, async () => {
    installPeer()
    console.log = () => {} // it logs each load
    const theirs = await require('react-native-fast-tflite').loadTensorflowModel(asset, [])
    const inputs = makeInputs(theirs)
    const expected = theirs.runSync(inputs)
    assert.ok(new Float32Array(expected[0]).some(Boolean))

    const alike = await loadTensorflowModel(asset, ['cpu'], { threads: 1 })
    assert.deepEqual(alike.runSync(inputs), expected, 'to the bit, with the same delegates')

    const ours = await loadTensorflowModel(asset, [])
    for (const key of ['inputs', 'outputs', 'delegates']) assert.deepEqual(ours[key], theirs[key])
    const distances = (await ours.run(inputs)).map((output, i) => distance(output, expected[i]))
    assert.ok(Math.max(...distances) < 1e-3, `by default, they differ by ${distances}`)
  })
}
