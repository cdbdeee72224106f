"""The `onnxruntime` package's inference API, on tenure. See docs/onnxruntime-python.md."""

from typing import Any

from . import _real
from ._binding import IOBinding
from ._engine import (
    disable_telemetry_events,
    enable_telemetry_events,
    get_all_providers,
    get_available_providers,
    get_build_info,
    get_device,
    get_version_string,
    preload_dlls,
    set_seed,
)
from ._enums import ExecutionMode, ExecutionOrder, GraphOptimizationLevel
from ._install import install
from ._logs import (
    set_default_logger_callback,
    set_default_logger_severity,
    set_default_logger_verbosity,
)
from ._options import RunOptions, SessionOptions
from ._session import InferenceSession
from ._types import ModelMetadata, NodeArg
from ._values import OrtValue

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "install",
    "preload_dlls",
    "set_default_logger_callback",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_seed",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return get_version_string()
    return _real.attribute("onnxruntime", name)
