"""I/O binding, on the CPU."""

from __future__ import annotations

import copy
import ctypes
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import tenure

from . import _real
from ._errors import translate
from ._forwarding import ForwardedBinding
from ._local import LocalSession
from ._options import RunOptions
from ._values import OrtValue, as_output, contents, dtype_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray


def _check_device(name: str, device_type: str) -> None:
    if device_type != "cpu":
        raise RuntimeError(f"{name!r} cannot be on {device_type!r}: the session runs on the CPU")


def _array_at(address: int, element_type: DTypeLike | int, shape: Sequence[int]) -> NDArray[Any]:
    """A view of memory that the caller keeps alive."""
    dtype = dtype_of(element_type)
    size = math.prod(shape) * dtype.itemsize
    if size and not address:
        raise RuntimeError("A bound buffer's address cannot be null")
    memory: Any = (ctypes.c_byte * size).from_address(address) if size else bytearray()
    return np.ndarray(tuple(shape), dtype, memory)


def _can_be_filled(value: object) -> bool:
    return isinstance(value, np.ndarray) and not value.dtype.hasobject


class _EitherPackages(type):
    def __instancecheck__(cls, value: object) -> bool:
        theirs = cls is IOBinding and type(value) is ForwardedBinding
        return theirs or super().__instancecheck__(value)


class IOBinding(metaclass=_EitherPackages):
    def __new__(cls, session: Any) -> Any:
        if _real.is_instance(session, "InferenceSession"):
            return ForwardedBinding(session.io_binding())
        if not isinstance(session._tenure_runner, LocalSession):
            return ForwardedBinding(session._tenure_runner.io_binding())
        return super().__new__(cls)

    def __init__(self, session: Any) -> None:
        self._session: LocalSession = session._tenure_runner
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, Any] = {}  # None until a run makes it; later runs then fill it

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        if name not in self._session.input_specs:
            raise RuntimeError(f"The model has no input {name!r}")
        if not isinstance(arr_on_cpu, np.ndarray):
            raise RuntimeError(f"Input {name!r} must be a NumPy array")
        self._inputs[name] = arr_on_cpu

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _check_device(name, device_type)
        self.bind_cpu_input(name, _array_at(buffer_ptr, element_type, shape))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = contents(ortvalue)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _check_device(name, device_type)
        if buffer_ptr is None:
            self._outputs[name] = None
        elif element_type is None or shape is None:
            raise ValueError("An output that is bound to a buffer needs element_type and shape")
        else:
            self._outputs[name] = _array_at(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        _check_device(name, ortvalue.device_name())
        self._outputs[name] = contents(ortvalue)

    def get_outputs(self) -> list[OrtValue]:
        return [self._session.wrap(name, value) for name, value in self._outputs.items()]

    def get_outputs_as_ortvaluevector(self) -> Any:
        vector = _real.attribute("onnxruntime.capi._pybind_state", "OrtValueVector")()
        for value in self.get_outputs():
            vector.push_back(value._ortvalue)
        return vector

    @property
    def _iobinding(self) -> IOBinding:
        """The package's lower binding, from which optimum takes the outputs."""
        return self

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [as_output(copy.deepcopy(value)) for value in self._outputs.values()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()

    def synchronize_inputs(self) -> None:
        """The CPU has nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """The CPU has nothing to wait for."""

    def _run(self, options: RunOptions | None) -> None:
        if not self._outputs:
            raise RuntimeError("No output is bound")
        names = list(self._outputs)
        into = {name: value for name, value in self._outputs.items() if _can_be_filled(value)}
        try:
            try:
                results = self._session.fetch(names, self._inputs, options, into)
            except tenure.InvalidArgumentError:
                # Decoders bind one buffer as both past and present, which tenure refuses to fill.
                if not self._overlaps_an_input(into):
                    raise
                results = self._session.fetch(names, self._inputs, options)
        except tenure.Error as error:
            raise RuntimeError(str(translate(error))) from error
        for name, result in zip(names, results, strict=True):
            bound = self._outputs[name] = into.get(name, result)
            if bound is not result:
                if (bound.dtype, bound.shape) != (result.dtype, result.shape):
                    raise RuntimeError(f"Output {name!r} needs {result.dtype} {result.shape}")
                bound[...] = result

    def _overlaps_an_input(self, into: dict[str, NDArray[Any]]) -> bool:
        inputs = [value for value in self._inputs.values() if _can_be_filled(value)]
        return any(np.may_share_memory(out, given) for out in into.values() for given in inputs)
