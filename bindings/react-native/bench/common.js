'use strict'

const { installPeer, now } = require('host')

const PEER = 'react-native-fast-tflite'
const print = console.log

/** The peer, without its lines in the log at each load. */
function openPeer() {
  installPeer()
  console.log = () => {}
  return require('react-native-fast-tflite')
}

function row(measure, peer, value, spread = '', target = '') {
  print(['React Native', measure, peer, value, spread, target].join('\t'))
}

function quantile(values, share) {
  return [...values].sort((a, b) => a - b)[Math.round(share * (values.length - 1))]
}

/**
 * Times each side in turn, and prints its ratio to the side named `peer`: the median, and the
 * quartiles. A side is `{ timed, before?, target? }`, and `timed` does `calls` of the thing.
 */
async function compareTimes(label, sides, { pairs, calls = 1 }) {
  const names = Object.keys(sides)
  const times = Object.fromEntries(names.map((name) => [name, []]))
  for (let pair = -2; pair < pairs; pair++) {
    for (const name of pair % 2 ? names : [...names].reverse()) {
      await sides[name].before?.()
      const start = now()
      await sides[name].timed()
      if (pair >= 0) times[name].push(now() - start)
    }
  }
  for (const name of names.filter((each) => each !== 'peer')) {
    const ratios = times[name].map((time, i) => time / times.peer[i])
    const [low, median, high] = [0.25, 0.5, 0.75].map((share) => quantile(ratios, share).toFixed(3))
    row(`${label}, ${name}, time ratio`, PEER, median, `${low}-${high}`, sides[name].target)
  }
  const micros = (name) => `${name} ${((1000 * quantile(times[name], 0.5)) / calls).toFixed(1)} µs`
  console.error(`${label}: ${names.map(micros).join(', ')}`)
}

module.exports = { PEER, compareTimes, openPeer, row }
