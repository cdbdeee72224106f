'use strict'
// React Native's transformer, with the plugin that an app's babel.config.js adds for worklets.

const stock = require('@react-native/metro-babel-transformer')

exports.getCacheKey = stock.getCacheKey

/** @param {{plugins?: unknown[]}} file */
exports.transform = (file) =>
  stock.transform({
    ...file,
    plugins: [...(file.plugins ?? []), require.resolve('react-native-worklets/plugin')],
  })
