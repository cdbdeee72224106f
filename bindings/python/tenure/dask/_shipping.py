"""Gets a model's files to workers that share no disk, once each.

The client leaves them with the scheduler, and tasks carry only a ticket. A worker fetches them at
its first such task, so one that joins late or restarts needs nothing special. It keeps them on its
own disk, not in memory, so that suspending the model gives everything back.
"""

from __future__ import annotations

import asyncio
import os
import pickle
import shutil
import tempfile
import threading
from contextlib import suppress
from typing import Any

from distributed import SchedulerPlugin, get_client, get_worker

from .. import _native
from .._errors import DisposedError
from .._model import Model, by_key, received, restore

# Small enough that fetching adds little to a worker's memory.
_PIECE_BYTES = 4 << 20
_SWEEP_SECONDS = 0.5
_ENDED = ("memory", "erred", "released")

_fetching = threading.Lock()
_folders: dict[str, str] = {}  # where this worker keeps each model's files


class Ticket:
    """Stands for a model in a task. With no `shelf`, it pickles as the model's recipe does."""

    def __init__(self, key: str, shelf: list[str] | None, model: Model | None) -> None:
        self.key, self.shelf, self.local = key, shelf, model

    def __reduce__(self) -> tuple[Any, ...]:
        return Ticket, (self.key, self.shelf, None if self.shelf else self.local)

    def __dask_tokenize__(self) -> object:
        return self.key, self.shelf

    def model(self) -> Model:
        if self.local:
            return self.local
        assert self.shelf
        if model := _loaded(self.key):
            return model
        with _fetching:
            return _loaded(self.key) or _fetch(self.key, self.shelf)


def _loaded(key: str) -> Model | None:
    model = by_key.get(key)
    return model if model and model._id and not model.disposed else None


class _Sweeper(SchedulerPlugin):  # type: ignore[misc]
    """Drops a client's models from the scheduler and the workers when that client leaves."""

    name = "tenure"
    idempotent = True

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client in scheduler.task_metadata.get("tenure", {}):
            scheduler.loop.add_callback(_sweep, scheduler, client)


async def _sweep(scheduler: Any, client: str) -> None:
    # Tasks may outlive their client, as with fire_and_forget, and any of them may need its models.
    for key in list(scheduler.tasks):
        while (task := scheduler.tasks.get(key)) and task.state not in _ENDED:
            await asyncio.sleep(_SWEEP_SECONDS)
    shelves = scheduler.task_metadata["tenure"]
    for model in shelves.pop(client, {}):
        if not any(shelf.get(model) for shelf in shelves.values()):
            call = {"function": forget_async, "args": (model,), "kwargs": {}}
            message = {"op": "run", **{part: pickle.dumps(call[part]) for part in call}}
            await scheduler.broadcast(msg=message, on_error="ignore")


def current_client() -> Any:
    with suppress(ValueError):
        client = get_client()
        return None if client.asynchronous else client


def shelf_of(client: Any, model: Model) -> list[str]:
    """Where the scheduler keeps each version of the model that this client has sent."""
    return ["tenure", client.id, model._key]


def ticket_for(model: Model) -> Ticket:
    key = model._current_key()
    by_key.setdefault(key, model)
    client = current_client()
    if client is None:
        return Ticket(key, None, model)
    shelf = [*shelf_of(client, model), key]
    if client.get_metadata([*shelf, "manifest"], default=None) is None:
        client.register_plugin(_Sweeper())
        _upload(client, shelf, model)
    return Ticket(key, shelf, model)


def _upload(client: Any, shelf: list[str], model: Model) -> None:
    info = model._info()
    pieces: list[bytes] = []  # the file that each belongs to
    for file in info.files:
        with open(os.path.join(info.folder or "", file), "rb") as stream:
            while True:
                piece = stream.read(_PIECE_BYTES)
                client.set_metadata([*shelf, str(len(pieces))], piece)
                pieces.append(os.fsencode(file))
                if len(piece) < _PIECE_BYTES:
                    break
    manifest = {
        "recipe": _native.recipe(model._id),
        "path": info.path and os.fsencode(os.path.relpath(info.path, info.folder)),
        "pieces": pieces,
    }
    client.set_metadata([*shelf, "manifest"], manifest)


def _fetch(key: str, shelf: list[str]) -> Model:
    client = get_client()
    manifest = client.get_metadata([*shelf, "manifest"], default=None)
    if manifest is None:
        raise DisposedError("Model was disposed, or the client that sent it has left")
    if key not in _folders:
        _folders[key] = _download(client, shelf, manifest["pieces"])
    model = restore(key, bytes(manifest["recipe"]))
    if manifest["path"]:
        model._moved_to = os.path.join(_folders[key], os.fsdecode(manifest["path"])), None
    else:
        model._moved_to = None, _folders[key]
    model._loaded_id()
    return model


def _download(client: Any, shelf: list[str], pieces: list[bytes]) -> str:
    folder = tempfile.mkdtemp(prefix="tenure-", dir=get_worker().local_directory)
    try:
        for number, name in enumerate(pieces):
            file = os.path.join(folder, os.fsdecode(name))
            os.makedirs(os.path.dirname(file), exist_ok=True)
            with open(file, "ab") as stream:
                stream.write(client.get_metadata([*shelf, str(number)]))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder


def forget(key: str = "") -> None:
    """On a worker: dispose of a model's versions, or of all that was sent, with their files."""
    for each in [each for each in (*received, *_folders) if each.startswith(key)]:
        if model := received.get(each):
            model.dispose()
        if folder := _folders.pop(each, None):
            shutil.rmtree(folder, ignore_errors=True)


async def forget_async(key: str) -> None:
    await asyncio.to_thread(forget, key)
