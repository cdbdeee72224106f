"""The module's own functions: what the engine is, and which providers there are."""

from __future__ import annotations

import operator
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import tenure

from . import _real

CPU = "CPUExecutionProvider"
# The makers' builds list Azure's too, which runs no operator.
ON_THE_CPU = ("AzureExecutionProvider", CPU)
# The providers whose names are not just capitalised.
_SPELLINGS = "ACL CANN CoreML CUDA MIGraphX NvTensorRTRTX OpenVINO QNN ROCM VitisAI VSINPU WebGpu"
# A model in opset 13: (float x) => (float y) { y = Identity(x) }
_IDENTITY = bytes.fromhex(
    "08073a2f0a100a017812017922084964656e746974791201675a0b0a01781206"
    "0a0408011200620b0a017912060a040801120042040a00100d"
)

seeded = False  # only the real package's sessions can take the seed


def _engine() -> tenure.Engine | None:
    try:
        return tenure.start_engine("onnx")
    except tenure.NoEngineError:
        if not _real.folder():
            raise
    return None  # the package is too old for tenure, and so runs every session itself


def _is_a_cpu_build(folder: str) -> bool:
    """Certain only if it has no provider's library, and its engine, once started, lists none."""
    capi = Path(folder, "capi").resolve()
    if any("_shared" not in library.name for library in capi.glob("*providers_*")):
        return False
    engine = _engine()
    return bool(engine and not engine.delegates and Path(engine.library).resolve().parent == capi)


@cache
def real_is_broken() -> bool:
    """Imports it, unless it is sure to have only the CPU."""
    folder = _real.folder()
    if folder and not _is_a_cpu_build(folder):
        try:
            _real.package("providers other than the CPU")
        except ImportError as error:
            warnings.warn(str(error), RuntimeWarning, stacklevel=2)
            return True
    return False


def real_providers() -> list[str]:
    """The real package's, or none where it is absent or sure to have only the CPU."""
    if real_is_broken() or not _real.is_imported():
        return []
    return list(_real.package("this").get_available_providers())


def real_is_accelerated() -> bool:
    return not set(real_providers()) <= set(ON_THE_CPU)


def real_chooses_the_cpu() -> bool:
    """For a session that names no provider. Its manual says that it then uses all that it has, and
    builds do otherwise, so a session of one operator is made to see."""
    if not real_is_accelerated():
        return True
    real = _real.package("this")
    try:
        chosen = real.InferenceSession(_IDENTITY, real.SessionOptions(), None, None).get_providers()
    except Exception:  # it says so again, for the caller's own session
        return False
    return set(chosen) <= set(ON_THE_CPU)


def own_providers() -> list[str]:
    spelled = {name.lower(): name for name in _SPELLINGS.split()}
    delegates = engine.delegates if (engine := _engine()) else ()
    names = (spelled.get(name, name.capitalize()) for name in delegates)
    return [*(f"{name}ExecutionProvider" for name in names), *ON_THE_CPU]


def get_available_providers() -> list[str]:
    return real_providers() or own_providers()


def get_all_providers() -> list[str]:
    try:
        return list(_real.package("this").get_all_providers())
    except ImportError:
        return own_providers()


def get_device() -> str:
    if real_is_accelerated():
        return str(_real.package("this").get_device())
    return "GPU" if "CUDAExecutionProvider" in own_providers() else "CPU"


def get_version_string() -> str:
    engine = _engine()
    return engine.version if engine else str(_real.package("every session").__version__)


def get_build_info() -> str:
    try:
        return str(_real.package("this").get_build_info())
    except ImportError:
        return f"ONNX Runtime {get_version_string()}, on tenure {tenure.__version__}"


def preload_dlls(*arguments: Any, **keywords: Any) -> None:
    if real_providers():
        _real.package("this").preload_dlls(*arguments, **keywords)


def set_seed(seed: int, /) -> None:
    global seeded
    _real.package("set_seed").set_seed(operator.index(seed))
    seeded = True


def disable_telemetry_events() -> None:
    _real.tell("disable_telemetry_events")


def enable_telemetry_events() -> None:
    """Does nothing: tenure turns the engine's telemetry off for the whole process."""
