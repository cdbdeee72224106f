"""DLPack capsules that the package gives and NumPy refuses: bfloat16, and read-only arrays."""

from __future__ import annotations

import ctypes
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

_BFLOAT = 4
_TYPE_CODE_AT = ctypes.sizeof(ctypes.c_void_p) + 12  # in a DLTensor, after its device and its rank
_address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def capsule(array: NDArray[Any]) -> Any:
    """It shares the array's memory, and keeps that alive."""
    is_bfloat = array.dtype.name == "bfloat16"
    plain = array.view(np.uint16) if is_bfloat else array
    writable = {**plain.__array_interface__, "data": (plain.ctypes.data, False)}
    made = np.asarray(SimpleNamespace(__array_interface__=writable, owner=array)).__dlpack__()
    if is_bfloat:
        ctypes.c_uint8.from_address(_address_in(made, b"dltensor") + _TYPE_CODE_AT).value = _BFLOAT
    return made
