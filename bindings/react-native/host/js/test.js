'use strict'
// test(name, [options], body). tools/main.js starts a bundle once to list its tests, and then once
// for each of them, so every test has a process of its own.

const native = globalThis.__host
const wanted = native.env('HOST_TEST') // none while listing

/**
 * @typedef {object} Options
 * @property {'glibc' | 'scudo'} [allocator] glibc's, unless this says Android's
 * @property {'android' | 'current'} [tflite] Android's TFLite 2.16, unless this says the newest
 * @property {Record<string, string>} [env] more environment variables
 */

/** @param {() => unknown} body */
async function run(body) {
  const alive = setInterval(() => {}, 1e9)
  try {
    await body()
  } catch (error) {
    console.error(error)
    native.exit(1)
  }
  clearInterval(alive)
  native.finish() // when the last timer has run
  native.print('HOST passed')
}

/** @type {(name: string, options: Options | (() => unknown), body?: () => unknown) => void} */
module.exports = function test(name, options, body) {
  if (typeof options === 'function') return test(name, {}, options)
  if (wanted === undefined) {
    native.print(`HOST test ${JSON.stringify({ ...options, name })}`)
    native.finish()
  } else if (name === wanted) {
    setTimeout(run, 0, /** @type {() => unknown} */ (body)) // once the rest of the file has run
  }
}
