'use strict'

const assert = require('node:assert/strict')
const { MODELS, PEER, SIDES, quantile, row, summary } = require('./common')

const PLANS = {
  tiny: { calls: 1000, pairs: 61, target: '<= 0.6' },
  ocr_cls: { calls: 20, pairs: 61, target: '<= 1.0' },
  ocr: { calls: 1, pairs: 31, target: '<= 1.0' },
}

async function main(name, oneCore) {
  const { calls, pairs, target } = PLANS[name]
  const subject = MODELS[name]()
  const label = `${subject.label}${oneCore ? ' on one core' : ''}`
  const [peer, twin, ours] = [
    await SIDES.peer(subject),
    await SIDES.peer(subject),
    await SIDES.tenure(subject),
  ]
  const [expected] = Object.values(await peer.run())
  const [actual] = Object.values(ours.model.runSync(subject.inputs))
  assert.deepEqual(actual.data, expected.data)

  const awaited = (side) => async () => {
    for (let i = 0; i < calls; i++) await side.run()
  }
  const batches = {
    peer: awaited(peer),
    control: awaited(twin),
    run: awaited(ours),
    runSync() {
      for (let i = 0; i < calls; i++) ours.model.runSync(subject.inputs)
    },
  }
  const names = Object.keys(batches)
  const times = Object.fromEntries(names.map((each) => [each, []]))
  for (let pair = -3; pair < pairs; pair++) {
    for (const each of pair % 2 ? names : names.toReversed()) {
      const start = performance.now()
      await batches[each]()
      if (pair >= 0) times[each].push(performance.now() - start)
    }
  }

  const ratios = (each) =>
    summary(
      times[each].map((time, i) => time / times.peer[i]),
      3,
    )
  row(`${label}, runSync, time ratio`, PEER, ...ratios('runSync'), target)
  row(`${label}, await run, time ratio`, PEER, ...ratios('run'))
  row(`${label}, control, time ratio`, PEER, ...ratios('control'))
  const micros = (each) => `${each} ${((1000 * quantile(times[each], 0.5)) / calls).toFixed(1)} µs`
  console.error(`${label}: ${names.map(micros).join(', ')}`)
}

main(...process.argv.slice(2))
