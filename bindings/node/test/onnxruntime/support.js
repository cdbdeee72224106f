'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { DEV, ROOT, execute, link, made, temporary } = require('../support')

const CLIENTS = path.join(DEV, 'node-clients/node_modules')
const OLDER = path.join(DEV, 'older/onnxruntime-1.18.0/npm')
const USES = path.join(__dirname, '../../tools/clients/uses.mjs')
const REGISTER = ['--import', 'tenure/onnxruntime/register']
const PACKAGES = {
  'node_modules/onnxruntime-common': `${CLIENTS}/onnxruntime-common`,
  'node_modules/onnxruntime-node': `${CLIENTS}/onnxruntime-node`,
}

// The engine is to come from the app's own package.
delete process.env.TENURE_ONNXRUNTIME

/** An app with these files. An absolute path makes a link to it, and anything else is the text. */
function makeApp(t, files) {
  const app = temporary(t)
  const all = { 'node_modules/tenure': ROOT, 'model.onnx': made('batch.onnx'), ...files }
  for (const [name, content] of Object.entries(all)) {
    const file = path.join(app, name)
    fs.mkdirSync(path.dirname(file), { recursive: true })
    if (path.isAbsolute(content)) link(content, file)
    else fs.writeFileSync(file, content)
  }
  return app
}

/** What Node prints, where it succeeds and has nothing to complain of. */
async function printed(cwd, args, env) {
  const options = { cwd, env: { ...process.env, ...env } }
  const { status, stdout, stderr } = await execute(process.execPath, args, options)
  assert.deepEqual({ status, stderr }, { status: 0, stderr: '' })
  return stdout.trim()
}

module.exports = { CLIENTS, OLDER, PACKAGES, REGISTER, USES, makeApp, printed }
