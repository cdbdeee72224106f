'use strict'

// React Native uses this file too.

/**
 * Gives an object the methods that `using` and `await using` call. Compilers fall back on the same
 * symbols in runtimes that lack them.
 * @param {{ dispose(): void, disposeAsync(): Promise<void> }} object
 */
function makeDisposable(object) {
  Object.defineProperties(object, {
    [Symbol.dispose ?? Symbol.for('Symbol.dispose')]: { value: object.dispose },
    [Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose')]: { value: object.disposeAsync },
  })
}

module.exports = { makeDisposable }
