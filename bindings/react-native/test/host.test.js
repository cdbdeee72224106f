'use strict'
// The host itself, since every other test trusts it.

const { assert, test, ...host } = require('host')
const { createWorkletRuntime, runOnRuntimeAsync } = require('react-native-worklets')

test('timers run in order, and microtasks between them', async () => {
  const order = []
  setTimeout(() => order.push('late'), 2)
  clearTimeout(setTimeout(() => order.push('cleared')))
  queueMicrotask(() => order.push('microtask'))
  await host.until(() => order.includes('late'))
  assert.deepEqual(order, ['microtask', 'late'])
})

test('each assertion can fail', async () => {
  assert.throws(() => assert.ok(0), /0 is not true/)
  assert.throws(() => assert.equal(1, '1'))
  assert.throws(() => assert.deepEqual({ a: [1] }, { a: [2] }))
  assert.throws(() => assert.deepEqual(Uint8Array.of(1).buffer, Uint8Array.of(2).buffer))
  assert.throws(() => assert.throws(() => {}), /Nothing was thrown/)
  assert.throws(() => assert.throws(() => assert.ok(0), /other/), /does not match/)
  await assert.rejects(assert.rejects(Promise.resolve()), /fulfilled/)
})

for (const allocator of ['glibc', 'scudo']) {
  test(`a worklet's memory shows, on ${allocator}`, { allocator }, async () => {
    assert.equal(host.readText('/proc/self/maps').includes('scudo'), allocator === 'scudo')
    const { privateMiB } = host
    const grown = await runOnRuntimeAsync(createWorkletRuntime({ name: 'other' }), () => {
      'worklet'
      const before = privateMiB()
      globalThis.kept = new Uint8Array(64 << 20).fill(1)
      return privateMiB() - before
    })
    assert.ok(grown > 60 && grown < 80, `${grown} MiB`)
  })
}
