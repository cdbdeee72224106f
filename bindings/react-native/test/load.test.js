'use strict'

const { assert, test, ...host } = require('host')
const { Image } = require('react-native')
const {
  TenureError,
  loadTensorflowModel,
  memory,
  setSourceResolver,
} = require('tenure/fast-tflite')
const { bytesOf, floats, made, open, read, refused } = require('./support')

const assertIsBatch = (model) =>
  assert.deepEqual(read(model.runSync([floats(0, 1, 2)])), [[1, 3, 5]])
const write = (name, bytes) => (
  host.writeFile(`${host.temp}/${name}`, bytes),
  `${host.temp}/${name}`
)
const ascii = (text) => Uint8Array.from(text, (letter) => letter.charCodeAt(0))

test('a model comes from an asset, a path or a URL, with no resolver', async () => {
  const path = write('größe 1.tflite', bytesOf('batch'))
  globalThis.fetch = async (url) => ({
    ok: url.endsWith('/batch'),
    status: 404,
    arrayBuffer: async () => bytesOf('batch'),
  })
  const urls = [path, `file://${path}`, `file://${encodeURI(path)}`, 'https://app.invalid/batch']
  const resource = Image.resolveAssetSource(require('made/batch.tflite')).uri
  urls.push(`file:///android_res/raw/${resource}.tflite`)
  for (const source of [require('made/batch.tflite'), ...urls.map((url) => ({ url }))]) {
    assertIsBatch(await loadTensorflowModel(source, []))
  }
  for (const url of [`${path}x`, 'no_such_resource', 'https://app.invalid/other']) {
    await assert.rejects(loadTensorflowModel({ url }, []), {
      code: 'TN_NOT_FOUND',
      message: /^TFLite: /,
    })
  }
})

test("an asset is mapped from a bundle's folder, or fetched from Metro", async () => {
  const loadFrom = (uri) => {
    Image.resolveAssetSource.setCustomSourceTransformer(() => ({ uri }))
    return loadTensorflowModel(require('made/batch.tflite'), [])
  }
  const mapped = await loadFrom(`file://${made('batch')}`)
  assertIsBatch(mapped)
  assert.ok(mapped.memory().shared.now > 0)
  assert.equal((await open('batch')).memory().shared.now, 0)

  globalThis.fetch = async () => ({ ok: true, arrayBuffer: async () => bytesOf('batch') })
  assertIsBatch(await loadFrom('http://metro.invalid/assets/batch.tflite?platform=ios'))
})

test("a resolver's bytes may lie at an odd address, and be overwritten after the load", async () => {
  const original = new Uint8Array(bytesOf('batch'))
  const bytes = new Uint8Array(original.length + 1).subarray(1)
  bytes.set(original)
  setSourceResolver(() => bytes)
  const model = await loadTensorflowModel(1)
  bytes.fill(0)
  model.suspend()
  assertIsBatch(model)
})

test('a file that is no model is named for what it is', async () => {
  const cases = [
    [new ArrayBuffer(0), /empty/],
    [bytesOf('batch').slice(0, 200), /truncated|damaged|cut/],
    [ascii('version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n').buffer, /LFS/],
    [ascii('<!DOCTYPE html><html><body>Sign in</body></html>').buffer, /web page|HTML/],
  ]
  for (const [bytes, message] of cases) {
    for (const found of [bytes, write('model.tflite', bytes)]) {
      setSourceResolver(() => found)
      await assert.rejects(loadTensorflowModel(1), { code: 'TN_BAD_MODEL', message })
    }
  }
  setSourceResolver(null)
  await assert.rejects(open('missing_op'), { code: 'TN_UNSUPPORTED', message: /NoSuchOp/ })
  await assert.rejects(open('missing_op'), TenureError)
  assert.equal(memory().total.now, 0)
})

test('an argument of the wrong kind is an error with a code', async () => {
  const url = made('batch')
  const cases = [
    [url],
    [12345],
    [{ url: `${url}\0` }],
    [{ url }, 'metal'],
    [{ url }, [null]],
    [{ url }, [], { thread: 1 }],
    [{ url }, [], { threads: -1 }],
    [{ url }, [], { memoryCap: 0 }],
    [{ url }, [], { idleTimeout: NaN }],
    [{ url }, [], { settings: { 'tflite.nothing': 1 } }],
  ]
  for (const args of cases) await assert.rejects(loadTensorflowModel(...args), refused(/^TFLite: /))
})

test('a delegate that cannot be used is left out, and the model runs', async () => {
  const source = { url: made('batch') }
  const model = await loadTensorflowModel(source, ['core-ml', 'metal', 'android-gpu'], {
    threads: 3,
  })
  assert.deepEqual([model.delegates, model.threads], [[], 3])
  assertIsBatch(model)
  const add = await loadTensorflowModel({ url: made('add') }, ['metal', 'xnnpack'])
  assert.deepEqual(add.delegates, ['xnnpack'])
  await assert.rejects(loadTensorflowModel(source, ['androidgpu']), /no delegate .*android-gpu/)
})

test('labels that are packed in the model can be read', async () => {
  const model = await open('packed/deflated')
  assert.deepEqual(model.packedFiles[0], { name: 'labels.txt', bytes: 8 })
  assert.deepEqual(model.readPacked('labels.txt'), ascii('cat\ndog\n'))
  assert.deepEqual(model.readPacked('empty'), new Uint8Array(0))
  assert.throws(() => model.readPacked('other'), { message: /^TFLite: .*other/ })
})

test('a load that is aborted, at any step, leaves nothing', async () => {
  const ABORTED = { code: 'TN_CANCELLED', name: 'AbortError' }
  const moments = [() => {}, () => host.sleep(0), () => host.until(() => memory().total.now > 0)]
  for (const moment of moments) {
    const controller = new AbortController()
    const loading = open('big', { signal: controller.signal })
    await moment()
    controller.abort()
    await loading.then(
      (model) => model.dispose(),
      (error) => assert.rejects(Promise.reject(error), ABORTED),
    )
    await host.until(() => memory().total.now === 0)
    await assert.rejects(open('big', { signal: controller.signal }), ABORTED)
  }
})

test('a reload swaps to the new file, and a refused one leaves the old', async () => {
  const path = write('model.tflite', bytesOf('batch'))
  const model = await loadTensorflowModel({ url: path })
  const replace = (name) => (host.removeFile(path), write('model.tflite', bytesOf(name)))
  assert.deepEqual(model.packedFiles, [])
  replace('packed/deflated')
  await model.reloadAsync()
  assert.equal(model.packedFiles.length, 3)
  replace('add')
  assert.throws(() => model.reload(), TenureError)
  assertIsBatch(model)
})

test("prepared weights go in the app's cache folder", { tflite: 'current' }, async () => {
  const asset = require('models/face_detection_short_range.tflite')
  const plain = await loadTensorflowModel(asset, [], { cache: false })
  assert.throws(() => plain.prepare(), TenureError)
  assert.deepEqual(host.listFolder(host.temp), [])

  const model = await loadTensorflowModel(asset)
  await model.prepareAsync()
  assert.deepEqual([model.prepared, model.unprepared], [true, null])
  assert.ok(host.listFolder(`${host.temp}/cache`).length > 0)
  const input = [new Float32Array(128 * 128 * 3).fill(0.5)]
  assert.deepEqual(model.runSync(input), plain.runSync(input))
  assert.equal((await loadTensorflowModel(asset)).prepared, true)
})
