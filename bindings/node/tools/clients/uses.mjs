// Libraries built on onnxruntime-node, used as their manuals say. Nothing here knows of tenure.
// Each use imports its library, and gives a function that opens a model as { run, release }.

import path from 'node:path'

const models = path.join(process.env.TENURE_DEV, 'node-clients/models')

const WORDS = 'a lease ends and the tenant gives back every key that was lent to her'.split(' ')
const sentence = (words, from) =>
  Array.from({ length: words }, (_, i) => WORDS[(from + i * i) % WORDS.length]).join(' ')

/** Batches whose shapes change from one to the next. */
const batch = (size, round) =>
  Array.from({ length: size }, (_, i) => sentence(24 + ((round * 17 + i * 7) % 40), i))

async function transformers() {
  const library = await import('@huggingface/transformers')
  Object.assign(library.env, { localModelPath: models, allowRemoteModels: false })
  return library
}

export async function embeddings({ dtype, size }) {
  const { pipeline } = await transformers()
  return async () => {
    const extract = await pipeline('feature-extraction', 'minilm', { dtype })
    return {
      run: async (round) => (await extract(batch(size, round), { pooling: 'mean' })).data,
      release: () => extract.dispose(),
    }
  }
}

export async function generation({ name, prompt, tokens }) {
  const { AutoModelForCausalLM, Tensor } = await transformers()
  return async () => {
    const model = await AutoModelForCausalLM.from_pretrained(name, { dtype: 'fp32' })
    const ids = (id) => new Tensor('int64', BigInt64Array.from({ length: prompt }, id), [1, prompt])
    return {
      async run(round) {
        const input_ids = ids((_, i) => BigInt(round + i * 7))
        const attention_mask = ids(() => 1n)
        const written = await model.generate({ input_ids, attention_mask, max_new_tokens: tokens })
        return written.data.slice(prompt)
      },
      release: () => model.dispose(),
    }
  }
}

export async function fastembed({ size }) {
  const { EmbeddingModel, FlagEmbedding } = await import('fastembed')
  return async () => {
    const embedder = await FlagEmbedding.init({
      model: EmbeddingModel.CUSTOM,
      modelAbsoluteDirPath: path.join(models, 'minilm'),
      modelName: 'onnx/model_quantized.onnx',
      maxLength: 64,
    })
    return {
      async run(round) {
        const { value } = await embedder.embed(batch(size, round)).next()
        return Float32Array.from(value.flatMap((vector) => [...vector]))
      },
      release: () => embedder.session.release(),
    }
  }
}

/** No library, which shows what the others keep of their own. */
export async function session({ size }) {
  const { InferenceSession, Tensor } = await import('onnxruntime-node')
  return async () => {
    const session = await InferenceSession.create(path.join(models, 'minilm/onnx/model.onnx'))
    const filled = (value) => new Tensor(new BigInt64Array(size * 64).fill(value), [size, 64])
    const feeds = {
      input_ids: filled(2000n),
      attention_mask: filled(1n),
      token_type_ids: filled(0n),
    }
    return {
      run: async () => (await session.run(feeds)).last_hidden_state.data.slice(0, 384),
      release: () => session.release(),
    }
  }
}
