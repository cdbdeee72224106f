'use strict'

// Runs the examples of docs/javascript.md. A comment `// prints TEXT` is checked against the output.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { HOSTS, ROOT, SLACK, execute, link, made, needs, real, temporary } = require('./support')

const page = fs.readFileSync(path.join(ROOT, 'docs/javascript.md'), 'utf8')
const examples = [...page.matchAll(/^```(js|ts)\n(.*?)^```/gms)]
const tools = path.join(__dirname, '../node_modules')

// Stands in for what the examples use of React Native and its bundler.
const REACT_NATIVE = `
  const { AppState } = require(${JSON.stringify(require.resolve('./app-state'))})
  exports.AppState = new AppState()
  exports.Image = { resolveAssetSource: () => ({ uri: 'file://' + require('fs').realpathSync('pose.tflite') }) }
  globalThis.require = () => 1`

function makeApp(t) {
  const app = temporary(t)
  const links = {
    'node_modules/tenure': ROOT,
    'model.onnx': made('batch.onnx'),
    'classifier.onnx': made('classifier.onnx'),
    'pose.tflite': real('pose_landmark_heavy.tflite'),
  }
  fs.mkdirSync(path.join(app, 'node_modules/react-native'), { recursive: true })
  fs.writeFileSync(path.join(app, 'node_modules/react-native/index.js'), REACT_NATIVE)
  for (const [name, target] of Object.entries(links)) link(target, path.join(app, name))
  return app
}

test('the page has examples', () => assert.ok(examples.length > 4))

for (const { 1: language, 2: code, index } of examples) {
  test(
    `the example at line ${page.slice(0, index).split('\n').length}`,
    language === 'ts' ? needs('bun for Windows') : {},
    async (t) => {
      const cwd = makeApp(t)
      const file = `example.m${language}`
      fs.writeFileSync(path.join(cwd, file), code)
      if (language === 'ts') {
        const options = '--noEmit --strict --module node16 --target es2022'.split(' ')
        const checked = await execute(path.join(tools, '.bin/tsc'), [...options, file], { cwd })
        assert.equal(checked.status, 0, checked.stdout)
      }
      const [command, ...args] = language === 'ts' ? HOSTS.bun : [process.execPath]
      const { status, stdout, stderr } = await execute(command, [...args, file], { cwd })
      assert.equal(status, 0, stderr)
      const printed = [...code.matchAll(/\/\/ prints (.*\n)/g)].map(([, line]) => line)
      assert.equal(stdout, printed.join(''))
    },
  )
}

test('the camera example shows the memory going and coming back', async () => {
  const example = path.join(ROOT, 'examples/node/camera.mjs')
  const { status, stdout, stderr } = await execute(process.execPath, [
    example,
    real('pose_landmark_heavy.tflite'),
  ])
  assert.equal(status, 0, stderr)
  const figures = (states) =>
    [...stdout.matchAll(RegExp(`^(?:${states}) +(\\d+) MiB`, 'gm'))].map(([, size]) => Number(size))
  const [up, down] = [figures('active'), figures('background|disposed')]
  assert.deepEqual([up.length, down.length], [3, 3])
  assert.ok(Math.min(...up) - Math.max(...down) > 100 - SLACK, stdout)
})
