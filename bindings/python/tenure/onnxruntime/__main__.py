"""python -m tenure.onnxruntime (SCRIPT | -m MODULE | -c CODE) [ARGUMENT...]"""

import builtins
import os
import sys
from importlib.machinery import BuiltinImporter, SourceFileLoader
from importlib.util import find_spec
from types import CodeType, ModuleType
from typing import Any

from . import install


def _search_first(folder: str) -> None:
    """As Python itself would have, in place of the working directory that -m put there."""
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _run(code: CodeType, arguments: list[str], **names: object) -> None:
    # Not by runpy, which takes `__main__` back while the program's threads may still pickle by it.
    sys.argv[:] = arguments
    program = sys.modules["__main__"] = ModuleType("__main__")
    vars(program).update(names, __builtins__=builtins, __annotations__={})
    exec(code, vars(program))


def _run_module(name: str, arguments: list[str]) -> None:
    spec: Any = find_spec(name)
    if spec and spec.submodule_search_locations is not None:
        spec = find_spec(f"{name}.__main__")
    if not spec:
        sys.exit(f"tenure.onnxruntime: there is no module {name!r} that can be run")
    names = {"__spec__": spec, "__package__": spec.parent, "__file__": spec.origin}
    names |= {"__loader__": spec.loader, "__cached__": spec.cached}
    _run(spec.loader.get_code(spec.name), [spec.origin, *arguments], **names)


def main() -> None:
    match sys.argv[1:]:
        case ["-m", module, *arguments]:
            install()
            _run_module(module, arguments)
        case ["-c", code, *arguments]:
            _search_first("")
            install()
            _run(compile(code, "<string>", "exec"), ["-c", *arguments], __loader__=BuiltinImporter)
        case [script, *arguments] if not script.startswith("-"):
            if not os.path.isfile(script):
                sys.exit(f"tenure.onnxruntime: there is no script {script!r}")
            _search_first(os.path.dirname(os.path.realpath(script)))
            install()
            path = os.path.abspath(script)
            with open(path, "rb") as file:
                source = file.read()
            names = {"__file__": path, "__cached__": None}
            loader = SourceFileLoader("__main__", path)
            _run(compile(source, path, "exec"), [script, *arguments], __loader__=loader, **names)
        case _:
            sys.exit(f"usage: {__doc__}")


if __name__ == "__main__":
    main()
