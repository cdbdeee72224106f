'use strict'

// The drop-in in apps of each layout, each in a process of its own.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { DEV, ROOT, SLOW, execute, link, made, needs } = require('../support')
const { CLIENTS, OLDER, PACKAGES, REGISTER, makeApp, printed } = require('./support')

/** Statements that print whether `ort` gives right answers in its own tensors, and on what. */
const check = (ort = 'ort') => `{
  const session = await ${ort}.InferenceSession.create('model.onnx')
  const { y } = await session.run({ x: new ${ort}.Tensor(Float32Array.of(0, 1, 2), [1, 3]) })
  console.log(y instanceof ${ort}.Tensor, y.data.join(), session.model?.engineVersion)
  await session.release()
}`
const esm = (name) => `import * as ort from '${name}'\n${check()}`
const commonjs = (name) => `const ort = require('${name}');(async () => ${check()})()`
const right = (version = '1.31.1') => `true 1,3,5 ${version}`

/** A copy of a package's JavaScript, with links to its binaries. */
function copy(from, to) {
  fs.cpSync(from, to, { recursive: true, filter: (file) => path.basename(file) !== 'bin' })
  if (fs.existsSync(`${from}/bin`)) link(`${from}/bin`, `${to}/bin`)
}

test('register reaches import and require, however it is given', SLOW, async (t) => {
  const app = makeApp(t, {
    ...PACKAGES,
    'app.mjs': esm('onnxruntime-node'),
    'app.cjs': commonjs('onnxruntime-node'),
    'late.mjs': `import { InferenceSession, Tensor } from 'onnxruntime-node'
      import 'tenure/onnxruntime/register'
      const ort = { InferenceSession, Tensor }
      ${check()}`,
  })
  assert.equal(await printed(app, ['app.mjs']), right('undefined'))
  assert.equal(await printed(app, [...REGISTER, 'app.mjs']), right())
  assert.equal(await printed(app, ['app.cjs'], { NODE_OPTIONS: REGISTER.join(' ') }), right())
  assert.equal(await printed(app, ['--require', REGISTER[1], 'app.cjs']), right())
  assert.equal(await printed(app, ['late.mjs']), right())
})

test('register loads nothing more into a program that has no use for it', async (t) => {
  const code = 'Object.keys(require.cache).length'
  assert.equal(await printed(makeApp(t), [...REGISTER, '-p', code]), '1')
})

test('register reaches workers', async (t) => {
  const app = makeApp(t, {
    ...PACKAGES,
    'worker.mjs': esm('onnxruntime-node'),
    'worker.cjs': commonjs('onnxruntime-node'),
    'app.mjs': `import { once } from 'node:events'
      import { Worker } from 'node:worker_threads'
      await Promise.all(['./worker.mjs', './worker.cjs'].map((it) => once(new Worker(it), 'exit')))
      ${esm('onnxruntime-node')}`,
  })
  assert.equal(await printed(app, [...REGISTER, 'app.mjs']), Array(3).fill(right()).join('\n'))
})

test(
  "each library keeps its own copy, in npm's layout or pnpm's, and the first gives the engine",
  needs('symbolic links'),
  async (t) => {
    const app = makeApp(t, {
      ...PACKAGES,
      'node_modules/nested/index.js': "module.exports = require('onnxruntime-node')",
      'node_modules/.pnpm/linked/node_modules/linked/index.js':
        "module.exports = require('onnxruntime-node')",
      'app.mjs': `import top from 'tenure/onnxruntime'
      import nested from 'nested'
      import linked from 'linked'
      ${['nested', 'linked', 'top'].map((it) => check(it)).join('\n')}
      console.log(new Set([top, nested, linked].map((it) => it.Tensor)).size)`,
    })
    const inApp = (...names) => path.join(app, 'node_modules', ...names)
    const store = (name) => inApp('.pnpm', name, 'node_modules', name)
    for (const name of ['onnxruntime-node', 'onnxruntime-common']) {
      copy(`${OLDER}/${name}`, inApp('nested/node_modules', name))
      copy(`${CLIENTS}/${name}`, store(name))
    }
    fs.symlinkSync(store('linked'), inApp('linked'))
    fs.symlinkSync(store('onnxruntime-node'), `${store('linked')}/../onnxruntime-node`)
    fs.symlinkSync(
      store('onnxruntime-common'),
      `${store('onnxruntime-node')}/../onnxruntime-common`,
    )
    const lines = (await printed(app, [...REGISTER, 'app.mjs'])).split('\n')
    assert.deepEqual(lines, [...Array(3).fill(right('1.18.0')), '3'])
  },
)

test('TENURE_ONNXRUNTIME chooses the engine, and a wrong one is an error', SLOW, async (t) => {
  const cwd = makeApp(t, { ...PACKAGES, 'app.mjs': esm('tenure/onnxruntime') })
  assert.equal(await printed(cwd, ['app.mjs']), right())
  assert.equal(await printed(cwd, ['app.mjs'], { TENURE_ONNXRUNTIME: OLDER }), right('1.18.0'))
  await assert.rejects(printed(cwd, ['app.mjs'], { TENURE_ONNXRUNTIME: cwd }), /TN_NO_ENGINE/)
})

test(
  'a package whose engine tenure cannot use keeps its sessions, with one warning',
  SLOW,
  async (t) => {
    const cwd = makeApp(t, {
      'lib/node_modules/onnxruntime-common': `${CLIENTS}/onnxruntime-common`,
      // It passes for a copy that has no library.
      'lib/node_modules/onnxruntime-node/index.js': "module.exports = require('./dist')",
      'lib/node_modules/onnxruntime-node/dist/index.js': `
      const ort = (module.exports = require('onnxruntime-common'))
      const createInferenceSessionHandler = async () => ({ inputNames: ['its own'] })
      ort.registerBackend('cpu', { init() {}, createInferenceSessionHandler }, 100)`,
      'lib/index.mjs': `import ort from 'onnxruntime-node'
      for (const _ of [1, 2]) console.log(...(await ort.InferenceSession.create('model.onnx')).inputNames)`,
      'app.mjs': "import './lib/index.mjs'",
    })
    const env = { ...process.env, XDG_CACHE_HOME: cwd }
    const { stdout, stderr } = await execute(process.execPath, [...REGISTER, 'app.mjs'], {
      cwd,
      env,
    })
    assert.equal(stdout, 'its own\nits own\n')
    assert.equal(stderr.match(/leaves its sessions to that package/g).length, 1)
    const found = await printed(cwd, [...REGISTER, 'app.mjs'], { NODE_PATH: CLIENTS })
    assert.equal(found, 'x\nx')
  },
)

test('onnxruntime-common alone is enough, but not for a GPU', async (t) => {
  const env = { TENURE_ONNXRUNTIME: CLIENTS }
  const files = {
    'app.cjs': commonjs('tenure/onnxruntime'),
    'gpu.cjs': `require('tenure/onnxruntime').InferenceSession
      .create('model.onnx', { executionProviders: ['cpu', 'cuda'] })`,
  }
  await assert.rejects(printed(makeApp(t, files), ['app.cjs'], env), /Install one of them/)
  const app = makeApp(t, {
    ...files,
    'node_modules/onnxruntime-common': `${CLIENTS}/onnxruntime-common`,
  })
  assert.equal(await printed(app, ['app.cjs'], env), right())
  await assert.rejects(printed(app, ['gpu.cjs'], env), /Only onnxruntime-node can/)
})

test('the log is shown only where a level is asked for', SLOW, async (t) => {
  const cwd = makeApp(t, {
    ...PACKAGES,
    'app.mjs': `import { InferenceSession } from 'tenure/onnxruntime'
      await InferenceSession.create(${JSON.stringify(made('override.onnx'))}, JSON.parse(process.argv[2]))
      await new Promise(setImmediate)`,
  })
  await printed(cwd, ['app.mjs', '{}'])
  await printed(cwd, ['app.mjs', '{ "logSeverityLevel": 3 }'])
  await assert.rejects(printed(cwd, ['app.mjs', '{ "logSeverityLevel": 2 }']), /Initializer gain/)
})

test('a session that is left to the real package keeps its log', SLOW, async (t) => {
  const cwd = makeApp(t, {
    ...PACKAGES,
    // The first session makes the engine's log tenure's, for both packages.
    'app.mjs': `import { InferenceSession } from 'onnxruntime-node'
      await InferenceSession.create('model.onnx')
      const options = { externalData: [{ path: 'unused', data: new Uint8Array(1) }] }
      const { model } = await InferenceSession.create(${JSON.stringify(made('override.onnx'))}, options)
      console.log(model)`,
  })
  for (const flags of [[], REGISTER]) {
    const { stdout, stderr } = await execute(process.execPath, [...flags, 'app.mjs'], { cwd })
    assert.equal(stdout, 'undefined\n')
    assert.equal(stderr.match(/Initializer gain/g)?.length, 1)
  }
})

test('the environment steers the sessions', SLOW, async (t) => {
  const app = makeApp(t, {
    ...PACKAGES,
    'app.mjs': `import { InferenceSession, Tensor } from 'onnxruntime-node'
      import * as tenure from 'tenure'
      const event = process.argv[2]
      const seen = event && new Promise((resolve) => tenure.on(event, resolve))
      const session = await InferenceSession.create(${JSON.stringify(made('scratch.onnx'))})
      const run = async () => (await session.run({ x: new Tensor(new Float32Array(4096)) })).y.data[0]
      await run()
      const awake = setInterval(() => {}, 1000)
      const cause = (await seen)?.cause
      clearInterval(awake)
      const { isolated, engineVersion } = session.model
      console.log(await run(), cause, isolated, engineVersion, tenure.memory().limit)`,
  })
  const under = (env, ...event) => printed(app, [...REGISTER, 'app.mjs', ...event], env)
  assert.match(await under({ TENURE_BUDGET: '512M' }), /^1023 undefined false 1.31.1 536870912$/)
  await assert.rejects(under({ TENURE_BUDGET: '4M' }), /TN_OVER_BUDGET/)
  assert.match(await under({ TENURE_ISOLATE: '1' }), /^1023 undefined true 1.31.1 /)
  assert.match(await under({ TENURE_IDLE: '0.05' }, 'suspended'), /^1023 idle /)
  assert.match(await under({ TENURE_IDLE_TRIM: '0.05' }, 'trimmed'), /^1023 idle /)
})

test(
  'a session moves to the cache that the environment names, and the next starts there',
  SLOW,
  async (t) => {
    const app = makeApp(t, {
      ...PACKAGES,
      'app.mjs': `import { InferenceSession, Tensor } from 'onnxruntime-node'
      const { wait, ...options } = JSON.parse(process.argv[2])
      const session = await InferenceSession.create(${JSON.stringify(made('big.onnx'))}, options)
      const x = new Tensor(new Float32Array(512).fill(7, 0, 1), [1, 512])
      await session.run({ x })
      while (wait && !session.model.prepared) await new Promise((go) => setTimeout(go, 10))
      console.log(session.model.prepared, (await session.run({ x })).y.data[32])`,
    })
    const under = (TENURE_CACHE, options) =>
      printed(app, [...REGISTER, 'app.mjs', JSON.stringify(options)], { TENURE_CACHE })
    const cache = fs.mkdtempSync(path.join(DEV, 'cache-')) // the temporary folder may be in memory
    t.after(() => fs.rmSync(cache, { recursive: true }))
    assert.equal(await under(cache, { wait: true }), 'true 7')
    // What transformers.js and fastembed ask for.
    assert.equal(
      await under(cache, { logSeverityLevel: 3, graphOptimizationLevel: 'all' }),
      'true 7',
    )
    assert.equal(await under('0', {}), 'false 7')
  },
)

test('a bundle, with register or with an alias', needs('esbuild for Windows'), async (t) => {
  const app = makeApp(t, {
    ...PACKAGES,
    'node_modules/library/index.mjs': esm('onnxruntime-node'),
    'first.mjs': "import 'tenure/onnxruntime/register'\nimport 'library/index.mjs'",
    'plain.mjs': "import 'library/index.mjs'",
  })
  const bundle = async (entry, options) => {
    const common = { absWorkingDir: app, bundle: true, platform: 'node', format: 'esm' }
    const files = { entryPoints: [entry], outfile: 'out/app.mjs' }
    await require(`${CLIENTS}/esbuild`).build({ ...common, ...files, ...options })
    return printed(app, ['out/app.mjs'])
  }
  assert.equal(await bundle('first.mjs', { external: ['tenure', 'onnxruntime-node'] }), right())
  const alias = { 'onnxruntime-node': 'tenure/onnxruntime' }
  assert.equal(await bundle('plain.mjs', { external: ['tenure'], alias }), right())
})

test('the types, from ESM and from CommonJS', needs('tsc'), async (t) => {
  const code = `import { InferenceSession, Tensor, env, listSupportedBackends } from 'tenure/onnxruntime'
    import 'tenure/onnxruntime/register'
    export async function use(options: InferenceSession.SessionOptions): Promise<Tensor> {
      env.logLevel = 'error'
      const session: InferenceSession = await InferenceSession.create('model.onnx', options)
      const held: number | undefined = session.model?.memory().total.now
      // @ts-expect-error A session may have no model.
      session.model.trim()
      // @ts-expect-error There is no such option.
      await InferenceSession.create(listSupportedBackends()[0].name, { threads: held })
      return (await session.run({ x: new Tensor('float32', [0, 1, 2], [1, 3]) })).y
    }`
  const cwd = makeApp(t, { ...PACKAGES, 'a.mts': code, 'b.cts': code })
  const tsc = path.join(ROOT, 'bindings/node/node_modules/.bin/tsc')
  const options = '--noEmit --strict --preserveSymlinks --module node16 --target es2022'.split(' ')
  const { status, stdout } = await execute(tsc, [...options, 'a.mts', 'b.cts'], { cwd })
  assert.equal(status, 0, stdout)
})

test("the manual's example", SLOW, async (t) => {
  const page = fs.readFileSync(path.join(ROOT, 'docs/onnxruntime-node.md'), 'utf8')
  const [, code] = /^```js\n(.*?)^```/ms.exec(page)
  const expected = [...code.matchAll(/\/\/ prints (.*)/g)].map(([, line]) => line)
  const app = makeApp(t, { ...PACKAGES, 'app.mjs': code })
  assert.deepEqual((await printed(app, ['app.mjs'])).split('\n'), expected)
})
