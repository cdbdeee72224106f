'use strict'

// Keeps the event loop turning for a moment after a job is submitted, since going to sleep and being
// woken takes many times as long as a small model's run. The loop serves everything else meanwhile.
// Where no result comes in that moment, as with a large model or one core, it is tried ever more
// seldom.
//
// An awaited run of a tiny model takes 20 µs this way, and 50 µs without: the best of 150 alternating
// batches, on two busy cores. The median is 10 to 40% lower, for about the same processor time.

const { onNextTurn } = require('./host')

const TURNS = 64 // about a microsecond each
const MOST_MISSES = 8

let turnsLeft = 0
let scheduled = false
let misses = 0
let jobsToSkip = 0

function schedule() {
  if (!scheduled) onNextTurn?.(turn)
  scheduled = true
}

function turn() {
  scheduled = false
  if (turnsLeft === 0) return
  if (--turnsLeft > 0) return schedule()
  misses = Math.min(misses + 1, MOST_MISSES)
  jobsToSkip = 2 ** misses - 1
}

function stayAwake() {
  if (jobsToSkip > 0) return void jobsToSkip--
  turnsLeft = TURNS
  schedule()
}

function resultArrived() {
  // One that is there at once proves nothing: on one core, the job ran in the loop's place.
  if (turnsLeft > 0 && turnsLeft < TURNS) misses = 0
  turnsLeft = 0
}

module.exports = { resultArrived, stayAwake }
