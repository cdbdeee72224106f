'use strict'

const { flip } = require('../test/flips')
const { row } = require('./common')

const [name, times, steady] = process.argv.slice(2)
flip(name, Number(times)).then(({ held, drift, highest }) => {
  const label = `${times} flips of ${name}${steady ? ', V8 without its own threads' : ''}`
  row(`${label}, given back by each, MiB`, '', held.toFixed(1))
  row(`${label}, drift, MiB`, '', drift.toFixed(1), '', steady ? '< 1' : '')
  row(`${label}, background's highest above its first, MiB`, '', highest.toFixed(1))
})
