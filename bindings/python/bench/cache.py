"""The benchmarks' own cache of prepared models, in build/bench."""

import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from peers import case
from support import ROOT

CACHE = ROOT / "build/bench/cache"


def empty_cache() -> None:
    shutil.rmtree(CACHE, ignore_errors=True)


def prepare(name: str) -> None:
    package = find_spec("tenure")
    assert package and package.origin
    command = Path(package.origin).with_name("tenure")
    subprocess.run([command, "prepare", case(name).path], check=True, stdout=subprocess.DEVNULL)


def wait_for_preparing() -> None:
    """A model is prepared by a process of its own, which would slow the next timing."""
    while (CACHE / "tenure-draft").exists():
        time.sleep(0.05)
