'use strict'

// A decoder's loop, which feeds 60 growing outputs back. `decoder PAST` gives the time for a token,
// and asks `decoder PAST SIDE` for each side's peak memory.

const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { real } = require('../test/support')
const { PEER, quantile, row, summary } = require('./common')

const MODEL = path.join(__dirname, '../../../build/bench/decoder.onnx')
const TOKENS = 8 // in one timing, after one that is not timed
const PAIRS = 30
const TARGETS = { runSync: '<= 1.0', run: '<= 1.25', control: '' }

const named = (names, state) => Object.fromEntries(names.map((name, i) => [name, state[i]]))

/** Gives a step from one state to the next, and the way to make a tensor for the first. */
async function open(side, file = MODEL) {
  if (side === 'peer' || side === 'control') {
    const { InferenceSession, Tensor } = require(PEER)
    const session = await InferenceSession.create(file, { intraOpNumThreads: 1 })
    const step = async (state) => {
      const outputs = await session.run(named(session.inputNames, state))
      return session.outputNames.map((name) => outputs[name])
    }
    return {
      step,
      tensor: (data, shape) => new Tensor(data, shape),
      close: () => session.release(),
    }
  }
  const model = await require('tenure').load(file, { threads: 1 })
  const names = model.inputs.map(({ name }) => name)
  const step =
    side === 'runSync'
      ? (state) => Object.values(model.runSync(named(names, state)))
      : async (state) => Object.values(await model.run(named(names, state)))
  return { step, tensor: (data, shape) => ({ data, shape }), close: () => model.dispose() }
}

function firstState({ tensor }, past) {
  const data = Float32Array.from({ length: 3 * past * 64 }, (_, i) => (i % 251) / 251)
  const cache = tensor(data, [1, 3, past, 64])
  return [tensor(new Float32Array(192).fill(1), [1, 192]), ...Array(60).fill(cache)]
}

// An async function keeps its parameters as they were at its last `await`. If the state were one,
// the state before it would stay alive throughout each runSync, and on that side alone.
async function decode(side, first, tokens) {
  let state = first
  for (let i = 0; i < tokens; i++) state = await side.step(state)
  return state
}

async function peak(name, past) {
  const field = (key) =>
    parseInt(fs.readFileSync('/proc/self/status', 'utf8').split(`${key}:`)[1]) / 1024
  const tiny = await open(name, real('tiny.onnx'))
  await tiny.step(Array(2).fill(tiny.tensor(new Float32Array(60), [3, 4, 5])))
  await tiny.close()
  const state = firstState(tiny, past)
  fs.writeFileSync('/proc/self/clear_refs', '5')
  const before = field('VmRSS')
  await decode(await open(name), state, 64)
  console.log((field('VmHWM') - before).toFixed(0))
}

async function main(past) {
  const names = ['peer', ...Object.keys(TARGETS)]
  const [sides, times, answers] = [{}, {}, {}]
  for (const name of names) [sides[name], times[name]] = [await open(name), []]
  for (let pair = -1; pair < PAIRS; pair++) {
    for (const name of pair % 2 ? names : names.toReversed()) {
      const state = await decode(sides[name], firstState(sides[name], past), 1)
      const start = performance.now()
      answers[name] = (await decode(sides[name], state, TOKENS))[0].data
      if (pair >= 0) times[name].push((performance.now() - start) / TOKENS)
    }
  }
  const peakOf = (name) => `${execFileSync(process.execPath, [__filename, past, name])}`.trim()
  const theirs = peakOf('peer')
  for (const [name, target] of Object.entries(TARGETS)) {
    assert.deepEqual(answers[name], answers.peer)
    const label = `Decoder at ${past} past tokens, ${name}`
    const ratios = times[name].map((time, i) => time / times.peer[i])
    const peer = `${PEER}: ${quantile(times.peer, 0.5).toFixed(1)} ms`
    row(`${label}, time ratio`, peer, ...summary(ratios, 3), target)
    if (target) row(`${label}, MiB at peak`, `${PEER}: ${theirs}`, peakOf(name))
  }
}

const [past, side] = process.argv.slice(2)
if (side) peak(side, Number(past))
else main(Number(past))
