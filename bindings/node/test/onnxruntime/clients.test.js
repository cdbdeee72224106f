'use strict'

// Libraries built on onnxruntime-node, unchanged, with and without register.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { pathToFileURL } = require('node:url')
const { REGISTER, USES, makeApp, printed } = require('./support')

const CASES = [
  ['embeddings', { dtype: 'q8', size: 2 }, 2 * 384],
  ['generation', { name: 'small-decoder', prompt: 5, tokens: 20 }, 20],
  ['fastembed', { size: 2 }, 2 * 384],
]

for (const [use, options, length] of CASES) {
  test(`${use} gives the same answers, on a model that its release ends`, async (t) => {
    const app = makeApp(t, {
      'app.mjs': `import { ${use} } from ${JSON.stringify(pathToFileURL(USES))}
        const { run, release } = await (await ${use}(${JSON.stringify(options)}))()
        const answers = [await run(0), await run(1)].map((answer) => Array.from(answer, Number))
        const { liveModels } = await import('tenure')
        const held = liveModels().length
        await release()
        console.log(JSON.stringify({ answers, held, left: liveModels().length }))`,
    })
    const theirs = JSON.parse(await printed(app, ['app.mjs']))
    assert.equal(theirs.answers[0].length, length)
    assert.notDeepEqual(theirs.answers[0], theirs.answers[1])
    const ours = JSON.parse(await printed(app, [...REGISTER, 'app.mjs']))
    assert.deepEqual(ours, { answers: theirs.answers, held: 1, left: 0 })
  })
}
