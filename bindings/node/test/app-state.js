'use strict'

/** Shaped like React Native's AppState. */
class AppState {
  listeners = new Set()

  constructor(currentState = 'active') {
    this.currentState = currentState
  }

  addEventListener(type, listener) {
    const entry = { type, listener }
    this.listeners.add(entry)
    return { remove: () => this.listeners.delete(entry) }
  }

  emit(type, state) {
    if (type === 'change') this.currentState = state
    for (const entry of this.listeners) if (entry.type === type) entry.listener(state)
  }
}

module.exports = { AppState }
