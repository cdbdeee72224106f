'use strict'
// What `react-native` resolves to: its own modules, but only those that need no screen.

exports.AppState = require('react-native/Libraries/AppState/AppState').default
exports.DeviceEventEmitter =
  require('react-native/Libraries/EventEmitter/RCTDeviceEventEmitter').default
exports.Image = {
  resolveAssetSource: require('react-native/Libraries/Image/resolveAssetSource').default,
}
exports.NativeModules = require('react-native/Libraries/BatchedBridge/NativeModules').default
exports.Platform = require('react-native/Libraries/Utilities/Platform').default
exports.TurboModuleRegistry = require('react-native/Libraries/TurboModule/TurboModuleRegistry')
