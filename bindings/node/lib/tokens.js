'use strict'

// A token is a model's id as text, which every way of passing messages can carry. A layer may add
// words of its own after a space.

const { invalid, show } = require('./errors')
const { native } = require('./native')

const PREFIX = `tenure:${native.processMark().toString(16)}:`

/** @param {bigint} id */
function toToken(id) {
  return PREFIX + id.toString(16)
}

/** @param {unknown} token */
function fromToken(token) {
  const match = typeof token === 'string' && /^(tenure:[\da-f]+:)([\da-f]{1,16})(?: |$)/.exec(token)
  if (!match) throw invalid(`attach takes a model's token, not ${show(token)}`)
  if (match[1] !== PREFIX)
    throw invalid("That token is from another process. Load the model's recipe() there instead.")
  return BigInt(`0x${match[2]}`)
}

module.exports = { fromToken, toToken }
