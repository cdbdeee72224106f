"""Map a model over a Dask array or a bag of files, on one machine or on many."""

from ._mapping import map_array, map_bag
from ._workers import Plugin, dispose

__all__ = ["Plugin", "dispose", "map_array", "map_bag"]
