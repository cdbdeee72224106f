'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { STEADY } = require('../flips')
const { LONG, inProcess } = require('../support')

/** The first round is left out: it brings in the engine's code, which is in the working set too. */
async function measure({ tenure, real, reference, resident, data: { file, rounds } }) {
  const { inputs, outputs } = reference(file.split('.')[0])
  const figures = []
  for (let i = 0; i <= rounds; i++) {
    const before = resident()
    const model = await tenure.load(real(file), { threads: 1 })
    model.runSync(inputs, { outputs })
    const held = resident() - before
    model.dispose()
    if (i > 0) figures.push({ held, share: 1 - (resident() - before) / held })
  }
  console.log(JSON.stringify(figures.sort((a, b) => a.share - b.share)))
}

for (const file of ['minilm.onnx', 'pose_landmark_heavy.tflite']) {
  test(`${file} gives its working set back at dispose`, async (t) => {
    const { status, stdout, stderr } = await inProcess(
      measure,
      { file, rounds: LONG ? 9 : 5 },
      STEADY,
    )
    assert.equal(status, 0, stderr)
    const figures = JSON.parse(stdout)
    const show = ({ held, share }) => `${(100 * share).toFixed(1)}% of ${held.toFixed(0)} MiB`
    t.diagnostic(`${file}: ${figures.map(show).join(', ')}`)
    // Wine's heap grows in some rounds. What a model leaves, it would leave in all.
    assert.ok(figures.at(-1).held > 60 && figures.at(-1).share >= 0.99, stdout)
  })
}
