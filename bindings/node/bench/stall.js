'use strict'

const { turn } = require('../test/support')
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

async function main(side) {
  const { run } = await SIDES[side](MODELS.ocr())
  const gaps = []
  for (let i = 0; i < 35; i++) gaps.push(await longestGap(run))
  gaps.splice(0, 5)
  const [peer, target] = side === 'peer' ? [PEER, ''] : ['', '< 5']
  const whose = side === 'peer' ? ", the peer's" : ''
  row(`OCR, longest stall of the loop in a run${whose}, ms`, peer, ...summary(gaps, 1), target)
  row(`OCR, worst stall of 30 runs${whose}, ms`, peer, Math.max(...gaps).toFixed(1))
}

main(process.argv[2])
