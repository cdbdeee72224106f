"""The Python thread that receives completions and events. See native/mailbox.c."""

import os
import threading
from collections.abc import Callable
from typing import Any

from . import _native

Done = Callable[[Any, BaseException | None], None]

listeners: dict[int, Callable[..., None]] = {}
_opening = threading.Lock()
_draining = threading.RLock()
_pipe: tuple[int, int] | None = None


def _dispatch(listener: int, *event: object) -> None:
    if receive := listeners.get(listener):
        receive(*event)


def drain() -> None:
    with _draining:
        _native.drain()


def _serve(pipe: int) -> None:
    while os.read(pipe, 4096):
        drain()


def ensure_open() -> None:
    global _pipe
    with _opening:
        if _pipe is None:
            reading, writing = os.pipe()
            os.set_blocking(writing, False)
            _native.open_mailbox(writing, _dispatch)
            threading.Thread(target=_serve, args=(reading,), name="tenure", daemon=True).start()
            _pipe = reading, writing


async def completion(
    submit: Callable[[Done], None], discard: Callable[[Any], None] | None = None
) -> Any:
    """Await the work that `submit` starts. A result that comes too late goes to `discard`."""
    import asyncio

    loop = asyncio.get_running_loop()
    waiting = [loop.create_future()]

    def unwanted(result: Any) -> None:
        if discard and result is not None:
            discard(result)

    def settle(result: Any, error: BaseException | None) -> None:
        if not waiting or waiting[0].done():
            unwanted(result)
        elif error:
            waiting[0].set_exception(error)
        else:
            waiting[0].set_result(result)

    def done(result: Any, error: BaseException | None) -> None:
        try:
            loop.call_soon_threadsafe(settle, result, error)
        except RuntimeError:  # the loop has closed
            unwanted(result)

    ensure_open()
    submit(done)
    try:
        return await waiting[0]
    except asyncio.CancelledError:
        if waiting[0].done() and not waiting[0].cancelled() and not waiting[0].exception():
            unwanted(waiting[0].result())
        raise
    finally:
        waiting.clear()  # or an error's traceback would hold this frame, and so itself


def _after_fork() -> None:
    global _opening, _draining, _pipe
    _native.set_main_thread(threading.get_ident())
    _opening, _draining = threading.Lock(), threading.RLock()
    inherited, _pipe = _pipe, None
    if listeners:
        ensure_open()
    for end in inherited or ():
        os.close(end)


_native.set_main_thread(threading.main_thread().ident or 0)
os.register_at_fork(after_in_child=_after_fork)
