"""Run TFLite, LiteRT, ONNX Runtime and TensorFlow models, and give the memory back."""

from . import _native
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
from ._loading import load, load_async
from ._model import Model
from ._native import Token
from ._options import Delegate, LoadOptions
from ._process import memory, models, resume_all, set_budget, set_heap_trim, suspend_all, trim_all
from ._records import Engine, Figure, Memory, Metadata, Outputs, Quantization, Signature, Spec
from ._values import zeros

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
    "models",
    "resume_all",
    "set_budget",
    "set_heap_trim",
    "start_engine",
    "suspend_all",
    "trim_all",
    "zeros",
]
