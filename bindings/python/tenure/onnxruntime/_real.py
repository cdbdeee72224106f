"""The real package, for what tenure does not do. It is imported only when that is needed, since it
brings a second copy of the engine."""

from __future__ import annotations

import builtins
import os
import sys
from collections.abc import Sequence
from functools import cache, reduce
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from types import ModuleType
from typing import Any

from . import _errors
from ._forwarding import forwarding

CHILDREN = os.path.join(os.path.dirname(__file__), "_children")
_NAME = "onnxruntime"
_ALIAS = "_real_onnxruntime"  # its name once the drop-in has taken its own
_TAKE_OUR_OBJECTS = ("ModelCompiler", "ModelPackageOptions", "copy_tensors")

_import_as = _NAME
_waiting: dict[str, tuple[object, ...]] = {}  # the calls that it is owed when it is imported


def folder() -> str | None:
    """Where it is installed, found without importing it."""
    path = [place for place in sys.path if place != CHILDREN]
    # The finders after Python's own are those of editable installs.
    later = sys.meta_path[sys.meta_path.index(PathFinder) + 1 :]
    found = (finder.find_spec(_NAME, None) for finder in later)
    spec = PathFinder.find_spec(_NAME, path) or next(filter(None, found), None)
    if spec and spec.origin and spec.submodule_search_locations:
        return os.path.dirname(spec.origin)
    return None


def _import_under_alias(name: str, *scope_and_names: Any) -> ModuleType:
    absolute = not scope_and_names[3]
    if absolute and name.partition(".")[0] == _NAME:
        name = _ALIAS + name.removeprefix(_NAME)
    return builtins.__import__(name, *scope_and_names)


class _AliasLoader(SourceFileLoader):
    """The package imports itself by its own name, which would give it the drop-in."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": _import_under_alias}
        super().exec_module(module)


class _AliasFinder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = None
        if name == _ALIAS and (where := folder()):
            spec = spec_from_file_location(name, os.path.join(where, "__init__.py"))
        elif name.startswith(f"{_ALIAS}."):
            spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _AliasLoader(name, spec.loader.path)
        return spec


def step_aside(imported: ModuleType | None) -> None:
    """For when the drop-in takes the package's name."""
    global _import_as
    _import_as = _ALIAS
    if imported:
        sys.modules[_ALIAS] = imported
    sys.meta_path.insert(0, _AliasFinder())


def is_imported() -> bool:
    return sys.modules.get(_import_as) is not None


@cache
def _package() -> Any:
    import_module(_import_as)  # in a child this may find the file in CHILDREN, which steps in
    package = import_module(_import_as)
    # Libraries catch the drop-in's classes, whichever package runs their session.
    native = getattr(getattr(package, "capi", None), "onnxruntime_pybind11_state", None)
    for name, ours in _errors.CLASSES.items():
        if theirs := getattr(native, name, None):
            theirs.__bases__ = (ours,)
    # Its values on a device are filled from ours.
    if update := getattr(getattr(package, "OrtValue", None), "update_inplace", None):
        package.OrtValue.update_inplace = forwarding(update)
    for name in list(_waiting):
        _call_if_known(package, name)
    return package


def package(purpose: str) -> Any:
    """Raises an ImportError, which says what it was needed for, if it cannot be had."""
    try:
        return _package()
    except ImportError as error:
        problem = f"cannot be imported: {error}" if folder() else "is not installed"
        message = f"tenure leaves {purpose} to the onnxruntime package, which {problem}"
        raise ImportError(message, name=_NAME) from error


def is_instance(value: object, name: str) -> bool:
    """Whether it is of the real package's class of that name."""
    return is_imported() and isinstance(value, getattr(_package(), name, ()))


def _call_if_known(package: ModuleType, function: str) -> None:
    if call := getattr(package, function, None):
        call(*_waiting[function])


def tell(function: str, *arguments: object) -> None:
    """Passes on a setting for the process: now, or when the package is imported."""
    _waiting.pop(function, None)  # so that they stay in order
    _waiting[function] = arguments
    if is_imported():
        _call_if_known(_package(), function)


def _module(name: str) -> Any:
    return reduce(getattr, name.split(".")[1:], package("it"))


def public_names(module: str) -> list[str]:
    """Those of the real module, but for the modules among them; or none if it cannot be had."""
    try:
        names = vars(_module(module))
    except ImportError:
        return []
    return [key for key in names if key[0] != "_" and not isinstance(names[key], ModuleType)]


def attribute(module: str, name: str) -> Any:
    """What the real module has by a name that the drop-in lacks."""
    missing = f"module {module!r} has no attribute {name!r}"
    where = folder()
    # `from onnxruntime import quantization` asks here before it looks for a module.
    if name.startswith("_") or (where and os.path.isdir(os.path.join(where, name))):
        raise AttributeError(missing)
    try:
        found = getattr(_module(module), name)
    except ImportError as error:
        raise AttributeError(f"{missing}: {error}") from error
    except AttributeError:
        raise AttributeError(missing) from None
    return forwarding(found) if name in _TAKE_OUR_OBJECTS else found
