"""The Python threads that receive completions and events. See native/mailbox.c."""

import threading
from collections.abc import Callable
from typing import Any

from . import _native
from ._forking import at_fork

Done = Callable[[Any, BaseException | None], None]


class Mailbox:
    """A queue of the core's, and the thread that drains it, which starts at the first use."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._reset()
        at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        """After a fork the old queue is left as it is: its mail is the parent's."""
        self._queue = 0
        self._opening, self._draining = threading.Lock(), threading.RLock()

    def open(self) -> int:
        with self._opening:
            if not self._queue:
                queue = _native.open_queue(self is _jobs)
                threading.Thread(target=self._serve, name=self._name, daemon=True).start()
                self._queue = queue
            return self._queue

    def drain(self) -> None:
        with self._draining:
            _native.drain(self._queue)

    def _serve(self) -> None:
        while True:
            _native.wait_for_mail(self is _jobs)
            self.drain()


_jobs = Mailbox("tenure")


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

    _jobs.open()
    submit(done)
    try:
        return await waiting[0]
    except asyncio.CancelledError:
        if waiting[0].done() and not waiting[0].cancelled() and not waiting[0].exception():
            unwanted(waiting[0].result())
        raise
    finally:
        waiting.clear()  # or an error's traceback would hold this frame, and so itself


_native.set_main_thread(threading.main_thread().ident or 0)
at_fork(after_in_child=lambda: _native.set_main_thread(threading.get_ident()))
