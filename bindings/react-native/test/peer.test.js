'use strict'

// Beside the real react-native-fast-tflite, on the same TFLite.

const { assert, installPeer, test, PEER_XNNPACK } = require('host')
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
    const peer = require('react-native-fast-tflite')
    const theirs = await peer.loadTensorflowModel(asset, [])
    const ours = await loadTensorflowModel(asset, [])
    for (const key of ['inputs', 'outputs', 'delegates']) assert.deepEqual(ours[key], theirs[key])

    const inputs = makeInputs(ours)
    const [got, plain] = [await ours.run(inputs), theirs.runSync(inputs)]
    const distances = got.map((output, i) => distance(output, plain[i]))
    assert.ok(Math.max(...distances) < 1e-3, `with no option, they differ by ${distances}`)

    const accelerated = await peer.loadTensorflowModel(asset, PEER_XNNPACK)
    assert.deepEqual(ours.runSync(inputs), accelerated.runSync(inputs), 'on XNNPACK')
    // It sets no thread count, and TFLite then splits convolutions in four.
    const bare = await loadTensorflowModel(asset, ['cpu'], { threads: 4 })
    assert.deepEqual(bare.runSync(inputs), plain, 'with no delegate')
  })
}
