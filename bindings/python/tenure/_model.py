"""A loaded model."""

from __future__ import annotations

import os
import sys
import threading
import warnings
from collections.abc import Coroutine, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakValueDictionary

from . import _mailbox, _native, _options, _values
from ._engines import offer_packages
from ._errors import DisposedError, InvalidArgumentError
from ._forking import at_fork

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._arrays import Outputs
    from ._records import Info, Memory, Metadata, Signature, Spec, State, Stats

_STATES: tuple[State, ...] = ("ready", "suspended", "held")
by_id: WeakValueDictionary[int, Model] = WeakValueDictionary()
by_key: WeakValueDictionary[str, Model] = WeakValueDictionary()
# The models that came by pickle. They stay between the tasks that carry them.
received: dict[str, Model] = {}
_restoring = threading.RLock()
_loading = threading.RLock()


class Model(_native.Handle):
    """Made by `load`. Dispose of it, or use it in a `with` block."""

    _key: str  # the same in every process that the model is pickled to
    _pid: int
    _owned = False  # loaded by this object, which therefore expects a dispose
    _pending: bytes | None = None  # the recipe of a model that came by pickle, until it is loaded
    _moved_to: tuple[str | None, str | None] = (None, None)  # its path or folder on this machine
    _snapshot: tuple[int, Info] | None = None  # with the core's version of it

    def __init__(self) -> None:
        raise TypeError("Models are made by tenure.load()")

    @classmethod
    def _blank(cls, key: str | None = None) -> Self:
        model = cls.__new__(cls)
        model._key = key or os.urandom(16).hex()
        model._pid = os.getpid()
        return model

    # ---- What it takes and gives ----

    @property
    def inputs(self) -> tuple[Spec, ...]:
        """Of the default signature."""
        return self._signature(None).inputs

    @property
    def outputs(self) -> tuple[Spec, ...]:
        """Of the default signature."""
        return self._signature(None).outputs

    @property
    def signatures(self) -> Mapping[str, Signature]:
        return self._info().signatures

    @property
    def metadata(self) -> Metadata:
        return self._info().metadata

    @property
    def packed_files(self) -> Mapping[str, int]:
        """The size of each file that is packed in a .tflite, by name."""
        return self._info().packed_files

    @property
    def name(self) -> str:
        return self._info().name

    @property
    def path(self) -> str | None:
        """Absolute, or None for a model given as bytes."""
        return self._info().path

    @property
    def engine(self) -> str:
        return self._info().engine

    @property
    def engine_version(self) -> str:
        return self._info().engine_version

    @property
    def delegates(self) -> tuple[str, ...]:
        """Only those in use."""
        return self._info().delegates

    @property
    def threads(self) -> int:
        return self._info().threads

    @property
    def stateful(self) -> bool:
        """Whether a run can write a variable or a table."""
        return self._info().stateful

    @property
    def isolated(self) -> bool:
        return self._info().isolated

    @property
    def prepared(self) -> bool:
        """Whether its weights are mapped from the cache, and so shared between processes."""
        return self._info().prepared

    @property
    def unprepared(self) -> str | None:
        """Why they are not, or None if they are."""
        return self._info().unprepared

    def to_json(self) -> str:
        """All of the above, as `tenure inspect --json` prints it."""
        return _native.info_json(self._loaded_id())

    def read_packed(self, name: str) -> bytes:
        """One of `packed_files`, such as the model's labels."""
        return _native.read_packed(self._loaded_id(), name)

    # ---- Running; `run` itself is native ----

    def run_async(
        self,
        inputs: object = (),
        outputs: str | Iterable[str] | None = None,
        *,
        signature: str | None = None,
        into: Mapping[str, NDArray[Any]] | None = None,
        timeout: float | None = None,
        settings: _options.Settings | None = None,
        copy: bool = True,
    ) -> Coroutine[Any, Any, Outputs]:
        """`run` on tenure's own threads. Cancelling the task cancels the run.

        The inputs are copied before this returns. With `copy=False` they are read in place, and
        must stay unchanged until the run ends. The arrays of `into` are filled as the await ends,
        and only if it succeeds.
        """
        request = self._prepare(inputs, outputs, signature, into, timeout, settings, copy)
        return self._submit(request, dict(into or {}))

    async def _submit(self, request: object, into: Mapping[str, NDArray[Any] | None]) -> Outputs:
        token = _native.Token()
        try:
            outputs: Outputs = await _mailbox.completion(
                lambda done: _native.submit(self, request, token, done)
            )
        finally:
            token.cancel()
        for name, array in into.items():
            if array is not None:
                array[...] = outputs[name]
                outputs[name] = array
        return outputs

    def reset(self) -> None:
        """Return a stateful model to the state that it was loaded with."""
        _native.act(self._loaded_id(), _native.ACTION_RESET)

    def reload(self) -> None:
        """Read the path again, and swap to that version between runs.

        It must have the same inputs and outputs. If it is refused, the old one goes on serving.
        """
        _native.act(self._loaded_id(), _native.ACTION_RELOAD)

    async def reload_async(self) -> None:
        """`reload` without blocking the event loop. Cancelling the task does not stop it."""
        await self._act_async(_native.ACTION_RELOAD)

    def prepare(self) -> None:
        """Put the model in the cache now, and not later in the background. Runs go on meanwhile."""
        _native.act(self._loaded_id(), _native.ACTION_PREPARE)

    async def prepare_async(self) -> None:
        """`prepare` without blocking the event loop. Cancelling the task does not stop it."""
        await self._act_async(_native.ACTION_PREPARE)

    async def _act_async(self, action: int) -> None:
        await _mailbox.completion(lambda done: _native.act(self._loaded_id(), action, 0, done))

    @property
    def stats(self) -> Stats:
        from ._records import Stats

        return Stats(*_native.stats(self._loaded_id()))

    def end_profiling(self) -> str:
        """End the profile that the setting "onnx.profile" began, and give its file's name."""
        return _native.end_profiling(self._loaded_id())

    # ---- Memory ----

    @property
    def memory(self) -> Memory:
        from ._records import memory_from

        return memory_from(_native.memory(self._loaded_id()))

    @property
    def state(self) -> State:
        try:
            return "suspended" if self._pending else _STATES[_native.memory(self._id)[-1]]
        except DisposedError:
            return "disposed"

    @property
    def disposed(self) -> bool:
        return self.state == "disposed"

    def trim(self) -> None:
        """Give back scratch memory. Weights and state stay."""
        _native.act(self._loaded_id(), _native.ACTION_TRIM)

    def suspend(self, *, hold: bool = False, drop_state: bool = False) -> None:
        """Give back everything but the recipe. Unless it is held, the next run resumes it."""
        flags = _options.suspend_flags(hold, drop_state)
        _native.act(self._loaded_id(), _native.ACTION_SUSPEND, flags)

    def resume(self, *, lazy: bool = False) -> None:
        """Load the model again. With `lazy`, only lift a hold, and leave that to the next run."""
        _native.act(self._loaded_id(), _native.ACTION_RESUME, _options.resume_flags(lazy))

    def dispose(self, *, cancel: bool = False, wait: bool = True) -> None:
        """Refuse new runs, wait for those in progress or `cancel` them, and free the model.

        Safe twice, and from any thread. With `wait=False` the memory is freed in the background.
        """
        flags = self._begin_disposal(cancel)
        if wait:
            _native.act(self._id, _native.ACTION_DISPOSE, flags)
        else:
            _native.abandon(self._id, flags)

    async def dispose_async(self, *, cancel: bool = False) -> None:
        """`dispose` without blocking the event loop."""
        flags = self._begin_disposal(cancel)
        await _mailbox.completion(
            lambda done: _native.act(self._id, _native.ACTION_DISPOSE, flags, done)
        )

    def _begin_disposal(self, cancel: bool) -> int:
        """Forgets how to load a model that came by pickle, and gives the flags."""
        if self._pending:
            with _loading:
                self._pending = None
        if received.get(self._key) is self:
            received.pop(self._key, None)
        return _native.DISPOSE_CANCEL if cancel else 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.dispose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.dispose_async()

    def __del__(self, finalizing: Any = sys.is_finalizing) -> None:
        if self._owned and not finalizing() and not self.disposed:
            message = f"model {self.name!r} was never disposed"
            warnings.warn(message, ResourceWarning, stacklevel=2)

    def __sizeof__(self) -> int:
        try:
            return super().__sizeof__() + (self.memory.total.now if self._id else 0)
        except DisposedError:
            return super().__sizeof__()

    # ---- Pickling ----

    def __reduce__(self) -> tuple[Any, ...]:
        key = self._current_key()
        recipe = self._pending or _native.recipe(self._id)
        by_key.setdefault(key, self)
        return restore, (key, recipe)

    def _current_key(self) -> str:
        """After a reload it is another model to the processes that have the old version."""
        reloads = 0 if self._pending or self.disposed else self.stats.reloads
        return f"{self._key}+{reloads:020}" if reloads else self._key

    __dask_tokenize__ = _current_key

    def _loaded_id(self) -> int:
        # Not while unpickling: an error there would hang a multiprocessing pool, and Dask's
        # scheduler unpickles tasks that it never runs.
        if self._pending:
            with _loading:
                if self._pending:
                    self._load_recipe(self._pending)
        if not self._id:
            _native.memory(0)  # raises, in the core's words
        return self._id

    def _load_recipe(self, recipe: bytes) -> None:
        offer_packages()
        path, folder = self._moved_to
        try:
            self._load(_options.native_options(path, {"folder": folder}, recipe))
        finally:
            # A Ctrl-C during the load is raised only once the load has succeeded.
            if self._id:
                self._pending = None
                by_id[self._id] = received[self._key] = self

    # ---- Showing ----

    def __repr__(self) -> str:
        if self._pending or self.disposed:
            return f"<tenure.Model, {'not loaded yet' if self._pending else 'disposed'}>"
        return f"<tenure.Model {self.name!r} on {self.engine}, {self.state}>"

    def _repr_html_(self) -> str | None:
        from ._display import as_html

        return None if self.disposed else as_html(self._info(), self.memory, self.state)

    # ---- For the extension, which hands over whatever is not a plain array ----

    def _info(self) -> Info:
        model = self._loaded_id()
        version, snapshot = _native.version(model), self._snapshot
        if snapshot is None or snapshot[0] != version:
            from ._records import info_from

            snapshot = self._snapshot = version, info_from(_native.info(model))
        return snapshot[1]

    def _signature(self, key: str | None) -> Signature:
        return self._info().signatures[self._signature_key(key)]

    def _input(self, key: str | None, which: str | int) -> Spec:
        from ._records import spec_from

        return spec_from(self._find(key, which))

    def _pack(self, given: object, key: str | None, which: str | int) -> tuple[object, bool]:
        spec = self._input(key, which)
        try:
            return _values.pack(given, spec, lambda count: self._infer_shape(key, which, count))
        except (ValueError, TypeError, BufferError) as error:
            raise InvalidArgumentError(f"Input '{spec.name}': {error}") from None

    _unpack = staticmethod(_values.unpack)
    _flatten = staticmethod(_options.flatten)

    @staticmethod
    def _arrange(inputs: object, names: tuple[str, ...]) -> dict[str, object] | tuple[object, ...]:
        if isinstance(inputs, Mapping):
            return dict(inputs)
        if isinstance(inputs, tuple) or (isinstance(inputs, list) and len(names) != 1):
            return tuple(inputs)
        return (inputs,)

    @staticmethod
    def _select(
        outputs: str | Iterable[str] | None,
        into: Mapping[str, object] | None,
        names: tuple[str, ...],
    ) -> tuple[tuple[str, object], ...]:
        if not isinstance(into, Mapping | None):
            raise InvalidArgumentError("into must be a dict of outputs' names and arrays")
        wanted = names if outputs is None else [outputs] if isinstance(outputs, str) else outputs
        return tuple({**dict.fromkeys(wanted), **(into or {})}.items())


def _state_is_the_parents(model: Model) -> bool:
    return model._pid != os.getpid() and not model._pending and model.stateful


def _let_earlier_versions_go(key: str) -> None:
    """Each is freed once the tasks that are using it have ended."""
    original = key.partition("+")[0]
    for each in list(received):
        if each.startswith(original) and each < key:
            received.pop(each, None)


def restore(key: str, recipe: bytes) -> Model:
    """This process's one model for `key`, which loads at its first use."""
    with _restoring:
        model = by_key.get(key)
        if model is None or model.disposed or _state_is_the_parents(model):
            model = by_key[key] = Model._blank(key)
            model._pending = recipe
            _let_earlier_versions_go(key)
        return model


def _after_fork() -> None:
    global _restoring, _loading
    _restoring, _loading = threading.RLock(), threading.RLock()


at_fork(after_in_child=_after_fork)
