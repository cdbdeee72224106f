'use strict'

// What only Windows asks. The package is the prebuilt one, as npm has installed it.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { pathToFileURL } = require('node:url')
const { load } = require('tenure')
const { ROOT, execute, floats, link, made, temporary } = require('../support')

const BATCH = made('batch.onnx')
const deep = (folder) => path.join(folder, ...Array(5).fill('größe 模型 '.repeat(7) + 'x'))

test('a path or a file URL may have a drive, either slash, and more than 260 characters', async (t) => {
  const folder = deep(temporary(t))
  link(made('external'), folder)
  const file = path.join(folder, 'model.onnx')
  const { href } = pathToFileURL(file)
  const forms = [file, file.replaceAll('\\', '/'), path.toNamespacedPath(file), href]
  for (const source of [...forms, href.replace('///', '//localhost/')]) {
    const model = await load(source, { isolate: source === file })
    assert.equal(model.path, file)
    assert.equal(model.runSync(new Float32Array(256)).y.data[200], 200)
    model.dispose()
  }
  await assert.rejects(load('file:///no/drive.onnx'), { code: 'TN_INVALID_ARGUMENT' })
})

test("a loaded model's file can be written over and removed", async (t) => {
  const file = path.join(temporary(t), 'model.tflite')
  fs.copyFileSync(made('batch.tflite'), file)
  const model = await load(file)
  fs.writeFileSync(file, 'no model')
  fs.rmSync(file)
  model.suspend()
  assert.deepEqual(model.runSync(floats(0, 1, 2)).y.data, floats(1, 3, 5))
  model.dispose()
})

test("a host of another name, with the package on a long path and the engine in the user's cache", async (t) => {
  const home = temporary(t)
  const host = path.join(home, 'My App.exe')
  const library = path.join(home, 'tenure/engines/onnx/onnxruntime.dll')
  fs.copyFileSync(process.execPath, host)
  fs.cpSync(path.join(process.env.TENURE_ONNXRUNTIME, 'onnxruntime.dll'), library)
  link(ROOT, deep(home))

  const script = `(async () => {
    const { load, startEngine } = require(${JSON.stringify(deep(home))})
    for (const isolate of [false, true]) {
      console.log((await load(${JSON.stringify(BATCH)}, { isolate })).runSync([[0, 1, 2]]).y.data.join())
    }
    console.log(startEngine('onnx').library)
  })()`
  const env = { ...process.env, LOCALAPPDATA: home, XDG_CACHE_HOME: '', TENURE_ONNXRUNTIME: '' }
  assert.deepEqual(await execute(host, ['-e', script], { env, cwd: home }), {
    status: 0,
    stdout: `1,3,5\n1,3,5\n${library}\n`,
    stderr: '',
  })
})

// As npm's shim does, which Wine's cmd cannot run.
test("the package's bin runs the command, and passes on its status", async () => {
  const bin = path.join(ROOT, require('tenure/package.json').bin.tenure)
  const tenure = (...args) => execute(process.execPath, [bin, ...args])
  const { stdout, stderr } = await tenure('run', BATCH, 'x=0,1,2', '--json')
  assert.deepEqual(stdout && JSON.parse(stdout).outputs[0].data, [1, 3, 5], stderr)
  assert.equal((await tenure('nonsense')).status, 2)
})

test('a build from source says what it needs', async () => {
  const env = { ...process.env, PATH: '' }
  const script = path.join(ROOT, 'bindings/node/install.js')
  const { status, stderr } = await execute(process.execPath, [script], { env })
  assert.equal(status, 1)
  assert.match(stderr, /CMake.*MinGW-w64/)
})
