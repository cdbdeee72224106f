'use strict'

// Runs each measure in a process of its own, beside onnxruntime-node and on its engine library.
// Arguments, if any, choose among the measures.

const { execFileSync } = require('node:child_process')
const path = require('node:path')
const { STEADY } = require('../test/flips')
const { DEV, firstCore } = require('../test/support')

const packages = path.join(DEV, 'node-clients/node_modules')
const env = {
  ...process.env,
  NODE_PATH: packages,
  TENURE_ONNXRUNTIME: path.join(packages, 'onnxruntime-node/bin/napi-v6/linux', process.arch),
}
const JEMALLOC = { LD_PRELOAD: 'libjemalloc.so.2' }

const MEASURES = [
  ['time', 'tiny'],
  ['time', 'tiny', 'one-core'],
  ['time', 'ocr_cls'],
  ['time', 'ocr'],
  ...['128', '512', '1024', '2048'].map((past) => ['decoder', past]),
  ['stall', 'tenure'],
  ['stall', 'peer'],
  ['stall', 'control'],
  ['memory', 'tenure', 'OCR'],
  ['memory', 'peer', 'OCR'],
  ['memory', 'tenure', 'Pose'],
  ['memory', 'threads', 'OCR'],
  ['memory', 'threads', 'Pose'],
  ['memory', 'tenure', 'OCR', 'jemalloc'],
  ['memory', 'tenure', 'Pose', 'jemalloc'],
  ['flips', 'face_detection_short_range', '5000'],
  ['flips', 'face_detection_short_range', '5000', 'steady'],
  ['flips', 'pose_landmark_heavy', '40', 'steady'],
  ...['embeddings', 'quantized', 'generation', 'session', 'fastembed'].flatMap((subject) => [
    ['clients', 'time', subject],
    ['clients', 'memory', subject],
  ]),
  ...['embeddings', 'quantized', 'generation'].map((subject) => ['clients', 'busy', subject]),
  ['clients', 'load', 'embeddings'],
]

const chosen = process.argv.slice(2)
for (const [file, ...args] of MEASURES) {
  if (!chosen.every((word) => word === file || args.includes(word))) continue
  // A young generation that grows would pass for drift.
  const usual = file === 'flips' ? ['--expose-gc', '--max-semi-space-size=1'] : []
  const flags = args.includes('steady') ? STEADY : usual
  const confine = args.includes('one-core') ? ['taskset', '-c', firstCore()] : []
  const [command, ...words] = [...confine, process.execPath, ...flags]
  execFileSync(command, [...words, path.join(__dirname, file), ...args], {
    env: args.includes('jemalloc') ? { ...env, ...JEMALLOC } : env,
    stdio: 'inherit',
  })
}
