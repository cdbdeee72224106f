"""Loading models."""

from __future__ import annotations

import gc
from typing import TYPE_CHECKING, Unpack

from . import _mailbox, _native
from ._engines import offer_packages
from ._model import Model, by_id
from ._options import LoadOptions, native_options

if TYPE_CHECKING:
    from ._options import Source

_LEAST_GROWTH = 128 << 20
_held_after_collection = 0


def load(source: Source, **options: Unpack[LoadOptions]) -> Model:
    """Load a model from a path, from bytes (which are copied), or from a binary file."""
    model = _begin()
    model._load(native_options(source, options))
    return _finish(model)


async def load_async(source: Source, **options: Unpack[LoadOptions]) -> Model:
    """`load` without blocking the event loop."""
    model = _begin()
    token = _native.Token()
    try:
        await _mailbox.completion(
            lambda done: model._load(native_options(source, options), done, token),
            discard=lambda late: late.dispose(wait=False),
        )
    finally:
        token.cancel()
    return _finish(model)


def _begin() -> Model:
    _collect_under_pressure()
    offer_packages()
    return Model._blank()


def _finish(model: Model) -> Model:
    model._owned = True
    by_id[model._id] = model
    return model


def _collect_under_pressure() -> None:
    """Python's collector counts objects, not bytes, so models lost in cycles would pile up."""
    global _held_after_collection
    held = _held()
    _held_after_collection = min(held, _held_after_collection)
    growth = held - _held_after_collection
    if growth > max(_LEAST_GROWTH, _held_after_collection) and gc.isenabled():
        gc.collect()
        _held_after_collection = _held()


def _held() -> int:
    (total, *_), _, _ = _native.memory(None)
    return int(total[0])
