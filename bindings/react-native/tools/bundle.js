'use strict'
// Bundles apps as an Android release build does: Metro, then Hermes's compiler.

const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { getAndroidResourceIdentifier } = require('@react-native/asset-utils')
const Metro = require('metro')
const configure = require('./metro')

const hermesc = require.resolve('hermes-compiler/hermesc/linux64-bin/hermesc')

/**
 * Writes the assets into one file, each aligned to four bytes only, as zipalign leaves them.
 * @param {readonly any[]} assets
 * @param {string} folder
 */
function packResources(assets, folder) {
  const parts = []
  let index = ''
  let offset = 0
  for (const asset of assets) {
    const gap = Buffer.alloc(52 + (-offset & 3))
    const bytes = fs.readFileSync(asset.files[0])
    parts.push(gap, bytes)
    index += `${getAndroidResourceIdentifier(asset)}\t${offset + gap.length}\t${bytes.length}\n`
    offset += gap.length + bytes.length
  }
  fs.writeFileSync(`${folder}/resources.bin`, Buffer.concat(parts))
  fs.writeFileSync(`${folder}/resources.txt`, index)
}

/**
 * Returns, for each file, the folder under `out` that the host runs.
 * @param {string[]} files
 * @param {string} out
 */
module.exports = async function bundle(files, out) {
  const server = await Metro.runMetro(configure(files), { watch: false })
  try {
    const folders = []
    for (const app of files) {
      const options = {
        .../** @type {any} */ (server.constructor).DEFAULT_BUNDLE_OPTIONS,
        entryFile: path.resolve(__dirname, '../host/js/entry.js'),
        customResolverOptions: { app },
        platform: 'android',
        dev: false,
        minify: false,
        unstable_transformProfile: 'hermes-stable',
      }
      const { code, assets = [] } = await server.build(options, { withAssets: true })
      const folder = path.join(out, path.basename(app, '.js'))
      fs.mkdirSync(folder, { recursive: true })
      fs.writeFileSync(`${folder}/app.js`, code)
      execFileSync(hermesc, ['-O', '-w', '-emit-binary', '-out', 'app.hbc', `${folder}/app.js`], {
        cwd: folder,
      })
      packResources(assets, folder)
      folders.push(folder)
    }
    return folders
  } finally {
    await server.end()
  }
}
