"""What every run needs, apart from the records, which are slow to import."""

from functools import cache
from typing import Any

import numpy as np


@cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    """Strings are objects, and the types that NumPy lacks are those of ml_dtypes."""
    if name in ("string", "unknown"):
        return np.dtype(object)
    try:
        return np.dtype(name)
    except TypeError:
        import ml_dtypes

        dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
        return dtype


class Outputs(dict[str, Any]):
    """A run's outputs by name, in order. An integer finds one by position."""

    __slots__ = ("_copied",)

    @property
    def copied(self) -> tuple[str, ...]:
        """The inputs, then the outputs, whose data was copied on its way to or from the engine."""
        return getattr(self, "_copied", ())

    def __missing__(self, key: str | int) -> Any:
        if isinstance(key, int):
            return list(self.values())[key]
        raise KeyError(key)
