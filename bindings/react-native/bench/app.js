'use strict'

// Makes the one measure that main.js names.

const {
  PEER_XNNPACK,
  assert,
  env,
  gc,
  privateMiB,
  residentMiB,
  setAppState,
  until,
} = require('host')
const { AppState } = require('react-native')
const tenure = require('tenure/fast-tflite')
const { leftByDispose } = require('../test/footprint')
const { MODELS, flipAgainstFrames, makeInputs } = require('../test/frames')
const { PEER, compareTimes, openPeer, row } = require('./common')

const { measure, label, ...given } = JSON.parse(env('MEASURE'))
const library = (side) => (side === 'peer' ? openPeer() : tenure)

const MEASURES = {
  /** Both with no option, or both on XNNPACK with one thread. */
  async frame({ model, calls, pairs, alike, tflite }) {
    const loadPeer = () => openPeer().loadTensorflowModel(MODELS[model], alike ? PEER_XNNPACK : [])
    const [peer, twin] = [await loadPeer(), await loadPeer()]
    const ours = await tenure.loadTensorflowModel(MODELS[model], [], alike && { threads: 1 })
    if (tflite === 'current') await ours.prepareAsync() // and not while it is timed
    const inputs = makeInputs(ours)
    const filled = { outputs: ours.runSync(inputs) }
    if (alike) assert.deepEqual(filled.outputs, peer.runSync(inputs))

    const repeat = (frame, target) => ({
      target,
      timed() {
        for (let i = 0; i < calls; i++) frame()
      },
    })
    const sides = {
      peer: repeat(() => peer.runSync(inputs)),
      control: repeat(() => twin.runSync(inputs)),
      runSync: repeat(() => ours.runSync(inputs), '<= 1.0'),
      'into buffers': repeat(() => ours.runSync(inputs, filled), '<= 1.0'),
    }
    await compareTimes(label, sides, { pairs, calls })
  },

  async dispose({ side, where }) {
    const found = await leftByDispose(library(side), where, side !== 'peer')
    const [peer, target] = side === 'peer' ? [PEER, ''] : ['', '< 1']
    row(`${label}, running, private MiB`, peer, found.running.toFixed(1))
    row(`${label}, after dispose(), private MiB`, peer, found.left.toFixed(2), '', target)
    row(`${label}, after three loads, private MiB`, peer, found.afterThree.toFixed(2), '', target)
  },

  /** Ours first, so that it is not spared any cost that the two share. */
  async running({ alike }) {
    const found = {}
    for (const side of ['tenure', 'peer']) {
      const { loadTensorflowModel } = library(side)
      const tiny = await loadTensorflowModel(MODELS.Tiny, [])
      tiny.runSync(makeInputs(tiny))
      const inputs = [new Float32Array(256 * 256 * 3).fill(0.5).buffer]
      const base = { own: privateMiB(), all: residentMiB() }
      const model = await loadTensorflowModel(
        MODELS.Pose,
        alike && side === 'peer' ? PEER_XNNPACK : [],
      )
      const measureNow = (when) => {
        for (let i = 0; i < 5; i++) model.runSync(inputs)
        const own = (found[side] = privateMiB() - base.own)
        const mapped = `${(residentMiB() - base.all - own).toFixed(0)} mapped`
        row(`${label}, ${when}, private MiB`, side === 'peer' ? PEER : '', own.toFixed(1), mapped)
      }
      if (side === 'tenure') {
        measureNow('before its weights are prepared')
        await model.prepareAsync()
      }
      measureNow('running')
      model.dispose()
    }
    const ratio = (found.tenure / found.peer).toFixed(3)
    row(`${label}, running, private memory ratio`, PEER, ratio, '', '<= 0.3')
  },

  /** The peer's only way to give memory back is to drop the model, and load it again. */
  async firstFrame({ pairs, alike, tflite }) {
    const peer = openPeer()
    const model = await tenure.loadTensorflowModel(MODELS.Pose, [], alike && { threads: 1 })
    const prepares = tflite === 'current'
    if (prepares) await model.prepareAsync()
    const inputs = makeInputs(model)
    tenure.followAppState(AppState)
    const loadAgain = {
      before: gc,
      timed: async () =>
        void (await peer.loadTensorflowModel(MODELS.Pose, alike ? PEER_XNNPACK : [])).runSync(
          inputs,
        ),
    }
    const comeBack = {
      target: prepares ? '<= 0.7' : '',
      async before() {
        gc()
        setAppState('background')
        await until(() => model.memory().state === 'held' && model.memory().total.now === 0)
      },
      async timed() {
        setAppState('active')
        await model.resumeAsync({ lazy: true }) // as a camera's first frame comes after the event
        model.runSync(inputs)
      },
    }
    const sides = {
      peer: loadAgain,
      'control of a load and a frame': loadAgain,
      'first frame after the background': comeBack,
    }
    await compareTimes(label, sides, { pairs })
  },

  async flips({ model, times }) {
    const found = await flipAgainstFrames(await tenure.loadTensorflowModel(MODELS[model]), times)
    row(`${label}, given back in the background, private MiB`, '', found.held.toFixed(1))
    row(
      `${label}, drift, private MiB`,
      '',
      found.drift.toFixed(2),
      `${found.highest.toFixed(1)} at most`,
    )
  },
}

MEASURES[measure](given)
