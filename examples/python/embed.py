"""Embed sentences with MiniLM on a Dask cluster.

    pip install 'tenure[onnx,dask] @ git+<git-url>' 'tokenizers>=1'
    python embed.py model.onnx tokenizer.json sentences.txt embeddings.npy [--scheduler ADDRESS]

The model and its tokenizer are those of Xenova/all-MiniLM-L6-v2 on Hugging Face. The sentences are
one to a line. Only this machine needs the files.
"""

import argparse
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import tenure
import tenure.dask
from distributed import Client, LocalCluster, progress
from numpy.typing import NDArray
from tokenizers import Tokenizer

SENTENCES_PER_TASK = 256
SENTENCES_PER_RUN = 32


def tokenize(tokenizer: Path, sentences: list[str]) -> NDArray[np.int64]:
    """A row of token ids for each sentence, padded with zeros to the longest."""
    encodings = Tokenizer.from_file(str(tokenizer)).compile().encode_batch(sentences, padding=None)
    ids = np.zeros((len(encodings), max(len(each.ids) for each in encodings)), np.int64)
    for row, encoding in zip(ids, encodings, strict=True):
        row[: len(encoding.ids)] = encoding.ids
    return ids


def embed(model: tenure.Model, token_ids: NDArray[np.int64]) -> Any:
    """A lazy array of unit vectors: the mean of each sentence's tokens."""
    ids = da.from_array(token_ids, chunks=(SENTENCES_PER_TASK, -1))
    mask = (ids != 0).astype(np.int64)
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": da.zeros_like(ids)}
    tokens = tenure.dask.map_array(model, inputs, batch_size=SENTENCES_PER_RUN)["last_hidden_state"]
    sums = (tokens * mask[:, :, None].astype(np.float32)).sum(axis=1)
    return sums / da.linalg.norm(sums, axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Embed sentences with MiniLM on a Dask cluster.")
    for name in ("model", "tokenizer", "sentences", "embeddings"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--scheduler", help="a real cluster's address; by default, a local one")
    parser.add_argument("--workers", type=int, default=2, help="of the local cluster")
    arguments = parser.parse_args()
    sentences = arguments.sentences.read_text(encoding="utf-8").splitlines()
    if not sentences:
        parser.error(f"{arguments.sentences} is empty")

    with ExitStack() as stack:
        cluster = arguments.scheduler or stack.enter_context(
            LocalCluster(
                n_workers=arguments.workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
            )
        )
        client = stack.enter_context(Client(cluster))
        client.register_plugin(tenure.dask.Plugin())
        model = tenure.load(arguments.model, threads=1)
        stack.callback(tenure.dask.dispose, model)

        embeddings = client.persist(embed(model, tokenize(arguments.tokenizer, sentences)))
        progress(embeddings)
        np.save(arguments.embeddings, embeddings.compute())
    print(f"\n{len(sentences)} embeddings are in {arguments.embeddings}")


if __name__ == "__main__":
    main()
