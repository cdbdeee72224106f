"""A session that runs on tenure."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

from numpy import ndarray

import tenure

from .. import _mailbox, _native
from ._engine import CPU
from ._errors import translate
from ._options import RunOptions
from ._types import NodeArg, metadata_of, value_type
from ._values import GIVEN_AS_BYTES, OrtValue, as_input, as_output

Feed = Mapping[str, Any]
Names = Iterable[str] | None
Callback = Callable[[list[Any], Any, str], object]


class LocalSession:
    """It has the same methods as the real package's session, which may stand in its place."""

    def __init__(self, model: tenure.Model, providers: dict[str, Any], profiling: bool) -> None:
        model._owned = False  # libraries never close a session, so that deserves no warning
        self.model = model
        self._providers: dict[str, Any] = providers | {CPU: {}}
        self._profiling = profiling
        self._profile_start = time.time_ns() if profiling else 0
        (signature,) = model.signatures.values()
        self._inputs = [NodeArg(spec) for spec in signature.inputs]
        self._outputs = [NodeArg(spec) for spec in signature.outputs]
        self._weights = [NodeArg(spec, is_weight=True) for spec in signature.weights]
        self._metadata = metadata_of(model)
        self.input_specs = {spec.name: spec for spec in signature.inputs + signature.weights}
        self.output_specs = {spec.name: spec for spec in signature.outputs}
        self._all_names = [spec.name for spec in signature.outputs]
        self._takes_text = any(spec._element == "string" for spec in self.input_specs.values())
        self._gives_bytes = any(spec._element == GIVEN_AS_BYTES for spec in signature.outputs)

    def __reduce__(self) -> NoReturn:
        raise TypeError("cannot pickle an InferenceSession; pickle its path or its tenure_model")

    # ---- What it takes and gives ----

    def get_inputs(self) -> list[NodeArg]:
        return self._inputs

    def get_outputs(self) -> list[NodeArg]:
        return self._outputs

    def get_overridable_initializers(self) -> list[NodeArg]:
        return self._weights

    def get_modelmeta(self) -> object:
        return self._metadata

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> dict[str, Any]:
        return self._providers

    def get_profiling_start_time_ns(self) -> int:
        return self._profile_start

    def end_profiling(self) -> str:
        was_profiling, self._profiling = self._profiling, False
        try:
            return self.model.end_profiling() if was_profiling else ""
        except tenure.Error as error:
            raise translate(error) from error

    # ---- Running ----

    def _feed(self, given: Feed) -> dict[str, Any]:
        plain = None if self._takes_text else ndarray
        return {
            name: value if type(value) is plain else as_input(value, self.input_specs.get(name))
            for name, value in given.items()
            if value is not None
        }

    def _names(self, given: Names) -> list[str]:
        if not given or given == self._all_names:
            return self._all_names
        names = list(given)
        if isinstance(given, str) or not all(isinstance(name, str) for name in names):
            raise TypeError(f"output_names must be a list of names, or None, not {given!r}")
        return names

    def _check_complete(self, given: Feed) -> None:
        needed = (each.name for each in self._inputs if not each._optional)
        if missing := [name for name in needed if name not in given]:
            message = f"The model needs the inputs {missing}, and the feed has only {list(given)}."
            raise ValueError(message) from None

    def fetch(
        self,
        names: list[str],
        given: Feed,
        options: RunOptions | None,
        into: Mapping[str, Any] | None = None,
    ) -> list[Any]:
        """Raises tenure's own errors."""
        feed, wanted = self._feed(given), None if names is self._all_names else names
        if options is None:
            outputs = self.model.run(feed, wanted, into=into)
        else:
            token, settings = options._token, options._settings
            outputs = self.model.run(feed, wanted, into=into, token=token, settings=settings)
            if options._trims:
                self.model.trim()
        return [outputs[name] for name in names]

    def _results(self, names: Names, feed: Feed, options: RunOptions | None) -> list[Any]:
        try:
            return self.fetch(self._names(names), feed, options)
        except tenure.Error as error:
            self._check_complete(feed)
            raise translate(error) from error

    def run(self, names: Names, feed: Feed, options: RunOptions | None) -> list[Any]:
        results = self._results(names, feed, options)
        return list(map(as_output, results)) if self._gives_bytes else results

    def wrap(self, name: str, value: Any) -> OrtValue:
        spec = self.output_specs.get(name)
        return OrtValue(value, value_type(spec) if spec else "")

    def run_with_ort_values(
        self, names: Names, feed: Feed, options: RunOptions | None
    ) -> list[OrtValue]:
        names = self._names(names)
        return list(map(self.wrap, names, self._results(names, feed, options)))

    def run_async(
        self, wanted: Names, feed: Feed, callback: Callback, data: Any, options: RunOptions | None
    ) -> None:
        names, chosen, model = self._names(wanted), options or RunOptions(), self.model
        self._check_complete(feed)

        def done(outputs: Any, error: BaseException | None) -> None:
            if error:
                callback([], data, str(error))
            else:
                callback([as_output(outputs[name]) for name in names], data, "")

        def trim_first(outputs: Any, error: BaseException | None) -> None:
            try:
                _native.act(model._id, _native.ACTION_TRIM, 0, lambda *_: done(outputs, error))
            except tenure.Error:  # it was disposed meanwhile, which gave back more
                done(outputs, error)

        try:
            inputs = self._feed(feed)
            request = model._prepare(inputs, names, None, None, None, chosen._settings, True)
            _mailbox._jobs.open()
            _native.submit(model, request, chosen._token, trim_first if chosen._trims else done)
        except tenure.Error as error:
            done(None, error)
