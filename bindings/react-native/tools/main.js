'use strict'
// What `dev run` and `dev test` do once the host is built.

const path = require('node:path')
const { parseArgs } = require('node:util')
const bundle = require('./bundle')
const { apps, runHost } = require('./host')

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    allocator: { type: 'string' }, // run: glibc or scudo
    tflite: { type: 'string' }, // run: android or current
    only: { type: 'string', default: '' }, // test: a pattern for the tests' names
    repeat: { type: 'string', default: '1' }, // test
  },
})
const files = positionals.slice(1).map((file) => path.resolve(file))
const timeout = (process.env.TENURE_LONG === '1' ? 120 : 5) * 60000

/** @param {ReturnType<typeof runHost>} result */
const ending = (result) => result.error?.message ?? result.signal ?? `exit status ${result.status}`

/** @param {string} folder */
function listTests(folder) {
  const result = runHost(folder, {}, { timeout })
  const tests = [...result.stdout.matchAll(/^HOST test (.*)/gm)].map(([, json]) => JSON.parse(json))
  if (result.status !== 0 || tests.length === 0) {
    throw new Error(`${folder} lists no tests: ${ending(result)}\n${result.stderr}`)
  }
  if (new Set(tests.map(({ name }) => name)).size < tests.length) {
    throw new Error(`Two tests in ${folder} have the same name.`)
  }
  return tests
}

/** @type {(folder: string, test: any) => boolean} */
function runTest(folder, test) {
  const started = Date.now()
  const result = runHost(
    folder,
    { ...test, env: { ...test.env, HOST_TEST: test.name } },
    { timeout },
  )
  const printed = result.stdout.replace(/^HOST passed\n/m, '')
  const passed = result.status === 0 && printed !== result.stdout
  const title = `${path.basename(folder, '.test')}: ${test.name}`
  console.log(`${passed ? 'ok    ' : 'FAILED'} ${title} (${Date.now() - started} ms)`)
  process.stdout.write(
    passed ? printed : `${printed}${result.stderr.slice(-8000)}${ending(result)}\n\n`,
  )
  return passed
}

/** @param {string[]} folders */
function runTests(folders) {
  const results = folders.flatMap((folder) =>
    listTests(folder)
      .filter(({ name }) => RegExp(options.only).test(name))
      .flatMap((test) => Array(Number(options.repeat)).fill(test))
      .map((test) => runTest(folder, test)),
  )
  const passed = results.filter(Boolean).length
  console.log(`${passed} passed, ${results.length - passed} failed`)
  return passed > 0 && passed === results.length ? 0 : 1
}

/** @param {string} folder */
function runApp(folder) {
  const result = runHost(folder, /** @type {any} */ (options), { stdio: 'inherit' })
  if (result.status === null) console.error(`The host ended with ${ending(result)}.`)
  return result.status ?? 1
}

bundle(files, apps)
  .then((folders) => (positionals[0] === 'test' ? runTests(folders) : runApp(folders[0])))
  .then(process.exit, (error) => {
    console.error(error.message)
    process.exit(1)
  })
