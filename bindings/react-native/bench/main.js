'use strict'

// Runs each of app.js's measures in a process of its own. Arguments, if any, choose among them by
// the words of their labels.

const bundle = require('../tools/bundle')
const { apps, runHost } = require('../tools/host')

const current = { tflite: 'current' }
const scudo = { allocator: 'scudo' }
const pose = { model: 'Pose', calls: 1, pairs: 31 }
const SETTINGS = { 'no option': {}, 'both on XNNPACK': { alike: true } }

// Its name in app.js, its label, and what it and the host are given.
const MEASURES = [
  ...Object.entries(SETTINGS).flatMap(([how, set]) => [
    ['frame', `Tiny, TFLite 2.16, ${how}`, { ...set, model: 'Tiny', calls: 2000, pairs: 61 }],
    ['frame', `Pose, TFLite 2.16, ${how}`, { ...set, ...pose }],
    ['frame', `Pose, current TFLite, ${how}`, { ...set, ...pose, ...current }],
    ['firstFrame', `Pose, TFLite 2.16, ${how}`, { ...set, ...pose }],
    ['firstFrame', `Pose, current TFLite, ${how}`, { ...set, ...pose, ...current }],
    [
      'firstFrame',
      `Pose, current TFLite, scudo, ${how}`,
      { ...set, ...pose, ...current, ...scudo },
    ],
    ['running', `Pose, current TFLite, scudo, ${how}`, { ...set, ...current, ...scudo }],
  ]),
  ...['glibc', 'scudo'].flatMap((allocator) => [
    ['dispose', `Pose, ${allocator}`, { side: 'tenure', where: 'here', allocator }],
    ['dispose', `Pose, ${allocator}, a worklet`, { side: 'tenure', where: 'worklet', allocator }],
    ['dispose', `Pose, ${allocator}`, { side: 'peer', where: 'here', allocator }],
  ]),
  ['flips', 'Face, scudo, 5000 flips', { model: 'Face', times: 5000, ...scudo }],
]

const chosen = process.argv.slice(2)
bundle([`${__dirname}/app.js`], apps).then(([folder]) => {
  for (const [measure, label, given] of MEASURES) {
    if (!chosen.every((word) => `${measure} ${label}`.includes(word))) continue
    const env = { MEASURE: JSON.stringify({ measure, label, ...given }) }
    const { status, signal } = runHost(folder, { ...given, env }, { stdio: 'inherit' })
    if (status !== 0) throw new Error(`${label} ended with ${signal ?? status}.`)
  }
})
