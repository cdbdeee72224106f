"""What a run takes. An OrtValue on the CPU is a NumPy array, and on a device the real package's."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

import tenure

from .._arrays import numpy_dtype
from . import _dlpack, _real
from ._types import ELEMENTS, element_name

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

GIVEN_AS_BYTES = "float8_e4m3fn"
_DLPACK_CPU = 1
_PACKED = ("uint4", "int4", "float4_e2m1fn", "uint2", "int2")
_as_text = np.frompyfunc(str, 1, 1)
_NOT_NUMBERS = "An OrtValue can be made only of a NumPy array of numbers"


def dtype_of(element_type: DTypeLike | int) -> np.dtype[Any]:
    """From a NumPy type or ONNX's number for one."""
    if not isinstance(element_type, int):
        dtype = np.dtype(element_type)
    elif 0 < element_type <= len(ELEMENTS):
        dtype = numpy_dtype(ELEMENTS[element_type - 1])
    else:
        raise RuntimeError(f"ONNX has no element type {element_type}")
    if dtype.name not in ELEMENTS:
        raise RuntimeError(f"{_NOT_NUMBERS}, not of {dtype}")
    return dtype


def _theirs() -> Any:
    return _real.package("sparse tensors, packed types and values on a device").OrtValue


class _EitherPackages(type):
    def __instancecheck__(cls, value: object) -> bool:
        ours = super().__instancecheck__(value)
        return ours or (cls is OrtValue and _real.is_instance(value, "OrtValue"))


class OrtValue(metaclass=_EitherPackages):
    def __new__(cls, ortvalue: Any = None, *more: Any, **keywords: Any) -> Any:
        if type(ortvalue).__module__.endswith("pybind11_state"):  # the package's lower class
            return _theirs()(ortvalue, *more, **keywords)
        return super().__new__(cls)

    def __init__(self, ortvalue: Any, data_type: str = "") -> None:
        """`ortvalue` is what `run` takes or gives. All but a tensor also need `data_type`."""
        if hasattr(ortvalue, "_to_real"):
            ortvalue, data_type = ortvalue._value, ortvalue._type
        self._value, self._type = ortvalue, data_type

    @classmethod
    def ortvalue_from_numpy(
        cls,
        numpy_obj: NDArray[Any],
        /,
        device_type: str = "cpu",
        device_id: int = 0,
        *vendor: Any,
        **keywords: Any,
    ) -> Any:
        if device_type != "cpu":
            make = _theirs().ortvalue_from_numpy
            return make(numpy_obj, device_type, device_id, *vendor, **keywords)
        if not isinstance(numpy_obj, np.ndarray):
            raise RuntimeError(_NOT_NUMBERS)
        dtype_of(numpy_obj.dtype)
        return cls(np.asarray(numpy_obj, order="C"))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, data: NDArray[Any], /, onnx_element_type: int
    ) -> Any:
        dtype = dtype_of(onnx_element_type)
        if dtype.name in _PACKED or dtype.itemsize != data.itemsize:
            return _theirs().ortvalue_from_numpy_with_onnx_type(data, onnx_element_type)
        return cls(np.asarray(data, order="C").view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: DTypeLike | int,
        device_type: str = "cpu",
        device_id: int = 0,
        *more: Any,
        **keywords: Any,
    ) -> Any:
        if device_type != "cpu" or more or keywords or dtype_of(element_type).name in _PACKED:
            make = _theirs().ortvalue_from_shape_and_type
            return make(shape, element_type, device_type, device_id, *more, **keywords)
        return cls(tenure.zeros(tuple(shape), dtype_of(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> Any:
        if hasattr(data, "__dlpack_device__") and data.__dlpack_device__()[0] == _DLPACK_CPU:
            with suppress(BufferError, RuntimeError):  # a type that NumPy lacks
                return cls.ortvalue_from_numpy(np.from_dlpack(data))
        return _theirs().from_dlpack(data)

    @classmethod
    def ort_value_from_sparse_tensor(cls, sparse_tensor: Any) -> Any:
        return _theirs().ort_value_from_sparse_tensor(sparse_tensor)

    def numpy(self) -> NDArray[Any]:
        if not isinstance(self._value, np.ndarray):
            raise RuntimeError(f"This OrtValue is no tensor, but {self._type or 'empty'}")
        view: NDArray[Any] = as_output(self._value.view())
        return view

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        array = self.numpy()
        if array.flags.writeable and array.dtype.name != "bfloat16":
            return array.__dlpack__(**options)
        return _dlpack.capsule(array.copy() if options.get("copy") else array)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU, 0

    def update_inplace(self, data: NDArray[Any] | OrtValue) -> None:
        source, target = np.asarray(data), self.numpy().view(self._value.dtype)
        if source.size != target.size:
            raise RuntimeError(f"This OrtValue has {target.size} elements, not {source.size}")
        same_bits = source.itemsize == target.itemsize and target.dtype.isbuiltin != 1
        target[...] = (source.view(target.dtype) if same_bits else source).reshape(target.shape)

    def _element(self) -> str:
        return "string" if self.numpy().dtype.hasobject else str(self._value.dtype.name)

    def data_type(self) -> str:
        return f"tensor({element_name(self._element())})" if self.is_tensor() else self._type

    def element_type(self) -> int:
        return ELEMENTS.index(self._element()) + 1

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data if self.numpy().size else 0

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return self._value is not None

    def is_tensor(self) -> bool:
        return isinstance(self._value, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return self._type.startswith("seq(tensor")

    def is_sparse_tensor(self) -> bool:
        return False

    def as_sparse_tensor(self) -> Any:
        raise RuntimeError("This OrtValue is no sparse tensor")

    def _to_real(self) -> Any:
        return self._twin

    def _get_c_value(self) -> Any:
        """The package's lower class, which its tools ask a value for. It may outlive this one."""
        try:
            return _theirs().from_dlpack(self)._get_c_value()
        except (AttributeError, BufferError, RuntimeError):  # an older package, or a rare type
            return self._twin._get_c_value()

    _ortvalue = property(_get_c_value)

    @cached_property
    def _twin(self) -> Any:
        """It shares this one's memory, and lives as long: real options only point to it."""
        array = self.numpy()
        if self._value.dtype.isbuiltin == 1:
            return _theirs().ortvalue_from_numpy(array)
        bits = array.view(f"u{array.itemsize}")
        return _theirs().ortvalue_from_numpy_with_onnx_type(bits, self.element_type())


def contents(value: Any) -> Any:
    """What an OrtValue of either package holds."""
    return value._value if hasattr(value, "_to_real") else value.numpy()


def as_output(value: Any) -> Any:
    """Of the types that NumPy lacks, the package gives this one as bytes, and refuses the rest."""
    as_bytes = isinstance(value, np.ndarray) and value.dtype.name == GIVEN_AS_BYTES
    return value.view(np.uint8) if as_bytes else value


def as_input(given: Any, spec: tenure.Spec | None) -> Any:
    """What is not an array of numbers, read as the package reads it."""
    if isinstance(given, OrtValue):
        return contents(given)
    if spec is None or spec.kind != "tensor":
        return given
    if isinstance(given, list):
        # Unlike tenure's own rule, a list keeps its shape, and its numbers are cast unchecked.
        try:
            given = np.array(given, spec.dtype)
        except (ValueError, TypeError, OverflowError) as error:
            message = f'Input "{spec.name}" is a list that makes no {spec.type} tensor: {error}'
            raise RuntimeError(message) from None
    if isinstance(given, np.ndarray) and given.dtype.kind == "O":
        return np.asarray(_as_text(given), object)
    return given
