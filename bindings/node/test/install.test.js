'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { ROOT, execute, made, temporary } = require('./support')

// Engines must come from the app's packages alone. Without optimisation, the build is quick.
const env = { ...process.env, CMAKE_BUILD_TYPE: 'None' }
for (const name of Object.keys(env)) if (/^(TENURE_|NODE_)/.test(name)) delete env[name]

async function succeed(cwd, command, ...args) {
  const { status, stdout, stderr } = await execute(command, args, { cwd, env })
  assert.equal(status, 0, `${command} ${args.join(' ')}\n${stdout}${stderr}`)
  return stdout
}

function makeApp(t) {
  const app = path.join(temporary(t), 'my app')
  fs.mkdirSync(app)
  fs.writeFileSync(path.join(app, 'package.json'), '{ "private": true }')
  fs.writeFileSync(
    path.join(app, 'main.mjs'),
    `import { load, startEngine } from 'tenure'
    import { loadTensorflowModel } from 'tenure/fast-tflite'
    const file = ${JSON.stringify(made('batch.tflite'))}
    const model = await load(file, { engine: 'tflite', isolate: true })
    const [buffer] = (await loadTensorflowModel({ url: file }, [])).runSync([new ArrayBuffer(12)])
    console.log(model.runSync({ x: [0, 1, 2] }).y.data.join(), buffer.byteLength, startEngine('tflite').library)`,
  )
  return app
}

async function assertWorks(app) {
  const library = path.join(app, 'node_modules/litert_lm/liblitert-lm.so')
  fs.cpSync(process.env.TENURE_TFLITE, library)
  assert.equal(
    await succeed('/', process.execPath, path.join(app, 'main.mjs')),
    `1,3,5 12 ${library}\n`,
  )
  const command = path.join(app, 'node_modules/.bin/tenure')
  const json = await succeed(app, command, 'run', made('batch.tflite'), 'x=0,1,2', '--json')
  assert.deepEqual(JSON.parse(json).outputs[0].data, [1, 3, 5])
  assert.equal((await execute(command, ['nonsense'], { env })).status, 2)
}

// tests/dist installs the prebuilt tarball.
describe('installs outside the checkout', { concurrency: 2 }, () => {
  test('from a git URL', async (t) => {
    // A repository of the working tree, which need not be committed.
    const repository = temporary(t)
    const files = await succeed(ROOT, 'git', 'ls-files', '-z', '-co', '--exclude-standard')
    for (const file of files
      .split('\0')
      .filter((file) => file && fs.existsSync(path.join(ROOT, file)))) {
      fs.cpSync(path.join(ROOT, file), path.join(repository, file))
    }
    await succeed(repository, 'git', 'init', '-q')
    await succeed(repository, 'git', 'add', '-A')
    await succeed(
      repository,
      'git',
      '-c',
      'user.name=test',
      '-c',
      'user.email=test@localhost',
      'commit',
      '-qm',
      'All',
    )

    const app = makeApp(t)
    await succeed(
      app,
      'npm',
      'install',
      '--prefer-offline',
      '--allow-git=root',
      `git+file://${repository}`,
    )
    if (parseInt(await succeed(app, 'npm', '--version')) >= 12) {
      await succeed(app, 'node', 'node_modules/tenure/bindings/node/install.js')
    }
    await assertWorks(app)
  })

  test('from a tarball of sources with scripts off, which says how to build', async (t) => {
    const app = makeApp(t)
    const [{ filename, files }] = JSON.parse(
      await succeed(ROOT, 'npm', 'pack', '--json', '--pack-destination', app),
    )
    assert.deepEqual(
      files.filter(({ path }) => /(^|\/)(build|tests?)\//.test(path)),
      [],
    )
    await succeed(app, 'npm', 'install', '--prefer-offline', '--ignore-scripts', `./${filename}`)

    const { stderr } = await execute(process.execPath, ['main.mjs'], { cwd: app, env })
    assert.match(stderr, /TN_NOT_BUILT/)
    const [fix] = /node ".*install.js"/.exec(stderr)
    const bare = await execute(process.execPath, [JSON.parse(fix.slice(5))], {
      env: { ...env, PATH: '' },
    })
    assert.match(bare.stderr, /needs a C compiler.*CMake/)
  })
})
