'use strict'

const assert = require('node:assert/strict')
const { execFile } = require('node:child_process')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { setTimeout: sleep, setImmediate: turn } = require('node:timers/promises')
const { Worker } = require('node:worker_threads')

const MiB = 2 ** 20
const ROOT = path.resolve(__dirname, '../../..')
const DEV = (process.env.TENURE_DEV = path.resolve(process.env.TENURE_DEV)) // with its drive
const LONG = process.env.TENURE_LONG === '1'
const EXTENSIONS = { onnx: 'onnx', tflite: 'tflite', litert: 'tflite', tensorflow: 'savedmodel' }
const WINDOWS = process.platform === 'win32'
// Windows has no LiteRT, and has TensorFlow only inside Python.
const ENGINES = WINDOWS ? ['onnx', 'tflite'] : Object.keys(EXTENSIONS)
/** Fewer repeats, where each takes many times as long. */
const BRIEF = WINDOWS && !LONG
const SLOW = { skip: BRIEF && 'under Wine, only with TENURE_LONG=1' }
/** MiB that Wine's heap may keep or let go of at any time. */
const SLACK = WINDOWS ? 16 : 0
const those = (...engines) => engines.filter((engine) => ENGINES.includes(engine))
/** The options of a test that cannot run on Windows. */
const needs = (what) => ({ skip: WINDOWS && `needs ${what}` })

const HOSTS = {
  bun: [path.join(DEV, 'npm/@oven/bun-linux-x64/bin/bun'), '--no-install'],
  deno: [path.join(DEV, 'npm/@deno/linux-x64-glibc/deno'), 'run', '-A', '--no-lock', '--no-remote'],
}
// Neither is to look for updates or report a crash.
Object.assign(process.env, { DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1' })

const made = (file) => path.join(DEV, 'made', file)
const real = (file) => path.join(DEV, 'models', file)
const madeFor = (engine, name) => made(`${name}.${EXTENSIONS[engine]}`)
const floats = (...values) => Float32Array.from(values)

/** Loads one of tests/models/README.md, for the length of the test if one is given. */
async function open(t, engine, name, options) {
  const model = await require('tenure').load(madeFor(engine, name), {
    engine,
    threads: 1,
    ...options,
  })
  t?.after(() => model.dispose({ cancel: true }))
  return model
}

/** The operating system's figure, in MiB. On Windows it is the working set. */
function resident() {
  if (WINDOWS) return process.memoryUsage.rss() / MiB
  const status = fs.readFileSync('/proc/self/status', 'latin1')
  const field = (name) => Number(new RegExp(`${name}:\\s*(\\d+)`).exec(status)[1])
  return (field('RssAnon') + field('RssShmem')) / 1024
}

const firstCore = () =>
  /Cpus_allowed_list:\s*(\d+)/.exec(fs.readFileSync('/proc/self/status', 'latin1'))[1]

/** Finalizers run on a later turn of the loop than the collection. */
async function collect() {
  for (let i = 0; i < 2; i++) {
    globalThis.gc()
    await turn()
  }
}

async function until(condition) {
  const deadline = Date.now() + 60_000
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `Timed out waiting for ${condition}`)
    await sleep(1)
  }
}

/** The fixed inputs of a real model, and what the engine's Python package makes of them. */
function reference(name) {
  const folder = made(`expected/${name}`)
  const arrays = { float32: Float32Array, int64: BigInt64Array }
  const values = { input: {}, output: {} }
  for (const line of fs.readFileSync(`${folder}/index.tsv`, 'utf8').trim().split('\n')) {
    const [stem, key, dtype, shape] = line.split('\t')
    const data = new arrays[dtype](new Uint8Array(fs.readFileSync(`${folder}/${stem}.bin`)).buffer)
    values[stem.split('_')[0]][key] = { data, shape: shape.split(',').map(Number), dtype }
  }
  return { inputs: values.input, outputs: values.output }
}

function assertClose(actual, expected) {
  assert.equal(actual.length, expected.length)
  const allowed = 1e-3 * expected.reduce((most, value) => Math.max(most, Math.abs(value)), 1e-3)
  const at = expected.findIndex((value, i) => !(Math.abs(value - actual[i]) <= allowed))
  assert.equal(at, -1, `Element ${at} is ${actual[at]}, not ${expected[at]}`)
}

function temporary(t) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'tenure-test-'))
  t.after(() => fs.rmSync(folder, { recursive: true, force: true }))
  return folder
}

const UNUSED =
  /^(node_modules|test|src|cli|react-native|linux|darwin|arm64|d.*\.dll|.*\.(map|ts))$/i

/** A symbolic link. On Windows, where that takes a privilege, a copy of as much as is used. */
function link(target, file) {
  if (!WINDOWS) return fs.symlinkSync(target, file)
  fs.cpSync(target, file, { recursive: true, filter: (it) => !UNUSED.test(path.basename(it)) })
}

/** XNNPACK's, and TensorFlow's on some processors. Neither can be turned off. Nor can ONNX
 * Runtime's complaint that Wine has no screen. */
const GREETINGS =
  /^.*(Created TensorFlow Lite XNNPACK|absl::InitializeLog|oneDNN custom operations|create DXGI factory).*\r?\n/gm

function execute(command, args, options) {
  return new Promise((resolve) => {
    execFile(command, args, { timeout: 600_000, ...options }, (error, stdout, stderr) =>
      resolve({
        status: error ? (error.code ?? error.signal) : 0,
        stdout,
        stderr: stderr.replace(GREETINGS, ''),
      }),
    )
  })
}

/** Builds a shared library from C text, for the length of the test. */
async function compile(t, name, source, ...flags) {
  const folder = temporary(t)
  fs.writeFileSync(path.join(folder, 'source.c'), source)
  const args = ['-shared', '-fPIC', '-o', name, 'source.c', ...flags]
  const { status, stderr } = await execute('cc', args, { cwd: folder })
  assert.equal(status, 0, stderr)
  return path.join(folder, name)
}

/** A script that calls `body`, which can use nothing of the file that it is written in. */
function scriptOf(body, data) {
  return `{
    const support = require(${JSON.stringify(__filename)})
    ;(${body})({ ...support, ...support.modules(), data: ${data} })
  }`
}

const modules = () => ({ assert, tenure: require('tenure'), ...require('node:worker_threads') })
const inWorker = (body, workerData) =>
  new Worker(scriptOf(body, "require('node:worker_threads').workerData"), {
    eval: true,
    workerData,
  })
const inProcess = (body, data, flags = [], env = {}) =>
  execute(process.execPath, [...flags, '-e', scriptOf(body, JSON.stringify(data))], {
    env: { ...process.env, ...env },
  })

module.exports = {
  BRIEF,
  DEV,
  ENGINES,
  HOSTS,
  LONG,
  MiB,
  ROOT,
  SLACK,
  SLOW,
  WINDOWS,
  assertClose,
  collect,
  compile,
  execute,
  firstCore,
  floats,
  inProcess,
  inWorker,
  link,
  made,
  madeFor,
  modules,
  needs,
  open,
  real,
  reference,
  resident,
  sleep,
  temporary,
  those,
  turn,
  until,
}
