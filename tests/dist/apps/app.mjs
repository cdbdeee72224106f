import { load } from 'tenure'

const data = Float32Array.from({ length: 3 * 48 * 192 }, (_, i) => (i % 16) / 16)
for (const options of [{ cache: false }, {}, { isolate: true }]) {
  const model = await load(process.argv[2], options)
  if (options.cache !== false) model.prepare()
  const [y] = Object.values(await model.run({ x: { data, shape: [1, 3, 48, 192] } }))
  console.log(model.prepared, model.isolated, ...y.data)
  model.dispose()
}
