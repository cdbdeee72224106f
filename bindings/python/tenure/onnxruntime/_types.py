"""A model's description, in the package's own words."""

from __future__ import annotations

from dataclasses import dataclass

import tenure

# tenure's names for ONNX's element types, in the order of their numbers from 1.
ELEMENTS = """float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64
    complex64 complex128 bfloat16 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz uint4
    int4 float4_e2m1fn float8_e8m0fnu uint2 int2""".split()
_RENAMED = {
    "float32": "float",
    "float64": "double",
    "float4_e2m1fn": "float4e2m1",
    "float8_e8m0fnu": "float8e8m0",
}


def element_name(element: str) -> str:
    return _RENAMED.get(element, element.replace("_", ""))


def value_type(spec: tenure.Spec) -> str:
    """Of the value itself, where the spec is an optional."""
    if spec.kind == "sequence" and spec.item:
        return f"seq({value_type(spec.item)})"
    if spec.kind == "map" and spec.item:
        return f"map({element_name(spec._element)},{value_type(spec.item)})"
    return f"tensor({element_name(spec._element)})"


class NodeArg:
    """An input, an output or an initializer. A free dimension is its name, or else None."""

    __slots__ = ("_optional", "_spec")

    def __init__(self, spec: tenure.Spec, is_weight: bool = False) -> None:
        self._spec = spec
        self._optional = spec.optional and not is_weight  # by its type, that is

    @property
    def name(self) -> str:
        return self._spec.name

    @property
    def type(self) -> str:
        inner = value_type(self._spec)
        return f"optional({inner})" if self._optional else inner

    @property
    def shape(self) -> list[int | str | None]:
        sizes = zip(self._spec.shape or (), self._spec.dim_names, strict=True)
        return [name if size is None else size for size, name in sizes]

    def __repr__(self) -> str:
        return f"NodeArg(name='{self.name}', type='{self.type}', shape={self.shape})"


@dataclass(eq=False)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def metadata_of(model: tenure.Model) -> ModelMetadata:
    found = model.metadata
    return ModelMetadata(
        producer_name=found.producer or "",
        graph_name=found.graph_name or "",
        domain=found.domain or "",
        description=found.description or "",
        graph_description=found.graph_description or "",
        version=int(found.version or 0),
        custom_metadata_map={
            key: value if isinstance(value, str) else value.decode(errors="surrogateescape")
            for key, value in found.custom.items()
        },
    )
