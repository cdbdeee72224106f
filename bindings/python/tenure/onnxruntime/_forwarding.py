"""Calling the real package with the drop-in's objects."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def to_real(given: Any) -> Any:
    """Each of the drop-in's classes that has a counterpart makes it in `_to_real`."""
    if type(given) is dict:
        return {key: to_real(value) for key, value in given.items()}
    if type(given) is list and given and hasattr(type(given[0]), "_to_real"):
        return [to_real(item) for item in given]
    return given._to_real() if hasattr(type(given), "_to_real") else given


def forwarding(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        return function(*map(to_real, arguments), **to_real(keywords))

    return call


class Forwarded:
    """One of the real package's objects, whose methods take ours."""

    def __init__(self, real: Any) -> None:
        self._real = real

    def _to_real(self) -> Any:
        return self._real

    def __getattr__(self, name: str) -> Any:
        if name == "_real":  # as a copy is made
            raise AttributeError(name)
        found = getattr(self._real, name)
        return forwarding(found) if callable(found) else found


class ForwardedBinding(Forwarded):
    """A real binding points into our values' arrays, and does not keep them alive."""

    def __init__(self, real: Any) -> None:
        super().__init__(real)
        self._inputs: dict[str, object] = {}
        self._outputs: dict[str, object] = {}

    def bind_ortvalue_input(self, name: str, ortvalue: object) -> None:
        self._real.bind_ortvalue_input(name, to_real(ortvalue))
        self._inputs[name] = ortvalue

    def bind_ortvalue_output(self, name: str, ortvalue: object) -> None:
        self._real.bind_ortvalue_output(name, to_real(ortvalue))
        self._outputs[name] = ortvalue

    def clear_binding_inputs(self) -> None:
        self._real.clear_binding_inputs()
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._real.clear_binding_outputs()
        self._outputs.clear()
