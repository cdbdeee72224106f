"""InferenceSession, which hands each call to whoever runs it: tenure or the real package."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any, cast

import tenure

from . import _real
from ._binding import IOBinding
from ._forwarding import ForwardedBinding
from ._local import Callback, Feed, LocalSession, Names
from ._opening import Request, bytes_of, check_unchanged, open_on_real, open_session
from ._options import RunOptions, SessionOptions
from ._types import ModelMetadata, NodeArg
from ._values import OrtValue

Providers = Sequence[str | tuple[str, dict[Any, Any]]] | None
ProviderOptions = Sequence[dict[Any, Any]] | None

# Private attributes of the real class that libraries read.
_PRIVATE = {
    "_providers": "get_providers",
    "_provider_options": "get_provider_options",
    "_sess_options": "get_session_options",
    "_inputs_meta": "get_inputs",
    "_outputs_meta": "get_outputs",
    "_model_meta": "get_modelmeta",
    "_model_bytes": "_tenure_bytes",
}


def _as_of_now(options: object) -> object:
    return options._snapshot() if isinstance(options, SessionOptions) else options


def _on_the_real_package(method: str) -> Callable[..., Any]:
    def call(self: InferenceSession, *arguments: Any, **keywords: Any) -> Any:
        return getattr(self._tenure_leave(method), method)(*arguments, **keywords)

    return call


class InferenceSession:
    """Its model is freed when the last reference to it goes."""

    # Private names start with `_tenure`, since libraries' subclasses have names of their own.

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers = None,
        provider_options: ProviderOptions = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"A model is a path or bytes, not {type(path_or_bytes).__name__}")
        source = path_or_bytes if isinstance(path_or_bytes, bytes) else os.fsdecode(path_or_bytes)
        options = SessionOptions() if sess_options is None else sess_options
        self._model_path = None if isinstance(source, bytes) else source
        self._tenure_options = options  # as the caller may go on changing them
        self._tenure_request = Request(_as_of_now(options), providers, provider_options, kwargs)
        self._tenure_runner: Any = open_session(source, self._tenure_request)

    @property
    def tenure_model(self) -> tenure.Model | None:
        """For `memory`, `trim`, `suspend` and the rest. None if the real package runs it."""
        return self._tenure_runner.model if isinstance(self._tenure_runner, LocalSession) else None

    # ---- What it takes and gives ----

    def get_inputs(self) -> list[NodeArg]:
        return cast(list[NodeArg], self._tenure_runner.get_inputs())

    def get_outputs(self) -> list[NodeArg]:
        return cast(list[NodeArg], self._tenure_runner.get_outputs())

    def get_overridable_initializers(self) -> list[NodeArg]:
        return cast(list[NodeArg], self._tenure_runner.get_overridable_initializers())

    def get_modelmeta(self) -> ModelMetadata:
        return cast(ModelMetadata, self._tenure_runner.get_modelmeta())

    def get_session_options(self) -> SessionOptions:
        options = self._tenure_request.options
        if isinstance(options, SessionOptions):
            return options
        return cast(SessionOptions, self._tenure_runner.get_session_options())

    def get_profiling_start_time_ns(self) -> int:
        return cast(int, self._tenure_runner.get_profiling_start_time_ns())

    def end_profiling(self) -> str:
        return cast(str, self._tenure_runner.end_profiling())

    # ---- Providers ----

    def get_providers(self) -> list[str]:
        return cast(list[str], self._tenure_runner.get_providers())

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return cast(dict[str, dict[str, str]], self._tenure_runner.get_provider_options())

    def set_providers(
        self, providers: Providers = None, provider_options: ProviderOptions = None
    ) -> None:
        if self.tenure_model:
            options = _as_of_now(self._tenure_options)
            request = Request(options, providers, provider_options, self._tenure_request.keywords)
            self._tenure_runner = open_session(self._tenure_source(), request)
            self._tenure_request = request
        else:
            self._tenure_runner.set_providers(providers, provider_options)

    def enable_fallback(self) -> None:
        self._tenure_request.keywords["enable_fallback"] = True
        if not self.tenure_model:
            self._tenure_runner.enable_fallback()

    def disable_fallback(self) -> None:
        self._tenure_request.keywords["enable_fallback"] = False
        if not self.tenure_model:
            self._tenure_runner.disable_fallback()

    # ---- Running ----

    def run(
        self, output_names: Names, input_feed: Feed, run_options: RunOptions | None = None
    ) -> list[Any]:
        runner = self._tenure_runner if run_options is None else self._tenure_for(run_options)
        outputs: list[Any] = runner.run(output_names, input_feed, run_options)
        return outputs

    def run_async(
        self,
        output_names: Names,
        input_feed: Feed,
        callback: Callback,
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """`callback(outputs, user_data, error)` comes on another thread; `error` is "" if none."""

        # Not as an argument, where a dict would be copied on its way to the real package.
        def done(outputs: list[Any], _: object, error: str) -> None:
            callback(outputs, user_data, error)

        self._tenure_for(run_options).run_async(output_names, input_feed, done, None, run_options)

    def run_with_ort_values(
        self,
        output_names: Names,
        input_dict_ort_values: Feed,
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        run = self._tenure_for(run_options).run_with_ort_values
        return cast(list[OrtValue], run(output_names, input_dict_ort_values, run_options))

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        runner = self._tenure_for(run_options)
        if isinstance(iobinding, ForwardedBinding):
            runner.run_with_iobinding(iobinding, run_options)
        elif iobinding._session is runner:
            iobinding._run(run_options)
        else:
            raise RuntimeError("The binding is of another session, or this one has been reopened")

    def create_ortvalue_from_shape_and_type(
        self, shape: Sequence[int], element_type: Any, device_type: str, *more: Any, **keywords: Any
    ) -> Any:
        if self.tenure_model and device_type == "cpu":
            return OrtValue.ortvalue_from_shape_and_type(shape, element_type)
        make = self._tenure_leave("values on a device").create_ortvalue_from_shape_and_type
        return make(shape, element_type, device_type, *more, **keywords)

    # ---- What only the real package does ----

    get_input_epdevices = _on_the_real_package("get_input_epdevices")
    get_input_memory_infos = _on_the_real_package("get_input_memory_infos")
    get_output_memory_infos = _on_the_real_package("get_output_memory_infos")
    get_provider_graph_assignment_info = _on_the_real_package("get_provider_graph_assignment_info")
    get_tuning_results = _on_the_real_package("get_tuning_results")
    release_captured_graph = _on_the_real_package("release_captured_graph")
    run_with_ortvaluevector = _on_the_real_package("run_with_ortvaluevector")
    set_ep_dynamic_options = _on_the_real_package("set_ep_dynamic_options")
    set_tuning_results = _on_the_real_package("set_tuning_results")

    def _tenure_for(self, options: object) -> Any:
        if isinstance(options, RunOptions):
            adapted = options._has_adapters()
            return self._tenure_leave("adapters") if adapted else self._tenure_runner
        if options is None:
            return self._tenure_runner
        if _real.is_instance(options, "RunOptions"):
            return self._tenure_leave("its own RunOptions")
        raise TypeError(f"run_options must be a RunOptions, not {options!r}")

    def _tenure_leave(self, reason: str) -> Any:
        if model := self.tenure_model:
            try:
                runner = open_on_real(self._tenure_source(), self._tenure_request, reason)
            finally:
                # Afterwards, so that a file which is replaced meanwhile is caught too.
                if model.path:
                    check_unchanged(model)
            self._tenure_runner = runner
        return self._tenure_runner

    def _tenure_source(self) -> str | bytes:
        model = self._tenure_runner.model
        return model.path or bytes_of(model)

    def _tenure_bytes(self) -> bytes | None:
        if self._model_path is not None:
            return None
        model = self.tenure_model
        return bytes_of(model) if model else self._tenure_runner._model_bytes

    def __getattr__(self, name: str) -> Any:
        runner = vars(self).get("_tenure_runner")
        if runner and name in _PRIVATE:
            return getattr(InferenceSession, _PRIVATE[name])(self)  # a subclass's may read this
        if runner and not isinstance(runner, LocalSession) and not name.startswith("__"):
            return getattr(runner, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
