"""Runs the command that was built in $TENURE_BUILD."""

import doctest
import json
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TENURE_BUILD", ROOT / "build")).resolve()
DEV = Path(os.environ["TENURE_DEV"])
MADE = DEV / "made"
MIB = 2**20
ENGINE_VARIABLES = ("TENURE_ONNXRUNTIME", "TENURE_TFLITE", "TENURE_LITERT", "TENURE_TENSORFLOW")


def tenure(*arguments, status=0, program=BUILD / "tenure", **options):
    done = subprocess.run([program, *arguments], capture_output=True, timeout=240, **options)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == status, done.stderr
    assert not re.search("Sanitizer|runtime error:", done.stderr), done.stderr
    return done


def as_json(*arguments, **options):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(tenure(*arguments, "--json", **options).stdout, parse_constant=refuse)


def outputs(model, *arguments, **options):
    return as_json("run", MADE / model, *arguments, **options)["outputs"]


def failure(*arguments, status=1, **options):
    done = tenure(*arguments, status=status, **options)
    assert done.stdout == ""
    return done.stderr


def new_user(home, **more):
    """The environment of someone with an empty home folder and no engines."""
    dropped = (*ENGINE_VARIABLES, "TENURE_DEV", "XDG_CACHE_HOME")
    kept = {name: value for name, value in os.environ.items() if name not in dropped}
    return {**kept, "HOME": str(home), **{name: str(value) for name, value in more.items()}}


def check_page(page, folder, env):
    """Runs each `$ command` of the page's console blocks. In its output, ... matches anything."""
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    examples = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks), re.M)
    assert examples
    exports = ""
    for line, expected in examples:
        if line.startswith("export "):
            exports += f"{line}; "
        done = subprocess.run(
            ["bash", "-c", f"exec 2>&1; {exports}{line}"],
            cwd=folder,
            env=env,
            stdout=subprocess.PIPE,
        )
        got = done.stdout.decode()
        assert done.returncode == (1 if expected.startswith("tenure: ") else 0), f"{line}\n{got}"
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        # A command shown with no output may print anything.
        assert doctest.OutputChecker().check_output(expected or "...", got, flags), f"{line}\n{got}"
