'use strict'

const { invalid, show } = require('./errors')
const { listen } = require('./native')
const { checkFunction } = require('./options')
const { toToken } = require('./tokens')

/** @import { Sink } from './native' */

/** The core's bit for each. */
const KINDS = new Map([
  ['trimmed', 1],
  ['suspended', 2],
  ['resumed', 4],
  ['log', 8],
  ['reloaded', 16],
])
const LEVELS = ['verbose', 'info', 'warning', 'error']

/** @type {Set<{ type: string, kind: number, listener: (event: any) => void }>} */
const subscriptions = new Set()
let listening = 0

/** @type {Sink} */
const announce = (kind, id, message, level, bytes) => {
  for (const subscription of subscriptions) {
    const { type, listener } = subscription
    if (subscription.kind !== kind) continue
    const event =
      type === 'log'
        ? { type, level: LEVELS[level], message }
        : { type, token: toToken(id), cause: message, bytes }
    // Outside the addon's call, so that a listener which throws is reported like any other.
    queueMicrotask(() => subscriptions.has(subscription) && listener(event))
  }
}

function update() {
  const kinds = [...subscriptions].reduce((all, { kind }) => all | kind, 0)
  if (kinds !== listening) listen(kinds, announce)
  listening = kinds
}

/**
 * @param {string} type
 * @param {(event: any) => void} listener
 */
function on(type, listener) {
  const kind = KINDS.get(type)
  if (!kind)
    throw invalid(`There is no event ${show(type)}. They are: ${[...KINDS.keys()].join(', ')}`)
  checkFunction(listener, 'A listener')
  const subscription = { type, kind, listener }
  subscriptions.add(subscription)
  update()
  return () => {
    subscriptions.delete(subscription)
    update()
  }
}

module.exports = { on }
