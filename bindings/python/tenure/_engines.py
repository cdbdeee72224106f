"""Finding and starting engines."""

from __future__ import annotations

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from . import _native
from ._options import Path, encode

if TYPE_CHECKING:
    from ._records import Engine

# The makers' packages, and the variable that names each one's library to a process of its own.
PACKAGES = {
    "onnxruntime": "TENURE_ONNXRUNTIME",
    "litert_lm": "TENURE_TFLITE",
    "ai_edge_litert": "TENURE_LITERT",
    "tensorflow": "TENURE_TENSORFLOW",
}
_DROP_IN = os.path.join(os.path.dirname(__file__), "onnxruntime", "_children", "onnxruntime.py")
_offered: set[str] = set()


def package_site(package: str) -> str | None:
    """The site-packages that has a package, found without importing it."""
    try:
        spec = find_spec(package)
    except ValueError:  # a stand-in in sys.modules
        return None
    if spec and spec.origin == _DROP_IN:  # which then says where the real package is
        spec = import_module(package).__spec__
    return os.path.dirname(os.path.dirname(spec.origin)) if spec and spec.origin else None


def offer_packages() -> None:
    """Asked before every load, since a notebook may install an engine after importing tenure."""
    for package in PACKAGES.keys() - _offered:
        if site := package_site(package):
            add_engine_folder(site)
            _offered.add(package)


def add_engine_folder(folder: Path) -> None:
    """Look for engines here too, as in a folder made by `tenure engines install --dir`."""
    _native.add_engine_folder(encode("folder", folder))


def engine_names() -> tuple[str, ...]:
    """The engines that tenure knows, installed or not."""
    return _native.engine_names()


def start_engine(name: str, library: Path | None = None) -> Engine:
    """Find and start an engine, as a load would."""
    from ._records import Engine

    offer_packages()
    where = () if library is None else (encode("library", library),)
    return Engine(*_native.start_engine(name, *where))


def engine_cache() -> str:
    """The folder that `tenure engines install` fills."""
    return _native.engine_cache()
