'use strict'

// For React Native's autolinking, which finds tenure.podspec by itself.
module.exports = {
  dependency: { platforms: { android: { sourceDir: 'bindings/react-native/android' } } },
}
