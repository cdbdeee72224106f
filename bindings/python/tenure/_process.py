"""What concerns every model in the process."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from . import _native
from ._errors import DisposedError
from ._model import Model, by_id
from ._options import resume_flags, suspend_flags

if TYPE_CHECKING:
    from ._records import Memory, Stats


def memory() -> Memory:
    """What all models hold together, and the process's resident memory."""
    from ._records import memory_from

    return memory_from(_native.memory(None))


def stats() -> Stats:
    """The counts of all models together, those that are gone included."""
    from ._records import Stats

    return Stats(*_native.stats(None))


def metrics() -> str:
    """The counts and memory figures of the process and each model, in Prometheus's text format."""
    return _native.metrics()


def models() -> list[Model]:
    """The live models, oldest first, with those that other languages in the process loaded."""
    found = []
    for model_id in _native.models():
        with suppress(DisposedError):
            if (model := by_id.get(model_id)) is None:
                model = Model._blank()
                model._share(model_id)
            found.append(model)
    return found


def set_budget(bytes: int | None = None, *, share: float | None = None) -> None:
    """Limit what all models hold, in bytes or as a share of the container's or machine's memory.

    Idle models are trimmed, then suspended, least recently used first. None lifts the limit.
    """
    _native.set_budget(bytes, share)


def set_idle_trim(seconds: float | None) -> None:
    """How long memory lies unused before it goes back by itself: 10 at first, and None is never."""
    _native.set_idle_trim(seconds)


def set_heap_trim(enabled: bool) -> None:
    """Whether giving memory back asks the C library for its free pages, which walks its heap."""
    _native.set_heap_trim(bool(enabled))


def trim_all() -> None:
    """`Model.trim` on every model."""
    _native.act(_native.ALL_MODELS, _native.ACTION_TRIM)


def suspend_all(*, hold: bool = False, drop_state: bool = False) -> None:
    """`Model.suspend` on every model. Those that would lose state are trimmed instead."""
    _native.act(_native.ALL_MODELS, _native.ACTION_SUSPEND, suspend_flags(hold, drop_state))


def resume_all(*, lazy: bool = False) -> None:
    """`Model.resume` on every model."""
    _native.act(_native.ALL_MODELS, _native.ACTION_RESUME, resume_flags(lazy))
