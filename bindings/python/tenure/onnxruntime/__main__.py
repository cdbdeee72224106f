"""python -m tenure.onnxruntime (SCRIPT | -m MODULE | -c CODE) [ARGUMENT...]"""

import os
import runpy
import sys

from . import install


def _search_first(folder: str) -> None:
    """As Python itself would have, in place of the working directory that -m put there."""
    if not sys.flags.safe_path:
        sys.path[0] = folder


def main() -> None:
    match sys.argv[1:]:
        case ["-m", module, *arguments]:
            install()
            sys.argv[1:] = arguments
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case ["-c", code, *arguments]:
            _search_first("")
            install()
            sys.argv[:] = ["-c", *arguments]
            program = sys.modules["__main__"] = type(sys)("__main__")
            exec(code, vars(program))
        case [script, *arguments] if not script.startswith("-"):
            if not os.path.exists(script):
                sys.exit(f"tenure.onnxruntime: there is no script {script!r}")
            _search_first(os.path.dirname(os.path.realpath(script)))
            install()
            sys.argv[1:] = arguments
            runpy.run_path(os.path.abspath(script), run_name="__main__")
        case _:
            sys.exit(f"usage: {__doc__}")


if __name__ == "__main__":
    main()
