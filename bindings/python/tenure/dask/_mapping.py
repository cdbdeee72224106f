"""Graphs that run a model. Dask does all the scheduling."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import dask.array as da
import dask.bag as db
import numpy as np

from .._arrays import Outputs
from .._errors import InvalidArgumentError, StatefulError
from .._model import Model
from .._records import Spec
from ._shipping import Ticket, ticket_for

if TYPE_CHECKING:
    from .._values import Array


@dataclass(frozen=True)
class _Runner:
    ticket: Ticket
    outputs: tuple[str, ...] | None
    signature: str | None
    constants: dict[str, Any] = field(default_factory=dict)  # inputs that every run gets

    def __call__(self, inputs: Any) -> Outputs:
        inputs = {**inputs, **self.constants} if self.constants else inputs
        return self.ticket.model().run(inputs, self.outputs, signature=self.signature)


@dataclass(frozen=True)
class _BlockRunner:
    __name__ = "tenure"  # what Dask calls the tasks

    run: _Runner
    inputs: tuple[str, ...]
    rows: dict[str, tuple[tuple[int, ...], np.dtype[Any]]]  # one row of each output
    batch_size: int  # 0 for the whole block
    fixed: bool  # the model takes no other size, so a short batch is padded

    def __call__(self, *blocks: Array) -> Array | tuple[Array, ...]:
        count = len(blocks[0])
        step = self.batch_size or count or 1
        if count == step:
            results = self._batch(blocks)
        else:
            results = [np.empty((count, *shape), dtype) for shape, dtype in self.rows.values()]
            for start in range(0, count, step):
                parts = self._batch(tuple(block[start : start + step] for block in blocks))
                for result, part in zip(results, parts, strict=True):
                    result[start : start + step] = part
        return tuple(results) if len(results) > 1 else results[0]

    def _batch(self, arrays: tuple[Array, ...]) -> list[Array]:
        count = len(arrays[0])
        size = self.batch_size if self.fixed else count
        if size > count:
            arrays = tuple(array[np.minimum(np.arange(size), count - 1)] for array in arrays)
        outputs = self.run(dict(zip(self.inputs, arrays, strict=True)))
        for name, (shape, _) in self.rows.items():
            if outputs[name].shape != (size, *shape):
                raise _not_by_row(name, f"{size} rows gave the shape {outputs[name].shape}")
        return [outputs[name][:count] for name in self.rows]


@dataclass(frozen=True)
class _FileRunner:
    __name__ = "tenure"

    run: _Runner
    read: Callable[[Any], object]

    def __call__(self, item: object) -> Outputs:
        return self.run(self.read(item))


def _not_by_row(name: str, why: str) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"Output '{name}' is not a tensor with one row of a fixed shape for each row of input: "
        f"{why}. Leave it out of `outputs`, or use map_bag"
    )


def _runner(model: Model, outputs: str | Iterable[str] | None, signature: str | None) -> _Runner:
    if model.stateful:
        raise StatefulError("A stateful model's answers would depend on where each task ran")
    names = None if outputs is None else (outputs,) if isinstance(outputs, str) else tuple(outputs)
    return _Runner(ticket_for(model), names, signature)


def _fixed_batch(specs: Iterable[Spec]) -> int | None:
    return next((spec.shape[0] for spec in specs if spec.shape and spec.shape[0]), None)


def _output_rows(
    run: _Runner, arrays: Mapping[str, Any], size: int
) -> dict[str, tuple[tuple[int, ...], np.dtype[Any]]]:
    """Dask needs the shapes beforehand, and only a run tells those of free dimensions."""
    blank = {
        name: np.full(
            (size, *array.shape[1:]), "" if array.dtype.kind in "OSUT" else 0, array.dtype
        )
        for name, array in arrays.items()
    }
    rows = {}
    for name, output in run(blank).items():
        if not isinstance(output, np.ndarray):
            raise _not_by_row(name, f"it is a {type(output).__name__}")
        if output.shape[:1] != (size,):
            raise _not_by_row(name, f"{size} rows gave the shape {output.shape}")
        rows[name] = output.shape[1:], output.dtype
    return rows


def _batch_size(given: object) -> int:
    if given is None:
        return 0
    if not isinstance(given, Real) or isinstance(given, bool) or given % 1 != 0 or given < 1:
        raise InvalidArgumentError(f"batch_size must be a whole number above 0, not {given!r}")
    return int(float(given))


def map_array(
    model: Model,
    inputs: Any,
    outputs: str | Iterable[str] | None = None,
    *,
    signature: str | None = None,
    batch_size: int | None = None,
) -> dict[str, da.Array]:
    """The model's outputs as lazy arrays, with a row for each row of the inputs, in order.

    `inputs` is a Dask array, or a dict of them by name, whose first axis is the batch. Each chunk
    is run whole, or `batch_size` rows at a time, or at the model's own batch size if that is fixed.
    A scalar input or a weight has no rows, so every run gets the whole of it.
    """
    specs, weights = model._signature(signature).inputs, model._signature(signature).weights
    named = inputs if isinstance(inputs, Mapping) else {specs[0].name: inputs} if specs else {}
    constants = {
        name: value.compute() if isinstance(value, da.Array) else value
        for name, value in named.items()
        if (spec := model._input(signature, name)).shape == () or spec in weights
    }
    arrays = {name: da.asarray(array) for name, array in named.items() if name not in constants}
    counts = {name: array.shape[0] if array.ndim else None for name, array in arrays.items()}
    if None in counts.values() or len({str(count) for count in counts.values()}) != 1:
        raise InvalidArgumentError(f"The inputs need the same number of rows, but have {counts}")
    if any(math.isnan(size) for array in arrays.values() for size in array.shape[1:]):
        raise InvalidArgumentError("A row's shape is unknown; call compute_chunk_sizes() first")

    run = replace(_runner(model, outputs, signature), constants=constants)
    fixed = _fixed_batch(specs)
    rows = _output_rows(run, arrays, fixed or 1)
    block = _BlockRunner(run, tuple(arrays), rows, fixed or _batch_size(batch_size), bool(fixed))

    numbers = itertools.count()
    taken = [[f"d{next(numbers)}" for _ in array.shape[1:]] for array in arrays.values()]
    given = [{f"d{next(numbers)}": size for size in shape} for shape, _ in rows.values()]
    metas = tuple(np.empty((0,) * (1 + len(shape)), dtype) for shape, dtype in rows.values())
    chunks = next(iter(arrays.values())).chunks[0]
    results = da.apply_gufunc(
        block,
        "->".join(",".join(f"({','.join(dims)})" for dims in side) for side in (taken, given)),
        *(array.rechunk((chunks, *array.shape[1:])) for array in arrays.values()),
        output_sizes={dim: size for dims in given for dim, size in dims.items()},
        meta=metas if len(metas) > 1 else metas[0],
    )
    return dict(zip(rows, results if len(rows) > 1 else [results], strict=True))


def map_bag(
    model: Model,
    files: db.Bag | Iterable[str | os.PathLike[str]],
    read: Callable[[Any], object] = np.load,
    outputs: str | Iterable[str] | None = None,
    *,
    signature: str | None = None,
) -> db.Bag:
    """A lazy bag of `model.run(read(file))` for each file, in order. Workers do the reading."""
    if isinstance(files, str | os.PathLike):
        raise InvalidArgumentError("files must be a bag or a list of paths, not one path")
    bag = files if isinstance(files, db.Bag) else db.from_sequence(list(files))
    return bag.map(_FileRunner(_runner(model, outputs, signature), read))
