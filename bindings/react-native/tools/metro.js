'use strict'
// Metro's configuration: React Native's own, for an app that has installed this checkout.

const fs = require('node:fs')
const path = require('node:path')
const { getDefaultConfig, mergeConfig } = require('@react-native/metro-config')

const root = path.resolve(__dirname, '../../..')
const host = path.resolve(__dirname, '../host/js')
const dev = fs.realpathSync(String(process.env.TENURE_DEV))
const modules = path.join(dev, 'react-native/node_modules')

/** @type {import('metro-resolver').CustomResolver} */
function resolveRequest(context, name, platform) {
  const resolve = (/** @type {string} */ to) => context.resolveRequest(context, to, platform)
  if (name === 'the-app') return resolve(String(context.customResolverOptions.app))
  if (name === 'host') return resolve(`${host}/index.js`)
  if (name === 'react-native') return resolve(`${host}/react-native.js`)
  // Nitro's views and worklets' hot reloading would bring in the renderer.
  if (/^react-native\/.*\/(NativeComponentRegistry|HMRClient)$/.test(name)) return { type: 'empty' }
  return resolve(/^react-native\/(Libraries|src)\//.test(name) ? `${modules}/${name}` : name)
}

/** @param {string[]} files the apps that will be bundled */
module.exports = (files) => {
  const defaults = getDefaultConfig(root)
  const models = { models: `${dev}/models`, made: `${dev}/made` }
  const outside = files.map((file) => path.dirname(file)).filter((to) => !to.startsWith(`${root}/`))
  return mergeConfig(defaults, {
    watchFolders: [root, modules, `${dev}/npm/@mediapipe`, ...Object.values(models), ...outside],
    maxWorkers: 1,
    reporter: { update() {} },
    cacheStores: ({ FileStore }) => [new FileStore({ root: `${dev}/react-native/metro` })],
    fileMapCacheDirectory: `${root}/build/react-native`,
    resolver: {
      assetExts: [...defaults.resolver.assetExts, 'tflite'],
      blockList: [`${root}/build/`, `${root}/bindings/.*/node_modules`].map((at) =>
        RegExp(`^${at}`),
      ),
      extraNodeModules: { tenure: root, ...models },
      nodeModulesPaths: [modules],
      resolveRequest,
      useWatchman: false,
    },
    serializer: { getModulesRunBeforeMainModule: () => [] },
    transformer: { babelTransformerPath: require.resolve('./babel.js') },
  })
}
