"""Keeping workers within their memory, and cleaning up after a job."""

import asyncio
import os
import platform
from typing import Any

from distributed import WorkerPlugin

from .._errors import InvalidArgumentError
from .._model import Model
from .._process import memory, models, set_budget
from ._shipping import current_client, forget, forget_async, shelf_of

_budgets_before: list[int | None] = []  # one for each worker, since several may share a process


class Plugin(WorkerPlugin):  # type: ignore[misc]
    """Gives tenure `share` of each worker's memory limit, and disposes its models on tear-down.

    Register it with `client.register_plugin(tenure.dask.Plugin())`. If the cluster already has
    one, that does nothing.
    """

    name = "tenure"
    # Otherwise Dask tears down the one that is there, under the jobs that are using it.
    idempotent = True

    def __init__(self, share: float = 0.5) -> None:
        if not 0 < share <= 1:
            raise InvalidArgumentError(f"share must be above 0 and at most 1, not {share!r}")
        self.share = share
        self._made_in = _this_process()

    async def setup(self, worker: Any) -> None:
        _budgets_before.append(memory().limit)
        if limit := worker.memory_manager.memory_limit:
            await asyncio.to_thread(set_budget, int(self.share * limit))

    async def teardown(self, worker: Any) -> None:
        in_clients_process = not worker.nanny and self._made_in == _this_process()
        # Disposing waits for runs, and the worker's event loop must go on answering.
        await asyncio.to_thread(_dispose_all, in_clients_process)
        set_budget(_budgets_before.pop())


def _this_process() -> tuple[str, int]:
    return platform.node(), os.getpid()


def _dispose_all(in_clients_process: bool) -> None:
    forget()
    if not in_clients_process:
        for model in models():
            model.dispose()


def dispose(model: Model) -> None:
    """Dispose of a model here and on every worker, and drop the files that were sent for it."""
    if client := current_client():
        client.set_metadata(shelf_of(client, model), {})
        client.run(forget_async, model._key)
    model.dispose()
