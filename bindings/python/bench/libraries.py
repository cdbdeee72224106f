"""Libraries built on onnxruntime, unchanged, on the drop-in and on the real package.

Each side has a process of its own. LIBRARIES=fastembed,piper picks some.
"""

import ctypes
import gc
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import tenure.onnxruntime
from dropin import clients
from holding import _mapped
from support import DEV, MIB, eventually, path_of, resident, status
from table import interleave, row, timer
from timing import SPIN

NAMES = os.environ.get("LIBRARIES", "fastembed,rapidocr,piper").split(",")
IDLE = 15  # seconds, which is past the time after which tenure trims
_state: dict[str, Any] = {}


def _start(name: str, ours: bool) -> None:
    clients.find_libraries()
    if ours:
        tenure.onnxruntime.install()
    import onnxruntime

    _state["load"] = getattr(clients, name)()
    onnxruntime.InferenceSession(path_of("scalar")).run(None, {"x": np.ones((), np.float32)})


def _side(name: str, ours: bool) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (name, ours))


def _answers() -> tuple[list[Any], list[str | None]]:
    _state["work"] = _state["load"]()
    return _state["work"](), [model.path for model in tenure.models()]


def _prepared() -> Iterator[str]:
    """Each library's name, while a new cache holds its models."""
    for name in NAMES:
        with TemporaryDirectory(dir=DEV) as cache, patch.dict(os.environ, TENURE_CACHE=cache):
            with _side(name, True) as side:
                for path in side.submit(_answers).result()[1]:
                    command = [sys.executable, "-m", "tenure", "prepare", str(path)]
                    subprocess.run(command, check=True, stdout=sys.stderr)
            yield name


def _time_work() -> float:
    return timer(_state["work"], pause=SPIN)()


def _time_first_answer() -> float:
    _state.pop("work", None)
    gc.collect()
    return timer(_answers, pause=SPIN)()


def _compare_times(name: str, measure: str, seconds: Callable[[], float], target: str) -> None:
    with ExitStack() as stack:
        sides = [stack.enter_context(_side(name, ours)) for ours in (True, False, False)]
        answers = [side.submit(_answers).result()[0] for side in sides]
        clients.assert_same(*answers[:2])
        timers = [lambda side=side: side.submit(seconds).result() for side in sides]
        interleave(f"{name}: {measure}", "onnxruntime", timers, target=target)


def _cycle(idle: float) -> dict[str, int]:
    """Above what the process held before."""
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
    before = resident()
    work = _state["load"]()
    for _ in range(3):
        work()
    figures = {"in use": resident() - before, "mapped": _mapped(Path(os.environ["TENURE_CACHE"]))}
    figures["peak"] = max(status("VmHWM") - status("RssFile") - before, figures["in use"])
    time.sleep(idle)
    figures["idle"] = resident() - before
    del work
    gc.collect()
    eventually(lambda: not tenure.memory().total.now, 5)  # it is freed on a thread of tenure's
    time.sleep(1)
    return figures | {"after release": resident() - before}


def _first_cycle_after_the_real_packages() -> dict[str, int]:
    """The library makes what it keeps for good on the real package, so what is left is tenure's."""
    with patch("tenure.onnxruntime._engine.seeded", True):  # which sends every session there
        _cycle(0)
    ctypes.CDLL(None).malloc_trim(0)  # or tenure would be credited with what that left free
    return _cycle(0)


def _compare_memory(name: str) -> None:
    with _side(name, True) as here, _side(name, False) as there:
        ours, theirs = (job.result() for job in [s.submit(_cycle, IDLE) for s in (here, there)])
        # By now the library has made what it keeps for good, such as espeak's tables.
        again = [here.submit(_cycle, 0).result() for _ in range(5)]
    for key, target in {"in use": "<= 0.6", "peak": "", "idle": "<= 0.15"}.items():
        value = f"{ours[key] / theirs[key]:.3f} ({ours[key] / MIB:.1f} MiB)"
        row(
            f"{name}: private, {key}",
            f"onnxruntime: {theirs[key] / MIB:.1f} MiB",
            value,
            "",
            target,
        )
    row(f"{name}: mapped, in use", "", f"{ours['mapped'] / MIB:.1f} MiB")
    left, peer = (side["after release"] / MIB for side in (ours, theirs))
    row(f"{name}: private, after release", f"onnxruntime: {peer:.1f} MiB", f"{left:.1f} MiB")
    with _side(name, True) as fresh:
        apart = fresh.submit(_first_cycle_after_the_real_packages).result()
    for measure, cycle in {"a first release": ours, "it, without the library's own": apart}.items():
        share = 1 - cycle["after release"] / (cycle["in use"] + cycle["mapped"])
        spread = f"{cycle['after release'] / MIB:.2f} MiB left"
        row(f"{name}: back after {measure}", "", f"{share:.1%}", spread, ">= 99%")
    back = sorted(1 - cycle["after release"] / cycle["in use"] for cycle in again)
    spread = f"{back[0]:.1%}-{back[-1]:.1%}"
    row(f"{name}: back after the release of later loads", "", f"{back[2]:.1%}", spread, ">= 99%")


def report_times() -> None:
    for name in _prepared():
        _compare_times(name, "time", _time_work, "<= 1.02")


def report_starts() -> None:
    for name in _prepared():
        _compare_times(name, "time to load and answer", _time_first_answer, "")


def report_memory() -> None:
    for name in _prepared():
        _compare_memory(name)
