'use strict'

const { once } = require('node:events')
const { inWorker, turn } = require('../test/support')
const { MODELS, PEER, SIDES, row, summary } = require('./common')

/** The longest wait between two turns of the loop, from before the call to after its result. */
async function longestGap(run) {
  let longest = 0
  let last = performance.now()
  let running = true
  const done = run().then(() => (running = false))
  while (running) {
    await turn()
    const now = performance.now()
    longest = Math.max(longest, now - last)
    last = now
  }
  await done
  return longest
}

/** No model and no copy, only another busy thread: the stalls that are the machine's and V8's. */
function busyWorker() {
  const worker = inWorker(({ parentPort }) => {
    parentPort.on('message', (ms) => {
      for (const end = Date.now() + ms; Date.now() < end;);
      parentPort.postMessage('done')
    })
  })
  const run = () => (worker.postMessage(250), once(worker, 'message'))
  return { run, dispose: () => worker.terminate() }
}

async function main(side) {
  const { run, dispose } = side === 'control' ? busyWorker() : await SIDES[side](MODELS.ocr())
  const gaps = []
  for (let i = 0; i < 35; i++) gaps.push(await longestGap(run))
  gaps.splice(0, 5)
  await dispose()
  const peer = side === 'peer' ? PEER : ''
  const target = side === 'tenure' ? "<= the control's + 5" : ''
  const whose = { tenure: '', peer: ", the peer's", control: ', control with no model' }[side]
  row(`OCR, longest stall of the loop in a run${whose}, ms`, peer, ...summary(gaps, 1))
  row(`OCR, worst stall of 30 runs${whose}, ms`, peer, Math.max(...gaps).toFixed(1), '', target)
}

main(process.argv[2])
