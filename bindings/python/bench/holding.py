"""Memory held after runs and left after dispose, each side in a process of its own."""

import gc
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from ctypes.util import find_library
from pathlib import Path
from typing import Any

import tenure
from peers import PACKAGES, case, open_peer
from support import MIB, resident, status
from table import row

WARM_UPS = {"OCR": "Tiny", "Pose": "Tiny .tflite", "64 MiB SavedModel": "Tiny SavedModel"}


def _mapped(model: Path) -> int:
    """The resident pages of a model's files."""
    total, counts = 0, False
    name = str(model.resolve())
    with open("/proc/self/smaps") as lines:  # a line at a time, so that measuring takes no memory
        for line in lines:
            if not line.split()[0].endswith(":"):
                counts = name in line
            elif counts and line.startswith("Rss:"):
                total += int(line.split()[1]) * 1024
    return total


def _cycle(name: str, ours: bool, threaded: bool) -> dict[str, int]:
    engine, path, inputs = case(name)
    pools = [ThreadPoolExecutor(1) for _ in range(3 * threaded)]
    for pool in pools:
        pool.submit(int).result()

    def step(number: int, action: Any) -> Any:
        return pools[number].submit(action).result() if threaded else action()

    def in_use() -> int:
        return resident() + _mapped(path) - before

    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
    before = resident()
    if ours:
        model = step(0, lambda: tenure.load(path, engine=engine, threads=1))
        holder, release = [lambda: list(model.run(inputs).values())], model.dispose
    else:
        holder = [step(0, lambda: open_peer(engine, path, inputs))]
        release = holder.clear
    for _ in range(3):
        step(1, holder[0])
    held = in_use()
    peak = status("VmHWM") - status("RssFile") + _mapped(path) - before
    kept = step(1, holder[0])[0]
    step(2, release)
    gc.collect()
    with_output = in_use() - kept.nbytes
    del kept
    return {"held": held, "peak": max(peak, held), "kept": with_output, "left": in_use()}


def _measure(name: str, ours: bool, threaded: bool) -> dict[str, int]:
    _cycle(WARM_UPS[name], ours, threaded)
    return _cycle(name, ours, threaded)


def _apart(name: str, ours: bool, threaded: bool = False) -> dict[str, str]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        figures = pool.submit(_measure, name, ours, threaded).result()
    return {key: f"{size / MIB:.2f} MiB" for key, size in figures.items()}


def report() -> None:
    kept = "left beyond one kept output"
    for name in WARM_UPS:
        peer = PACKAGES[case(name)[0]]
        ours, theirs = _apart(name, True), _apart(name, False)
        for key, measure in ("held", "held"), ("peak", "peak"), ("left", "left"), ("kept", kept):
            target = "< 1 MiB" if (name, key) == ("OCR", "kept") else ""
            row(f"{name}: {measure}", f"{peer}: {theirs[key]}", ours[key], target=target)

    ours, theirs = _apart("OCR", True, threaded=True), _apart("OCR", False, threaded=True)
    row(
        f"OCR: {kept}, three threads", f"onnxruntime: {theirs['kept']}", ours["kept"], "", "< 1 MiB"
    )
    os.environ["LD_PRELOAD"] = find_library("jemalloc") or sys.exit("jemalloc is not installed")
    ours, theirs = _apart("OCR", True), _apart("OCR", False)
    del os.environ["LD_PRELOAD"]
    row(f"OCR: {kept}, jemalloc", f"onnxruntime: {theirs['kept']}", ours["kept"])
