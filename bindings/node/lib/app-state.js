'use strict'

// React Native uses this file too.

const { hasCode, invalid, show } = require('./errors')
const { checkArray, checkFunction, checkOptions } = require('./options')

/** @import * as api from '../types' */

/**
 * Called when this runtime has loaded a model, before its caller gets it.
 * @type {Set<() => void>}
 */
const loadWatchers = new Set()

/** @type {(allModels: api.Steerable) => typeof api.followAppState} */
const followerOf = (allModels) => (appState, options) => {
  const { models = [allModels], onError = console.warn } = checkOptions(options, [
    'models',
    'onError',
  ])
  checkFunction(appState?.addEventListener, "The app state's addEventListener")
  checkFunction(onError, 'onError')
  checkArray(models, 'models')
  for (const model of models) {
    if (!model?.suspendAsync) throw invalid(`models must hold models, not ${show(model)}`)
  }
  let inBackground = false

  /** @param {(model: api.Steerable) => Promise<void>} action */
  const forEachModel = (action) => {
    for (const model of models) {
      action(model).catch((error) => hasCode(error, 'TN_DISPOSED') || onError(error))
    }
  }
  const hold = () => forEachModel((model) => model.suspendAsync({ hold: true }))
  const holdLateLoad = () => {
    if (inBackground && models.includes(allModels)) hold()
  }

  /** @param {string | null | undefined} state Others, such as `inactive`, pass in a moment. */
  const follow = (state) => {
    if (state === 'background' && !inBackground) {
      inBackground = true
      hold()
    } else if (state === 'active' && inBackground) {
      inBackground = false
      // The first run reloads, so a model that is not needed again stays suspended.
      forEachModel((model) => model.resumeAsync({ lazy: true }))
    }
  }

  const subscriptions = [
    appState.addEventListener('change', follow),
    appState.addEventListener('memoryWarning', () => forEachModel((model) => model.trimAsync())),
  ]
  loadWatchers.add(holdLateLoad)
  follow(appState.currentState)

  return () => {
    for (const subscription of subscriptions.splice(0)) subscription.remove()
    loadWatchers.delete(holdLateLoad)
    follow('active')
  }
}

module.exports = { followerOf, loadWatchers }
