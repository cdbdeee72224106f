'use strict'

// Libraries built on onnxruntime-node, unchanged and with their defaults, with and without
// tenure/onnxruntime/register.

const assert = require('node:assert/strict')
const { execFileSync, fork } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { DEV, sleep } = require('../test/support')
const { CLIENTS } = require('../test/onnxruntime/support')
const { PEER, quantile, row, summary } = require('./common')

const PAIRS = 31
const IDLE_MS = 15_000
const BUSY_MS = 20_000
const LIVES = 5
// The engine's threads spin for a while after a run, which must not be in the next side's time.
const REST_MS = 50

const SUBJECTS = {
  embeddings: {
    label: 'transformers.js',
    use: ['embeddings', { dtype: 'fp32', size: 16 }],
    file: 'minilm/onnx/model.onnx',
  },
  quantized: {
    label: 'transformers.js, 8-bit',
    use: ['embeddings', { dtype: 'q8', size: 16 }],
    file: 'minilm/onnx/model_quantized.onnx',
  },
  generation: {
    label: 'transformers.js, generation',
    use: ['generation', { name: 'decoder', prompt: 64, tokens: 16 }],
    file: 'decoder/onnx/model.onnx',
  },
  session: {
    label: 'A session with no library',
    use: ['session', { size: 16 }],
    file: 'minilm/onnx/model.onnx',
  },
  fastembed: {
    label: 'fastembed, 8-bit',
    use: ['fastembed', { size: 16 }],
    file: 'minilm/onnx/model_quantized.onnx',
  },
}

async function start(side, { use }) {
  const register = side === 'tenure' ? ['--import', 'tenure/onnxruntime/register'] : []
  const child = fork(path.join(__dirname, 'client.js'), {
    cwd: __dirname,
    execArgv: ['--expose-gc', ...register],
    serialization: 'advanced',
  })
  child.on('exit', (status) => assert.equal(status, 0))
  const ask = async (...message) => {
    child.send(message)
    return (await once(child, 'message'))[0]
  }
  await ask('start', ...use)
  return { ask, end: () => child.disconnect() }
}

/** `turn` gives one side's answer and time in one round. */
async function compare(subject, what, target, first, turn) {
  const sides = { peer: await start('peer', subject), control: await start('peer', subject) }
  sides.tenure = await start('tenure', subject)
  const names = Object.keys(sides)
  for (const name of names) await first(sides[name].ask)

  const rounds = []
  for (let round = 0; round < PAIRS + 2; round++) {
    const results = {}
    for (const name of round % 2 ? names : names.toReversed()) {
      await sleep(REST_MS)
      results[name] = await turn(sides[name].ask, round)
    }
    assert.deepEqual(results.tenure.value, results.peer.value)
    if (round >= 2) rounds.push(results)
  }
  for (const name of names) sides[name].end()

  const ratios = (name) => rounds.map((it) => it[name].time / it.peer.time)
  row(`${subject.label}, ${what}, time ratio`, PEER, ...summary(ratios('tenure'), 3), target)
  row(`${subject.label}, ${what}, control, time ratio`, PEER, ...summary(ratios('control'), 3))
  const times = rounds.map(({ peer }) => peer.time)
  console.error(`${subject.label}, ${what}: the peer takes ${quantile(times, 0.5).toFixed(0)} ms`)
}

/** What a side has over its baseline, at each stage. */
async function stages(side, subject) {
  const { ask, end } = await start(side, subject)
  // What a trimmed peer still has after its release is the library's own, and the engine's.
  const settle = () => side === 'trimmed' && ask('trimHeap')
  await settle()
  const { value: before } = await ask('memory')
  const growth = async () => {
    const { value } = await ask('memory')
    return Object.fromEntries(Object.keys(value).map((key) => [key, value[key] - before[key]]))
  }
  const inUse = async () => {
    for (let round = 0; round < 5; round++) await ask('run', round)
    return growth()
  }
  await ask('open')
  const used = await inUse()
  await sleep(IDLE_MS)
  const idle = await growth()
  const again = await inUse()
  await ask('release')
  await settle()
  const left = await growth()
  for (let life = 0; side === 'tenure' && life < LIVES; life++) {
    await ask('open')
    await inUse()
    await ask('release')
  }
  const last = await growth()
  end()
  return { 'in use': used, idle, 'in use again': again, 'after release': left, last }
}

/** What a side has over its baseline after calls with no pause, and no collection but V8's own. */
async function busy(side, subject) {
  const { ask, end } = await start(side, subject)
  const { value: before } = await ask('memory')
  await ask('open')
  const until = performance.now() + BUSY_MS
  for (let round = 0; performance.now() < until; round++) await ask('run', round % 5)
  const { value: held } = await ask('uncollected')
  end()
  return { all: held.all - before.all, outside: held.outside - before.native }
}

const MEASURES = {
  time: (subject) =>
    compare(
      subject,
      'a call',
      '<= 1.05',
      (ask) => ask('open'),
      (ask, round) => ask('run', round),
    ),

  load: (subject) =>
    compare(
      subject,
      'loading and a first call',
      '',
      () => {},
      async (ask, round) => {
        const [opened, ran] = [await ask('open'), await ask('run', round)]
        await ask('release')
        return { value: ran.value, time: opened.time + ran.time }
      },
    ),

  async busy(subject) {
    const [peer, ours] = [await busy('peer', subject), await busy('tenure', subject)]
    const parts = { all: '', outside: ", without V8's heap and buffers" }
    for (const [key, part] of Object.entries(parts)) {
      const [mine, theirs] = [ours[key], peer[key]]
      const cells = [(mine / theirs).toFixed(3), `${mine.toFixed(1)} MiB over ${theirs.toFixed(1)}`]
      row(`${subject.label}, busy${part}, memory ratio`, PEER, ...cells, '<= 0.6')
    }
  },

  async memory(subject) {
    const sides = ['peer', 'trimmed', 'tenure'].map((side) => stages(side, subject))
    const [peer, trimmed, { last, ...ours }] = await Promise.all(sides)
    const targets = { 'in use': '<= 0.6', 'in use again': '<= 0.6', idle: '<= 0.15' }
    for (const stage of Object.keys(ours)) {
      const label = `${subject.label}, ${stage}`
      const cells = ({ all, native, mapped, peak }) => [
        all.toFixed(1),
        `outside V8's heap ${native.toFixed(1)}, mapped ${mapped.toFixed(0)}, peak ${peak.toFixed(0)}`,
      ]
      row(`${label}, the peer's, private MiB`, PEER, ...cells(peer[stage]))
      row(`${label}, private MiB`, '', ...cells(ours[stage]))
      const ratio = (ours[stage].all / peer[stage].all).toFixed(3)
      row(`${label}, memory ratio`, PEER, ratio, '', targets[stage])
    }
    // The mapped pages that stay are the engine's code.
    const [held, left] = [ours['in use again'], ours['after release']]
    const whole = held.native + held.mapped - left.mapped
    const back = (kept) => (1 - kept / whole).toFixed(3)
    row(`${subject.label}, share back at release`, '', back(left.native), '', '>= 0.99')
    const each = back((last.native - left.native) / LIVES)
    row(`${subject.label}, share back at each later release`, '', each, '', '>= 0.99')
    const floor = `the peer, with its heap trimmed: ${trimmed['after release'].native.toFixed(1)}`
    row(`${subject.label}, MiB left outside V8's heap`, PEER, left.native.toFixed(1), floor)
  },
}

async function main(measure, name) {
  const subject = SUBJECTS[name]
  const cache = (process.env.TENURE_CACHE = fs.mkdtempSync(path.join(DEV, 'bench-cache-')))
  process.on('exit', () => fs.rmSync(cache, { recursive: true }))
  const model = path.join(DEV, 'node-clients/models', subject.file)
  execFileSync(path.join(__dirname, '../build/tenure'), ['prepare', model], {
    env: { ...process.env, TENURE_ONNXRUNTIME: CLIENTS },
    stdio: ['ignore', 'ignore', 'inherit'],
  })
  await MEASURES[measure](subject)
}

main(...process.argv.slice(2))
