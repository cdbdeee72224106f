'use strict'

const { assert, test } = require('host')
const { leftByDispose } = require('./footprint')

const LEFT_MIB = 2 // it varies up to 0.5, and is over 10 if free pages stay with Scudo

for (const [allocator, where] of [
  ['glibc', 'here'],
  ['scudo', 'worklet'],
]) {
  test(
    `dispose() gives Pose back, with no collection: ${allocator}, run ${where}`,
    { allocator },
    async () => {
      const found = await leftByDispose(require('tenure/fast-tflite'), where, true)
      assert.ok(found.running > 50 && found.left < LEFT_MIB, JSON.stringify(found))
    },
  )
}
