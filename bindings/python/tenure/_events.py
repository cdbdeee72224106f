"""Events and logs."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, Self, get_args

from . import _mailbox, _native
from ._errors import InvalidArgumentError
from ._forking import at_fork
from ._model import Model, by_id

EventKind = Literal["trimmed", "suspended", "resumed", "log", "reloaded"]
_KINDS: tuple[EventKind, ...] = get_args(EventKind)  # in the order of their bits
_numbers = itertools.count()
_listeners: dict[int, Listener] = {}
# Apart from that of awaited calls, which a listener that waits would otherwise hold up.
_events = _mailbox.Mailbox("tenure events")


@dataclass(frozen=True, slots=True)
class Event:
    """`message` is a log's text, or else the cause: request, run, budget, idle or excess.

    `level` is one of the logging module's. `bytes` were given back, or taken by a resume.
    """

    kind: EventKind
    model: Model | None
    message: str
    level: int
    bytes: int


class Listener:
    """Made by `listen`. It stays until it is closed, or until its `with` block ends."""

    def __init__(self, callback: Callable[[Event], object], kinds: int) -> None:
        self._callback, self._kinds, self._number, self._id = callback, kinds, next(_numbers), 0
        _listeners[self._number] = self
        self._connect()

    def _connect(self) -> None:
        _native.remove_listener(self._id)
        self._id = _native.add_listener(self._kinds, _events.open(), _dispatch, self._number)

    def close(self) -> None:
        """Deliver the events that have already happened, and no more."""
        _native.remove_listener(self._id)
        _events.drain()
        _listeners.pop(self._number, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _dispatch(number: int, bit: int, model: int, message: str, level: int, size: int) -> None:
    if listener := _listeners.get(number):
        kind = _KINDS[bit.bit_length() - 1]
        listener._callback(Event(kind, by_id.get(model), message, 10 * (level + 1), size))


def _after_fork() -> None:
    for listener in _listeners.values():
        listener._connect()


at_fork(after_in_child=_after_fork)


def listen(
    callback: Callable[[Event], object], kinds: EventKind | Iterable[EventKind] = _KINDS
) -> Listener:
    """Call `callback` with each event, in order, on a thread of tenure's."""
    wanted = {kinds} if isinstance(kinds, str) else set(kinds)
    if not wanted or not wanted <= set(_KINDS):
        raise InvalidArgumentError(f"kinds must be among {', '.join(_KINDS)}, not {kinds!r}")
    return Listener(callback, sum(1 << _KINDS.index(kind) for kind in wanted))
