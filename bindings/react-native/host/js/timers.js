'use strict'
// The timers. The host's loop asks when the next is due, and runs one at a time.

const native = globalThis.__host

/** @type {Map<number, {due: number, call: () => void, every?: number}>} */
const timers = new Map()
let lastId = 0

function soonest() {
  let found
  for (const entry of timers) {
    if (!found || entry[1].due < found[1].due) found = entry
  }
  return found
}

native.untilNextTimer = () => {
  const found = soonest()
  return found && Math.max(0, found[1].due - native.now())
}

native.runDueTimer = () => {
  const found = soonest()
  if (!found || found[1].due > native.now()) return
  const [id, timer] = found
  if (timer.every === undefined) timers.delete(id)
  else timer.due = native.now() + timer.every
  timer.call()
}

/** @param {boolean} repeats */
function setter(repeats) {
  /** @type {(call: Function, ms?: number, ...values: unknown[]) => number} */
  return (call, ms = 0, ...values) => {
    const every = repeats ? ms : undefined
    timers.set(++lastId, { due: native.now() + ms, call: () => call(...values), every })
    return lastId
  }
}

const setTimeout = setter(false)
/** @param {number} id */
const clear = (id) => void timers.delete(id)

module.exports = {
  setTimeout,
  setInterval: setter(true),
  /** @type {(call: Function, ...values: unknown[]) => number} */
  setImmediate: (call, ...values) => setTimeout(call, 0, ...values),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
}
