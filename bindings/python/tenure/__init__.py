"""Run TFLite, LiteRT, ONNX Runtime and TensorFlow models, and give the memory back."""

from importlib import import_module
from typing import TYPE_CHECKING

from . import _native
from ._arrays import Outputs
from ._engines import add_engine_folder, engine_cache, engine_names, start_engine
from ._errors import (
    BadModelError,
    BusyError,
    CancelledError,
    CrashedError,
    DisposedError,
    EngineFailedError,
    Error,
    ForkedError,
    InvalidArgumentError,
    ModelChangedError,
    NoEngineError,
    NoMemoryError,
    NotFoundError,
    OverBudgetError,
    ShutDownError,
    StatefulError,
    StateLostError,
    SuspendedError,
    TimedOutError,
    UnsupportedError,
)
from ._events import Event, Listener, listen
from ._forking import at_fork as _at_fork
from ._loading import load, load_async
from ._model import Model
from ._native import Token
from ._options import Delegate, LoadOptions
from ._process import (
    memory,
    metrics,
    models,
    resume_all,
    set_budget,
    set_heap_trim,
    set_idle_trim,
    stats,
    suspend_all,
    trim_all,
)
from ._values import zeros

if TYPE_CHECKING:
    from ._records import Engine, Figure, Memory, Metadata, Quantization, Signature, Spec, Stats
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'tenure' has no attribute {name!r}")
        return getattr(import_module("tenure._records"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


# A child would wait for ever for an import that another thread of its parent had begun.
_at_fork(before=lambda: import_module("tenure._records"))

__version__: str = _native.VERSION

__all__ = [
    "BadModelError",
    "BusyError",
    "CancelledError",
    "CrashedError",
    "Delegate",
    "DisposedError",
    "Engine",
    "EngineFailedError",
    "Error",
    "Event",
    "Figure",
    "ForkedError",
    "InvalidArgumentError",
    "Listener",
    "LoadOptions",
    "Memory",
    "Metadata",
    "Model",
    "ModelChangedError",
    "NoEngineError",
    "NoMemoryError",
    "NotFoundError",
    "Outputs",
    "OverBudgetError",
    "Quantization",
    "ShutDownError",
    "Signature",
    "Spec",
    "StateLostError",
    "StatefulError",
    "Stats",
    "SuspendedError",
    "TimedOutError",
    "Token",
    "UnsupportedError",
    "add_engine_folder",
    "engine_cache",
    "engine_names",
    "listen",
    "load",
    "load_async",
    "memory",
    "metrics",
    "models",
    "resume_all",
    "set_budget",
    "set_heap_trim",
    "set_idle_trim",
    "start_engine",
    "stats",
    "suspend_all",
    "trim_all",
    "zeros",
]
