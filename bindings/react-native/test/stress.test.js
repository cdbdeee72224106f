'use strict'

const { assert, test, ...host } = require('host')
const { loadTensorflowModel, memory } = require('tenure/fast-tflite')
const { MODELS, flipAgainstFrames, makeFlipper, startCamera } = require('./frames')

const LONG = host.env('TENURE_LONG') === '1'
const FLIPS = LONG ? 5000 : 80
const FLIPS_A_RELOAD = LONG ? 50 : 4
const DRIFT_MIB = 12 // each runtime's heap comes in steps of 4, and Face left behind once holds 5

// XNNPACK's other threads would spin while the flips wait.
const loadFace = () => loadTensorflowModel(MODELS.Face, [], { threads: 1 })

for (const allocator of ['glibc', 'scudo']) {
  test(`Pose stays down while frames arrive, on ${allocator}`, { allocator }, async () => {
    const found = await flipAgainstFrames(await loadTensorflowModel(MODELS.Pose), LONG ? 40 : 2)
    if (LONG) console.log(found)
    assert.ok(found.held > 60 && found.highest < 60, JSON.stringify(found))
  })
}

test(`${FLIPS} flips against frames leave no drift`, { allocator: 'scudo' }, async () => {
  const found = await flipAgainstFrames(await loadFace(), FLIPS)
  if (LONG) console.log(found)
  assert.ok(found.drift < DRIFT_MIB, JSON.stringify(found))
})

// Each round is a new runtime. It ends with frames arriving, work pending and nothing disposed.
test(`${FLIPS} flips among reloads leave nothing behind`, { allocator: 'scudo' }, async () => {
  const rounds = FLIPS / FLIPS_A_RELOAD
  const { round = 0, ...before } = host.carried ?? {}
  await host.until(() => memory().total.now === 0) // the last round's models go by themselves

  const model = await loadFace()
  const camera = startCamera(model)
  const flip = makeFlipper(model, camera)
  for (let turn = 1; turn < FLIPS_A_RELOAD; turn++) await flip(turn)
  const now = { mib: (await flip.settled()).background, descriptors: host.descriptorCount() }
  if (LONG && (round === 5 || round === rounds)) console.log({ round, ...now })

  if (round === rounds) {
    model.dispose()
    await camera.ended()
    // A leak would be one a round. A thread of the core's may have a file of /proc open just now.
    assert.ok(now.descriptors - before.descriptors < 3, `${now.descriptors} descriptors`)
    assert.ok(now.mib - before.mib < DRIFT_MIB, `${before.mib} MiB became ${now.mib}`)
    return
  }
  host.setAppState('active')
  if (round % 2) await camera.nextProcessed()
  if (round % 3 === 0) host.setAppState('background')
  if (round % 5 === 0) loadFace()
  await host.reload({ ...(round <= 5 ? now : before), round: round + 1 })
})
