"""Answering `import onnxruntime`."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from . import _errors, _real
from ._engine import get_version_string

# The modules that are ours. Any other, such as onnxruntime.quantization, is found in the real
# package's folder as usual, and then uses these.
_TOP = "onnxruntime"
_CAPI = "onnxruntime.capi"
_SESSIONS = "onnxruntime.capi.onnxruntime_inference_collection"
_NATIVE = ("onnxruntime.capi._pybind_state", "onnxruntime.capi.onnxruntime_pybind11_state")
# In the native modules these names mean lower classes, which only the real package has.
_WRAPPERS = {"InferenceSession", "IOBinding", "OrtValue"}


def _missing_attribute(module: ModuleType, name: str) -> Any:
    if name == "__all__":  # not made beforehand, since it takes the real package
        own = (key for key in vars(module) if key[0] != "_")
        return sorted({*own, *_real.public_names(module.__name__)})
    if name == "__version__" and module.__name__ == _TOP:
        return get_version_string()
    return _real.attribute(module.__name__, name)


class _Finder(MetaPathFinder, Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in (_TOP, _CAPI, _SESSIONS, *_NATIVE):
            return None
        spec = ModuleSpec(name, self, is_package=name in (_TOP, _CAPI))
        if name in (_TOP, _CAPI) and (real := _real.folder()):
            # Libraries look beside `__file__` for the engine, and so does tenure.
            folder = os.path.join(real, *name.split(".")[1:])
            spec.submodule_search_locations = [folder]
            spec.origin, spec.has_location = os.path.join(folder, "__init__.py"), True
        return spec

    def exec_module(self, module: ModuleType) -> None:
        name, ours = module.__name__, import_module("tenure.onnxruntime")
        public = {key: getattr(ours, key) for key in ours.__all__ if key != "install"}
        names = vars(module)
        names.setdefault("__file__", ours.__file__)
        if name == _TOP:
            names.update(public)
            for inner in (_SESSIONS, *_NATIVE):
                import_module(inner)
        elif name == _SESSIONS:
            names.update({key: public[key] for key in _WRAPPERS}, Session=ours.InferenceSession)
        elif name in _NATIVE:
            names.update({key: public[key] for key in public.keys() - _WRAPPERS}, **_errors.CLASSES)
        if name != _CAPI:
            names["__getattr__"] = partial(_missing_attribute, module)

    def find_distributions(self, context: Any) -> Iterator[Any]:
        """Libraries check the package's version in its metadata, which needs something there."""
        if context.name == _TOP and not _real.folder():
            yield _distribution()


def _distribution() -> object:
    from importlib.metadata import Distribution  # slow to import, and rarely needed

    class DropIn(Distribution):
        def read_text(self, filename: str) -> str | None:
            text = f"Metadata-Version: 2.1\nName: {_TOP}\nVersion: {get_version_string()}\n"
            return text if filename == "METADATA" else None

        def locate_file(self, path: str | os.PathLike[str]) -> Path:
            return Path(__file__).parent / path

    return DropIn()


_FINDER = _Finder()


def install() -> None:
    """Make every later `import onnxruntime` get the drop-in, also in multiprocessing's children."""
    if _FINDER in sys.meta_path:
        return
    earlier = sys.modules.get(_TOP)
    if earlier:
        warnings.warn(
            "onnxruntime was imported before tenure.onnxruntime.install(), and the modules that "
            "imported it keep the real package. Call install() before importing them.",
            RuntimeWarning,
            stacklevel=2,
        )
    _real.step_aside(earlier)
    for name in [name for name in list(sys.modules) if name.partition(".")[0] == _TOP]:
        del sys.modules[name]
    sys.meta_path.insert(0, _FINDER)
    if _real.CHILDREN not in sys.path:
        # Not first, since programs take sys.path[0] for their own folder.
        site = os.path.dirname(_real.folder() or "")
        places = [os.path.abspath(place) for place in sys.path]
        sys.path.insert(places.index(site) if site in places else len(places), _real.CHILDREN)
