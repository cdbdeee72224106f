"""Python's objects as tenure's values, and back, where a NumPy array does not pass as it is."""

from __future__ import annotations

import math
import mmap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._arrays import numpy_dtype
from ._errors import InvalidArgumentError

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from ._records import Spec

    Array = NDArray[Any]

# ml_dtypes gives each of these a byte, and the engines pack them.
_PACKED_BITS = {"int4": 4, "uint4": 4, "float4_e2m1fn": 4, "int2": 2, "uint2": 2}
_RAW_BYTES = (bytes, bytearray, mmap.mmap)


def zeros(
    shape: int | Sequence[int], dtype: DTypeLike = "float32", *, shared: bool = False
) -> Array:
    """An array in tenure's own memory, aligned and padded so that no engine has to copy it.

    With `shared`, isolated models use it without a copy too.
    """
    kind = np.dtype(dtype)
    if kind.kind in "OSUT" or kind.name in _PACKED_BITS or not kind.isnative:
        raise InvalidArgumentError(f"zeros() needs numbers that fill whole bytes, not {kind}")
    array: Array = unpack(_native.zeros(kind.name, shape, shared))
    return array


def unpack(value: Any) -> Any:
    if not isinstance(value, _native.Value):
        return value
    kind, dtype, shape = value.describe()
    if kind == _native.KIND_NONE:
        return None
    if kind == _native.KIND_SEQUENCE:
        return [unpack(item) for item in value.items()]
    if kind == _native.KIND_MAP:
        keys, values = (unpack(item).tolist() for item in value.items())
        return dict(zip(keys, values, strict=True))
    if dtype == "string":
        return np.array(value.items(), dtype=object).reshape(shape)
    data = value.bytes()
    if bits := _PACKED_BITS.get(dtype):
        spread = data[:, None] >> np.arange(0, 8, bits, dtype=np.uint8)
        data = (spread & np.uint8(2**bits - 1)).ravel()[: math.prod(shape)]
    return data.view(numpy_dtype(dtype)).reshape(shape)


def pack(
    given: Any, spec: Spec, infer_shape: Callable[[int], tuple[int, ...]] | None = None
) -> tuple[Array | _native.Value, bool]:
    """Something that a run can use in place, and whether making it took a copy."""
    if given is None:
        return _native.container(_native.KIND_NONE, []), False
    if spec.kind == "sequence" and spec.item:
        if isinstance(given, (str, bytes, Mapping)) or not isinstance(given, Iterable):
            raise InvalidArgumentError(f"{spec.type} needs a list, not {type(given).__name__}")
        items = [_own_value(item, spec.item) for item in given]
        return _native.container(_native.KIND_SEQUENCE, items), True
    if spec.kind == "map" and spec.item:
        if not isinstance(given, Mapping):
            raise InvalidArgumentError(f"{spec.type} needs a dict, not {type(given).__name__}")
        items = [_from_objects(list(given), spec), _from_objects(list(given.values()), spec.item)]
        return _native.container(_native.KIND_MAP, items), True

    def shaped(array: Array) -> Array:
        """Flat data takes the model's shape, where only one fits."""
        if infer_shape and spec.shape is not None and array.ndim <= 1:
            if array.ndim != len(spec.shape):
                return array.reshape(infer_shape(array.size))
        return array

    plain = isinstance(given, (list, tuple, range, int, float, complex, str))
    if plain or (spec._element == "string" and isinstance(given, bytes)):
        return _from_objects(given, spec, shaped), True
    array, copied = _as_array(given, spec, shaped)
    if array.dtype.kind in "OSUT":
        return _from_objects(array, spec), True
    if array.dtype.name in _PACKED_BITS:
        return _to_core(array, array.dtype.name), True
    if array.dtype.kind in "mM" or array.dtype.char in "gG" or array.dtype.type is np.void:
        raise InvalidArgumentError(f"{spec.type} is needed, not {array.dtype}")
    return array, copied


def _own_value(given: Any, spec: Spec) -> _native.Value:
    packed, _ = pack(given, spec)
    return packed if isinstance(packed, _native.Value) else _native.tensor(packed, None)


def _as_array(given: Any, spec: Spec, shaped: Callable[[Array], Array]) -> tuple[Array, bool]:
    """For objects that have a dtype of their own, which is never converted."""
    if isinstance(given, (np.ndarray, np.generic)):
        return np.asarray(given), False
    if hasattr(given, "__dlpack__") and spec._element != "string":
        return _from_dlpack(given)
    if hasattr(given, "__array__") or hasattr(given, "__array_interface__"):
        array = np.asarray(given)
        return array, array.flags.owndata
    try:
        view = memoryview(given)
    except TypeError:
        raise InvalidArgumentError(
            f"an array or a list is needed, not {type(given).__name__}"
        ) from None
    array = np.asarray(view)
    if isinstance(view.obj, _RAW_BYTES) and view.format == "B" and view.ndim == 1:
        if view.c_contiguous and spec._element not in ("string", *_PACKED_BITS):
            if view.nbytes % spec.dtype.itemsize:
                raise InvalidArgumentError(
                    f"{view.nbytes} bytes were given, which is not a whole number of "
                    f"{spec._element} elements of {spec.dtype.itemsize} bytes each"
                )
            array = array.view(spec.dtype)
    return shaped(array), False


def _from_dlpack(given: Any) -> tuple[Array, bool]:
    try:
        adopted = _native.from_dlpack(given.__dlpack__(max_version=(1, 0)))
    except TypeError:  # a producer from before DLPack 1.0, which NumPy still reads
        adopted = None
    return (unpack(adopted[0]), adopted[1]) if adopted else (np.from_dlpack(given), False)


def _from_objects(
    given: Any, spec: Spec, shaped: Callable[[Array], Array] = lambda array: array
) -> _native.Value:
    """Python's own numbers and strings have no dtype, so they take the model's."""
    if spec._element == "string":
        array = shaped(np.asarray(given, dtype=object))
        return _native.strings(tuple(map(_encode, array.flat)), array.shape)
    if isinstance(given, np.ndarray) and given.dtype.kind == "O":
        given = given.tolist()
    array = np.asarray(given)
    if array.dtype.kind in "OSUT":
        found = "text" if array.dtype.kind != "O" else "other objects or integers past 64 bits"
        raise InvalidArgumentError(f"{spec._element} numbers are needed, but it holds {found}")
    if array.dtype.kind == "f" and spec.dtype.kind in "iu" and (np.abs(array) >= 2**53).any():
        array = _exact_integers(given, array, spec)
    return _to_core(shaped(array), spec._element)


def _to_core(array: Array, dtype: str) -> _native.Value:
    """A checked copy. The core packs what ml_dtypes has spread over whole bytes."""
    spread = array.dtype.name in _PACKED_BITS
    return _native.tensor(array.astype(np.float32) if spread else array, dtype)


def _exact_integers(given: Any, rounded: Array, spec: Spec) -> Array:
    """NumPy made floats of a list that mixes kinds of number, and so rounded its large integers."""
    if not (np.isfinite(rounded) & (rounded == np.trunc(rounded))).all():
        return rounded  # for the core to refuse
    exact = [int(number) for number in np.asarray(given, dtype=object).flat]
    limits = np.iinfo(spec.dtype)
    if min(exact) < limits.min or max(exact) > limits.max:
        raise InvalidArgumentError(f"it holds a number that does not fit {spec._element}")
    return np.array(exact, dtype=spec.dtype).reshape(rounded.shape)


def _encode(text: object) -> bytes:
    if isinstance(text, str):
        return text.encode(errors="surrogateescape")
    if isinstance(text, (bytes, bytearray)):
        return bytes(text)
    raise InvalidArgumentError(f"strings are needed, but it holds {type(text).__name__}")
