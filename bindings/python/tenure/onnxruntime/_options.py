"""Session and run options, and the settings of tenure's that they stand for."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, overload

import tenure

from . import _logs, _real
from ._enums import Choice, ExecutionMode, ExecutionOrder, GraphOptimizationLevel
from ._errors import failure
from ._forwarding import forwarding, to_real

T = TypeVar("T")
Settings = dict[str, Any]

_SHRINK = "memory.enable_memory_arena_shrinkage"
_LOGGING = {
    "log_severity_level": "onnx.log_level",
    "log_verbosity_level": "onnx.log_verbosity",
    "logid": "onnx.log_id",
}
_SESSION = {
    "enable_cpu_mem_arena": "onnx.arena",
    "enable_mem_pattern": "onnx.memory_pattern",
    "use_deterministic_compute": "onnx.deterministic",
}
_LEVELS = {0: "none", 1: "basic", 2: "extended", 3: "layout"}


def _text(value: object) -> str:
    if not isinstance(value, str | bytes):
        raise TypeError(f"Text is needed, not {value!r}")
    return os.fsdecode(value)


class _Field(Generic[T]):
    """An option that takes values like its default, and remembers whether it was set."""

    def __init__(self, default: T) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, options: None, owner: type) -> Self: ...
    @overload
    def __get__(self, options: _Options, owner: type) -> T: ...
    def __get__(self, options: _Options | None, owner: type) -> Any:
        return self if options is None else options._given.get(self._name, self._default)

    def __set__(self, options: _Options, value: Any) -> None:
        kind = type(self._default)
        if kind is str:
            value = _text(value)
        elif kind is int:
            value = operator.index(value)
        elif kind is bool and hasattr(value, "__bool__"):
            value = bool(value)
        elif not (issubclass(kind, Choice) and isinstance(value, kind)):
            raise TypeError(f"{self._name} must be a {kind.__name__}, not {value!r}")
        options._given[self._name] = value
        options._changed(self._name)


class _Options:
    __slots__ = ("__weakref__", "_calls", "_config", "_given")

    log_severity_level = _Field(-1)
    log_verbosity_level = _Field(0)
    logid = _Field("")

    def __init__(self) -> None:
        self._given: dict[str, Any] = {}
        self._config: dict[str, str] = {}
        self._calls: list[tuple[str, tuple[Any, ...], dict[str, Any]]] = []

    def _changed(self, name: str) -> None:
        if name == "log_severity_level":
            _logs.asked_for(self.log_severity_level)

    def _record(self, method: str, *arguments: Any, **keywords: Any) -> None:
        self._calls.append((method, arguments, keywords))
        self._changed(method)

    def _add_entry(self, method: str, key: str, value: str) -> None:
        if not _text(key):
            raise RuntimeError("A configuration entry needs a key")
        self._config[_text(key)] = _text(value)
        self._record(method, key, value)

    def _entry(self, key: str) -> str:
        if key not in self._config:
            raise RuntimeError(f"{type(self).__name__} has no configuration entry {key!r}")
        return self._config[key]

    def _common_settings(self, defaults: dict[str, int]) -> Settings:
        chosen = {name: value for name, value in self._given.items() if value != -1}
        given = {**defaults, **chosen}
        settings = {key: given[name] for name, key in _LOGGING.items() if name in given}
        return settings | {f"onnx.config.{key}": value for key, value in self._config.items()}

    def _replay(self, real: Any) -> Any:
        for name, value in self._given.items():
            setattr(real, name, to_real(value))
        for method, arguments, keywords in self._calls:
            forwarding(getattr(real, method))(*arguments, **keywords)
        return real


def _for_the_real_package(method: str) -> Callable[..., None]:
    """A call that tenure has no setting for. The session then goes to the real package."""

    def record(self: _Options, *arguments: Any, **keywords: Any) -> None:
        self._record(method, *arguments, **keywords)

    return record


class SessionOptions(_Options):
    __slots__ = ()

    enable_cpu_mem_arena = _Field(True)
    enable_mem_pattern = _Field(True)
    enable_mem_reuse = _Field(True)
    enable_profiling = _Field(False)
    execution_mode = _Field[ExecutionMode](ExecutionMode.ORT_SEQUENTIAL)
    execution_order = _Field[ExecutionOrder](ExecutionOrder.DEFAULT)
    graph_optimization_level = _Field[GraphOptimizationLevel](GraphOptimizationLevel.ORT_ENABLE_ALL)
    inter_op_num_threads = _Field(0)
    intra_op_num_threads = _Field(0)
    optimized_model_filepath = _Field("")
    profile_file_prefix = _Field("onnxruntime_profile_")
    use_deterministic_compute = _Field(False)
    use_per_session_threads = _Field(True)

    def add_session_config_entry(self, key: str, value: str, /) -> None:
        self._add_entry("add_session_config_entry", key, value)

    def get_session_config_entry(self, key: str, /) -> str:
        return self._entry(key)

    def add_free_dimension_override_by_name(self, name: str, size: int, /) -> None:
        self._record("add_free_dimension_override_by_name", _text(name), operator.index(size))

    def add_free_dimension_override_by_denotation(self, name: str, size: int, /) -> None:
        self._record("add_free_dimension_override_by_denotation", _text(name), operator.index(size))

    def register_custom_ops_library(self, path: str, /) -> None:
        if os.path.dirname(path) and not os.path.exists(path):
            raise failure("FAIL", f"The library of custom operators {path} does not exist.")
        self._record("register_custom_ops_library", _text(path))

    def has_providers(self) -> bool:
        return any(method.startswith("add_provider") for method, _, _ in self._calls)

    add_initializer = _for_the_real_package("add_initializer")
    add_external_initializers = _for_the_real_package("add_external_initializers")
    add_external_initializers_from_files_in_memory = _for_the_real_package(
        "add_external_initializers_from_files_in_memory"
    )
    add_provider = _for_the_real_package("add_provider")
    add_provider_for_devices = _for_the_real_package("add_provider_for_devices")
    set_provider_selection_policy = _for_the_real_package("set_provider_selection_policy")
    set_provider_selection_policy_delegate = _for_the_real_package(
        "set_provider_selection_policy_delegate"
    )
    set_ep_context_data_read_func = _for_the_real_package("set_ep_context_data_read_func")
    clear_ep_context_data_read_func = _for_the_real_package("clear_ep_context_data_read_func")
    set_load_cancellation_flag = _for_the_real_package("set_load_cancellation_flag")

    def _snapshot(self) -> SessionOptions:
        new = SessionOptions()
        new._given, new._config, new._calls = {**self._given}, {**self._config}, [*self._calls]
        return new

    def _to_real(self) -> Any:
        return self._replay(_real.package("these options").SessionOptions())

    def _settings(self) -> Settings:
        """Raises NotImplementedError, naming the option, if there is one that has no setting."""
        if not self.use_per_session_threads:
            raise NotImplementedError("global thread pools")
        settings = self._common_settings(_logs.defaults)
        settings |= {key: self._given.get(name) for name, key in _SESSION.items()}
        settings["onnx.optimization"] = _LEVELS.get(self.graph_optimization_level.value)
        settings["onnx.save_optimized"] = self.optimized_model_filepath or None
        if self.execution_mode == ExecutionMode.ORT_PARALLEL:
            settings["onnx.execution"] = "parallel"
            settings["onnx.inter_threads"] = max(self.inter_op_num_threads, 0)
        if self.enable_profiling:
            settings["onnx.profile"] = self.profile_file_prefix
        for method, arguments, _ in self._calls:
            if method == "add_free_dimension_override_by_name":
                settings[f"onnx.dimension.{arguments[0]}"] = arguments[1]
            elif method == "add_free_dimension_override_by_denotation":
                settings[f"onnx.denotation.{arguments[0]}"] = arguments[1]
            elif method == "register_custom_ops_library":
                settings.setdefault("onnx.custom_ops", []).append(arguments[0])
            elif method != "add_session_config_entry":
                raise NotImplementedError(f"SessionOptions.{method}")
        return settings


class RunOptions(_Options):
    __slots__ = ("_real", "_settings", "_token", "_trims")

    only_execute_path_to_fetches = _Field(False)
    terminate = _Field(False)

    def __init__(self) -> None:
        super().__init__()
        self._real: Any = None
        self._settings: Settings | None = None
        self._token = tenure.Token()
        self._trims = False

    def add_run_config_entry(self, key: str, value: str, /) -> None:
        self._add_entry("add_run_config_entry", key, value)

    def get_run_config_entry(self, key: str, /) -> str:
        return self._entry(key)

    add_active_adapter = _for_the_real_package("add_active_adapter")

    def _changed(self, name: str) -> None:
        super()._changed(name)
        if name != "terminate":
            settings = self._common_settings({})
            self._trims = "cpu" in settings.pop(f"onnx.config.{_SHRINK}", "")
            self._settings = settings or None
        elif self.terminate:
            self._token.cancel()
        elif self._token.cancelled:
            self._token = tenure.Token()
        if self._real and name in self._given:
            setattr(self._real, name, self._given[name])  # it may be in a run
        elif self._real:
            _, arguments, keywords = self._calls[-1]
            getattr(self._real, name)(*arguments, **keywords)

    def _has_adapters(self) -> bool:
        return any(method == "add_active_adapter" for method, _, _ in self._calls)

    def _to_real(self) -> Any:
        if not self._real:
            self._real = self._replay(_real.package("these options").RunOptions())
        return self._real
