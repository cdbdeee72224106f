'use strict'

// Asking for a log level means wanting to see the log, which tenure otherwise keeps quiet. Messages
// do not say whose they are, so the lowest level asked for holds for all.

const { on } = require('../events')
const { LEVELS } = require('./settings')

let lowest = Infinity

/** @param {number | undefined} level */
function showLogs(level) {
  if (level === undefined || level >= lowest) return
  if (lowest === Infinity) {
    on('log', (event) => LEVELS.indexOf(event.level) >= lowest && console.error(event.message))
  }
  lowest = level
}

module.exports = { showLogs }
