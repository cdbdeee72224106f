'use strict'

const { assert, test } = require('host')
const { leftByDispose } = require('./footprint')

for (const [allocator, where] of [
  ['glibc', 'here'],
  ['scudo', 'worklet'],
]) {
  test(`dispose() leaves under 1 MiB: ${allocator}, run ${where}`, { allocator }, async () => {
    const found = await leftByDispose(require('tenure/fast-tflite'), where, true)
    assert.ok(found.running > 50 && found.left < 1, JSON.stringify(found))
  })
}
