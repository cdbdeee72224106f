'use strict'

// That library's names and messages. React Native uses this file too.

const { TenureError } = require('../errors')
const { LOAD_OPTIONS } = require('../load-options')
const { checkArray, checkOptions, checkSignal, toText } = require('../options')

/** @import * as api from '../../types/fast-tflite' */

/** The core's names, where react-native-fast-tflite has its own. */
const DELEGATES = new Map([
  ['metal', 'gpu'],
  ['android-gpu', 'gpu'],
  ['core-ml', 'coreml'],
])

/** The other two are an argument of their own, and always the graph's. */
const OWN_LOAD_OPTIONS = LOAD_OPTIONS.filter((key) => key !== 'delegates' && key !== 'order')

/** @param {string} delegate */
const coreName = (delegate) => DELEGATES.get(delegate) ?? delegate

/**
 * Checks the arguments of `loadTensorflowModel`.
 * @param {readonly api.TensorflowModelDelegate[]} asked
 * @param {api.TfliteLoadOptions | undefined} given
 */
function checkLoad(asked, given) {
  checkArray(asked, 'delegates')
  for (const delegate of asked) toText(delegate ?? null, "A delegate's name")
  const options = checkOptions(given, OWN_LOAD_OPTIONS)
  checkSignal(options.signal)
  // A list replaces the core's default, which is still to take what the others leave.
  const rest = asked.length === 0 || asked.includes('cpu') ? [] : ['xnnpack']
  const delegates = [...new Set([...asked.map(coreName), ...rest])]
  return { options, delegates }
}

/** @param {unknown} error */
function prefixed(error) {
  if (error instanceof TenureError && !error.message.startsWith('TFLite: ')) {
    error.message = `TFLite: ${error.message}`
  }
  return error
}

/**
 * @template T
 * @param {() => T} action
 */
function withPrefix(action) {
  try {
    return action()
  } catch (error) {
    throw prefixed(error)
  }
}

module.exports = { checkLoad, coreName, prefixed, withPrefix }
