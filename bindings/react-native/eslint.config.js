'use strict'

const node = require('../node/eslint.config.js')

module.exports = [
  ...node,
  {
    files: ['**/*.{js,jsx}'],
    languageOptions: { globals: { gc: false, residentMiB: false, __DEV__: false } },
  },
]
