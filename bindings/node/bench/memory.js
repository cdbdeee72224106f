'use strict'

// No collection is asked for. Outputs are kept and subtracted, so that one cannot help either.

const { once } = require('node:events')
const fs = require('node:fs')
const { MiB, inWorker, made, resident } = require('../test/support')
const { MODELS, PEER, SIDES, row } = require('./common')

function serve({ tenure, parentPort, data: inputs }) {
  const kept = []
  parentPort.on('message', async ({ file, engine, token, action }) => {
    if (action === 'load') kept.push(await tenure.load(file, { engine, threads: 1 }))
    if (action === 'dispose') tenure.attach(token).dispose()
    const outputs = action === 'run' ? tenure.attach(token).runSync(inputs[file]) : {}
    kept.push(outputs)
    const sizes = Object.values(outputs).map(({ data }) => ({
      data: { byteLength: data.byteLength },
    }))
    parentPort.postMessage(action === 'load' ? kept.at(-2).token : sizes)
  })
}

/** Load, run and dispose each on a worker of their own. */
function onThreeThreads(subjects) {
  const inputs = Object.fromEntries(subjects.map(({ file, inputs }) => [file, inputs]))
  const workers = {
    load: inWorker(serve, {}),
    run: inWorker(serve, inputs),
    dispose: inWorker(serve, {}),
  }
  return async ({ file, engine }) => {
    const ask = async (action, token) => {
      workers[action].postMessage({ file, engine, token, action })
      return (await once(workers[action], 'message'))[0]
    }
    const token = await ask('load')
    return { run: () => ask('run', token), dispose: () => ask('dispose', token) }
  }
}

const peak = () =>
  Number(/VmHWM:\s*(\d+)/.exec(fs.readFileSync('/proc/self/status', 'latin1'))[1]) / 1024

async function cycle(open, subject) {
  const [before, peakBefore] = [resident(), peak()]
  const { run, dispose } = await open(subject)
  const kept = []
  for (let i = 0; i < 3; i++) kept.push(...Object.values(await run()))
  const outputs = kept.reduce((bytes, { data }) => bytes + data.byteLength, 0) / MiB
  const held = resident() - before - outputs
  await dispose()
  return { held, left: resident() - before - outputs, peak: peak() - peakBefore - outputs, kept }
}

async function main(side, name, allocator) {
  const subject = MODELS[name.toLowerCase()]()
  const six = Array(6).fill(1)
  const tiny = subject.engine
    ? { file: made('add.tflite'), engine: 'tflite', inputs: { a: six, b: six } }
    : MODELS.tiny()
  const open = side === 'threads' ? onThreeThreads([tiny, subject]) : SIDES[side]
  await cycle(open, tiny)
  const { held, left, peak } = await cycle(open, subject)

  const how = { tenure: '', peer: ", the peer's", threads: ', on three workers' }[side]
  const label = `${name}${how}${allocator ? `, ${allocator}` : ''}`
  const peer = side === 'peer' ? PEER : ''
  row(`${label}, held, MiB`, peer, held.toFixed(1), `peak ${peak.toFixed(0)}`)
  row(`${label}, left after dispose, MiB`, peer, left.toFixed(1))
  row(
    `${label}, share back at dispose`,
    peer,
    (1 - left / held).toFixed(3),
    '',
    peer || allocator ? '' : '>= 0.99',
  )
  process.exit()
}

main(...process.argv.slice(2))
