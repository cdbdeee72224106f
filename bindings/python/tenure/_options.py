"""Options, flattened for the extension."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypedDict, get_args

from . import _native
from ._errors import InvalidArgumentError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, SupportsRead

    Source = str | os.PathLike[str] | ReadableBuffer | SupportsRead[bytes]

Path = str | os.PathLike[str]
Setting = str | int | float | bool | os.PathLike[str]
Settings = Mapping[str, Setting | Sequence[Setting] | None]
Order = Literal["name", "graph"]


@dataclass(frozen=True, slots=True)
class Delegate:
    """A TFLite delegate, a LiteRT accelerator or an ONNX Runtime execution provider.

    One that cannot be used is skipped, unless it is `required`.
    """

    name: Path
    settings: Settings = field(default_factory=dict)
    required: bool = False


class LoadOptions(TypedDict, total=False):
    """The keywords of `load`."""

    threads: int | None
    engine: str | None
    engine_library: Path | None
    delegates: str | Delegate | Iterable[str | Delegate] | None
    settings: Settings | None
    order: Order
    name: str | None
    folder: Path | None
    isolate: bool
    pinned: bool
    map: bool
    memory_cap: int | None
    idle_timeout: float | None
    cache: bool | Path | None


def flatten(settings: Settings | None) -> tuple[str, ...]:
    """Keys and values in turn. A list repeats its key, and None leaves it out."""
    if not isinstance(settings, Mapping | None):
        raise InvalidArgumentError(f"settings must be a dict, not {settings!r}")
    return tuple(
        text
        for key, given in (settings or {}).items()
        for value in (given if isinstance(given, list | tuple) else [given])
        if value is not None
        for text in (key, _setting_text(value))
    )


def _setting_text(value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return str(int(value) if isinstance(value, bool) else value)


def suspend_flags(hold: bool, drop_state: bool) -> int:
    return (_native.SUSPEND_HOLD if hold else 0) | (_native.SUSPEND_DROP_STATE if drop_state else 0)


def resume_flags(lazy: bool) -> int:
    return _native.RESUME_LAZY if lazy else 0


def encode(what: str, text: object) -> bytes | None:
    if text is None:
        return None
    if not isinstance(text, str | os.PathLike) or b"\0" in os.fsencode(text):
        raise InvalidArgumentError(f"{what} must be text with no NUL, not {text!r}")
    return os.fsencode(text)


def _delegates(given: str | Delegate | Iterable[str | Delegate] | None) -> tuple[Any, ...]:
    listed = [given] if isinstance(given, str | Delegate) else given or []
    delegates = (each if isinstance(each, Delegate) else Delegate(each) for each in listed)
    return tuple(
        (encode("A delegate's name", each.name), each.required, flatten(each.settings))
        for each in delegates
    )


def _cache(given: bool | Path | None) -> tuple[int, bytes | None]:
    if isinstance(given, bool):
        return _native.CACHE_ON if given else _native.CACHE_OFF, None
    return _native.CACHE_DEFAULT, encode("cache, unless it is True or False,", given)


def _path_and_bytes(source: Source | None) -> tuple[bytes | None, memoryview | None]:
    if source is None or isinstance(source, str | os.PathLike):
        return encode("The model's path", source), None
    data: Any = source
    try:
        view = memoryview(data)
    except TypeError:
        data = data.read() if hasattr(data, "read") else data
        if not isinstance(data, bytes):
            raise InvalidArgumentError(
                f"A model is a path, bytes or a binary file, not {type(source).__name__}"
            ) from None
        view = memoryview(data)
    return None, view if view.c_contiguous else memoryview(view.tobytes())


def native_options(
    source: Source | None, options: LoadOptions, recipe: bytes | None = None
) -> tuple[Any, ...]:
    """In the order that native/load.c reads."""
    for unknown in options.keys() - LoadOptions.__optional_keys__:
        known = ", ".join(LoadOptions.__annotations__)
        raise TypeError(f"load() has no option {unknown!r}; it has {known}")
    order = options.get("order", "name")
    if order not in get_args(Order):
        raise InvalidArgumentError(f"order must be 'name' or 'graph', not {order!r}")
    return (
        *_path_and_bytes(source),
        recipe,
        *(encode(key, options.get(key)) for key in ("folder", "name", "engine", "engine_library")),
        _delegates(options.get("delegates")),
        flatten(options.get("settings")),
        options.get("threads"),
        get_args(Order).index(order),
        _native.LOAD_ISOLATE * bool(options.get("isolate"))
        | _native.LOAD_PINNED * bool(options.get("pinned"))
        | _native.LOAD_MAP * bool(options.get("map")),
        options.get("memory_cap"),
        options.get("idle_timeout"),
        *_cache(options.get("cache")),
    )
