'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const vm = require('node:vm')
const { HOSTS, execute, made, needs, temporary } = require('./support')

const addon = path.join(require('../lib/host').binaryFolder(), 'tenure.node')

for (const [name, [command, ...args]] of Object.entries(HOSTS)) {
  test(`runs under ${name}`, needs(`${name} for Windows`), async (t) => {
    const env = { ...process.env, DENO_DIR: temporary(t) }
    const { status, stdout, stderr } = await execute(
      command,
      [...args, path.join(__dirname, 'other-host.mjs')],
      { env },
    )
    assert.deepEqual({ status, stdout }, { status: 0, stdout: `${name}\n` }, stderr)
  })
}

test(
  'the addon needs only Node-API, tenure and C, and no external buffers',
  needs('nm'),
  async () => {
    const { stdout } = await execute('nm', ['-D', '--undefined-only', addon])
    const needed = [...stdout.matchAll(/ U (\S+)/g)].map(([, symbol]) => symbol)
    assert.ok(needed.includes('napi_create_arraybuffer'))
    assert.deepEqual(
      needed.filter((symbol) => !/^(napi_|tn_)|@GLIBC/.test(symbol)),
      [],
    )
    assert.deepEqual(
      needed.filter((symbol) => /external_(array)?buffer|uv_|async_work/.test(symbol)),
      [],
    )
  },
)

test('tenure/fast-tflite runs with no Node module, no Node global and no Symbol.dispose', async () => {
  const context = vm.createContext()
  const modules = new Map()
  const requireFrom = (folder) => (name) => {
    assert.match(name, /^\./)
    if (name === '../build/tenure.node') return require(addon)
    const file = require.resolve(path.join(folder, name))
    if (!modules.has(file)) {
      modules.set(file, { exports: {} })
      const options = { parsingContext: context, filename: file }
      const define = vm.compileFunction(
        fs.readFileSync(file, 'utf8'),
        ['module', 'require'],
        options,
      )
      define(modules.get(file), requireFrom(path.dirname(file)))
    }
    return modules.get(file).exports
  }
  const { loadTensorflowModel } = requireFrom(__dirname)('../lib/fast-tflite')
  const model = await loadTensorflowModel({ url: made('batch.tflite') }, [])
  const [y] = await model.run([new ArrayBuffer(12)])
  assert.deepEqual([...new Float32Array(y)], [1, 1, 1])
  model[vm.runInContext("Symbol.dispose ?? Symbol.for('Symbol.dispose')", context)]()
  assert.throws(() => model.inputs, { message: 'TFLite: Model was disposed!' })
  for (const file of modules.keys()) assert.doesNotMatch(fs.readFileSync(file, 'utf8'), /['"]node:/)
})
