'use strict'

// React Native uses this file too.

/** @import * as api from '../../types/fast-tflite' */

/** @type {api.TensorflowPlugin} */
const LOADING = Object.freeze({ model: undefined, state: 'loading' })

/**
 * @param {typeof api.loadTensorflowModel} loadTensorflowModel
 * @param {(model: api.TfliteModel) => void} [retire] Ends a model that a component has had.
 * @returns {typeof api.useTensorflowModel}
 */
const hookOf =
  (loadTensorflowModel, retire = (model) => model.dispose()) =>
  (source, delegates = [], options = {}) => {
    // Here, so that the rest of this layer works where React is not installed.
    const { useEffect, useState } = require('react')
    const key = JSON.stringify([source, delegates, options])
    const [result, setResult] = useState(
      /** @type {{ key: string, plugin: api.TensorflowPlugin } | null} */ (null),
    )

    useEffect(() => {
      const controller = new AbortController()
      const { signal } = controller
      /** @type {api.TfliteModel | undefined} */
      let loaded
      loadTensorflowModel(source, delegates, { ...options, signal }).then(
        (model) => {
          loaded = model
          if (signal.aborted) model.dispose()
          else setResult({ key, plugin: { model, state: 'loaded' } })
        },
        (error) => {
          if (!signal.aborted)
            setResult({ key, plugin: { model: undefined, state: 'error', error } })
        },
      )
      return () => {
        controller.abort()
        if (loaded) retire(loaded)
        // The same key may come back before another load ends, and must not find this model.
        setResult(null)
      }
    }, [key])

    return result?.key === key ? result.plugin : LOADING
  }

module.exports = { hookOf }
