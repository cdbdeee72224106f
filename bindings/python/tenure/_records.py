"""The plain objects that describe models, engines, memory and counts.

Making these classes takes longer than all the rest of the package, so it waits for their first use.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from ._arrays import Outputs as Outputs  # stored pickles name it here
from ._arrays import numpy_dtype

Kind = Literal["tensor", "sequence", "map", "none"]
Basis = Literal["counted", "estimated", "measured"]
State = Literal["ready", "suspended", "held", "disposed"]


@dataclass(frozen=True, slots=True)
class Quantization:
    """real = (stored - zero point) * scale, with one of each for a tensor or for each channel."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    dimension: int


@dataclass(frozen=True, slots=True)
class Spec:
    """One input or output. A free dimension is None, and so is a shape of unknown rank."""

    name: str
    type: str
    shape: tuple[int | None, ...] | None
    tensor_name: str = field(repr=False)
    kind: Kind = field(repr=False)
    optional: bool = field(repr=False)
    dim_names: tuple[str | None, ...] = field(repr=False)
    item: Spec | None = field(repr=False)
    quantization: Quantization | None = field(repr=False)
    _element: str = field(repr=False)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of a tensor's elements, or a map's keys."""
        return numpy_dtype(self._element)


@dataclass(frozen=True, slots=True)
class Signature:
    """One way to call a model. The key is "" in a model with no signatures."""

    key: str
    inputs: tuple[Spec, ...]
    outputs: tuple[Spec, ...]
    weights: tuple[Spec, ...] = ()  # that a run may replace, by naming them among its inputs


@dataclass(frozen=True, slots=True)
class Metadata:
    """The author's own entries, as bytes where they are not text, and the format's fields."""

    custom: Mapping[str, str | bytes]
    description: str | None = None
    producer: str | None = None
    version: str | None = None
    domain: str | None = None
    graph_name: str | None = None
    graph_description: str | None = None


@dataclass(frozen=True, slots=True)
class Figure:
    """Bytes now and at their peak, and how they are known."""

    now: int
    peak: int
    basis: Basis


@dataclass(frozen=True, slots=True)
class Memory:
    """What a model or the process holds. Only the process has `resident`.

    `shared` is mapped from files, once for all processes, and is not in `total` or the budget.
    """

    total: Figure
    weights: Figure
    scratch: Figure
    tensors: Figure
    resident: Figure | None
    limit: int | None
    shared: Figure


@dataclass(frozen=True, slots=True)
class Stats:
    """Counts since a model's load, or for the process, with the models that are gone."""

    runs: int  # that ended, well or not
    failures: int
    resumes: int
    sheds: int  # trims and suspends for the budget
    reloads: int
    running_seconds: float  # inside the engine
    waiting_seconds: float  # for a turn, for room, or for a resume


@dataclass(frozen=True, slots=True)
class Engine:
    """A started engine, and the delegates that its library could use."""

    name: str
    version: str
    library: str
    delegates: tuple[str, ...]


class Info(NamedTuple):
    name: str
    path: str | None
    engine: str
    engine_version: str
    signatures: Mapping[str, Signature]
    metadata: Metadata
    delegates: tuple[str, ...]
    threads: int
    stateful: bool
    isolated: bool
    prepared: bool
    unprepared: str | None
    folder: str | None
    files: tuple[str, ...]  # relative to the folder
    packed_files: Mapping[str, int]


def spec_from(raw: tuple[Any, ...]) -> Spec:
    name, tensor, type_, kind, element, optional, shape, dims, item, scales, zeros, axis = raw
    return Spec(
        name=name,
        type=type_,
        shape=None if shape is None else tuple(None if size < 0 else size for size in shape),
        tensor_name=tensor,
        kind=get_args(Kind)[kind],
        optional=optional,
        dim_names=tuple(dim or None for dim in dims),
        item=item and spec_from(item),
        quantization=Quantization(scales, zeros, axis) if scales else None,
        _element=element,
    )


def _text_or_bytes(value: bytes) -> str | bytes:
    try:
        return value if b"\0" in value else value.decode()
    except UnicodeDecodeError:
        return value


def _metadata_from(entries: tuple[tuple[str, bytes, bool], ...]) -> Metadata:
    known = {each.name for each in fields(Metadata)}  # a newer library may have more
    return Metadata(
        MappingProxyType({key: _text_or_bytes(value) for key, value, custom in entries if custom}),
        **{
            key: value.decode(errors="surrogateescape")
            for key, value, custom in entries
            if not custom and key in known
        },
    )


def info_from(raw: tuple[Any, ...]) -> Info:
    name, path, engine, version, raw_signatures, entries, *rest, packed = raw
    signatures = {
        key: Signature(key, *(tuple(map(spec_from, specs)) for specs in groups))
        for key, *groups in raw_signatures
    }
    metadata = _metadata_from(entries)
    rest.append(MappingProxyType(dict(packed)))
    return Info(name, path, engine, version, MappingProxyType(signatures), metadata, *rest)


def memory_from(raw: tuple[Any, ...]) -> Memory:
    figures, limit, _ = raw
    bases = get_args(Basis)
    total, weights, scratch, tensors, resident, shared = (
        Figure(now, peak, bases[basis]) for now, peak, basis in figures
    )
    return Memory(
        total, weights, scratch, tensors, resident if resident.now else None, limit or None, shared
    )
