"""Two Dask workers against two independent processes, which each take half of the rows."""

import multiprocessing
import os
import signal
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

import dask.array as da
import numpy as np
import tenure
import tenure.dask
from distributed import Client
from support import REAL, cluster
from table import interleave, timer

ROWS, CHUNK, BATCH, TOKENS = 768, 96, 32, 16


def _feeds(ids: Any) -> dict[str, Any]:
    return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}


def _alone(model: tenure.Model, ids: Any) -> Any:
    batches = np.split(ids, len(ids) // BATCH)
    return np.concatenate([model.run(_feeds(batch))[0].mean(axis=1) for batch in batches])


@contextmanager
def _stopped(pids: list[int]) -> Iterator[None]:
    """Idle workers take a few hundredths of a core, which would slow the other side."""
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def report() -> None:
    ids = np.random.default_rng(0).integers(1000, 20000, (ROWS, TOKENS))
    spawn = multiprocessing.get_context("spawn")
    with (
        tenure.load(REAL / "minilm.onnx", threads=1) as model,
        ProcessPoolExecutor(1, spawn) as first,
        ProcessPoolExecutor(1, spawn) as second,
        cluster(memory_limit="2GiB") as workers,
        Client(workers) as client,
    ):
        client.register_plugin(tenure.dask.Plugin())
        pids = list(client.run(os.getpid).values())

        def on_cluster() -> Any:
            feeds = _feeds(da.from_array(ids, chunks=(CHUNK, -1)))
            outputs = tenure.dask.map_array(model, feeds, batch_size=BATCH)
            return outputs["last_hidden_state"].mean(axis=1).compute()

        def independently() -> Any:
            halves = zip((first, second), np.split(ids, 2), strict=True)
            with _stopped(pids):
                running = [pool.submit(_alone, model, half) for pool, half in halves]
                return np.concatenate([each.result() for each in running])

        np.testing.assert_allclose(on_cluster(), _alone(model, ids), atol=1e-6)
        measure = "MiniLM on two Dask workers: rate"
        sides = [timer(on_cluster), timer(independently), timer(independently)]
        interleave(measure, "two processes", sides, target=">= 0.85", as_rate=True)
