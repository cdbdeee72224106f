'use strict'

const { real } = require('../test/support')

const PEER = 'onnxruntime-node'

function tensor(...shape) {
  const data = new Float32Array(shape.reduce((product, size) => product * size))
  for (let i = 0; i < data.length; i++) data[i] = (i % 251) / 251
  return { data, shape }
}

const MODELS = {
  tiny: () => ({
    label: 'Tiny',
    file: real('tiny.onnx'),
    inputs: { x: tensor(3, 4, 5), y: tensor(3, 4, 5) },
  }),
  ocr_cls: () => ({
    label: 'OCR classifier',
    file: real('ocr_cls.onnx'),
    inputs: { x: tensor(1, 3, 48, 192) },
  }),
  ocr: () => ({ label: 'OCR', file: real('ocr_det.onnx'), inputs: { x: tensor(1, 3, 960, 960) } }),
  pose: () => ({
    label: 'Pose',
    file: real('pose_landmark_heavy.tflite'),
    engine: 'tflite',
    inputs: { input_1: tensor(1, 256, 256, 3) },
  }),
}

/** Each side opens a model as { run, dispose }, with whatever it can reuse made beforehand. */
const SIDES = {
  async tenure({ file, engine, inputs }) {
    const model = await require('tenure').load(file, { engine, threads: 1 })
    return { model, run: () => model.run(inputs), dispose: () => model.dispose() }
  },
  async peer({ file, inputs }) {
    const { InferenceSession, Tensor } = require(PEER)
    const session = await InferenceSession.create(file, {
      intraOpNumThreads: 1,
      interOpNumThreads: 1,
    })
    const feeds = Object.fromEntries(
      Object.entries(inputs).map(([name, { data, shape }]) => [name, new Tensor(data, shape)]),
    )
    return { run: () => session.run(feeds), dispose: () => session.release() }
  },
}

function quantile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.round(share * (values.length - 1))]
}

function row(measure, peer, value, spread = '', target = '') {
  console.log(['JavaScript', measure, peer, value, spread, target].join('\t'))
}

/** The median, and the quartiles as its spread. */
function summary(values, digits) {
  const at = (share) => quantile(values, share).toFixed(digits)
  return [at(0.5), `${at(0.25)}-${at(0.75)}`]
}

module.exports = { MODELS, PEER, SIDES, quantile, row, summary }
