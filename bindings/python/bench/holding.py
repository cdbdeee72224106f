"""Memory held after runs and left after dispose, each side in a process of its own."""

import gc
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from ctypes.util import find_library
from pathlib import Path
from typing import Any

from peers import case, open_ours, open_peer
from support import MIB, resident, status
from table import row

WARM_UPS = {"onnx": "Tiny", "tflite": "Tiny .tflite", "tensorflow": "Tiny SavedModel"}


def _mapped(model: Path) -> int:
    """The resident pages of a model's files, and of the cache's."""
    total, counts = 0, False
    names = [str(model.resolve())]
    if os.path.isdir(cache := os.environ.get("TENURE_CACHE", "")):
        names.append(os.path.realpath(cache))
    with open("/proc/self/smaps") as lines:  # a line at a time, so that measuring takes no memory
        for line in lines:
            if not line.split()[0].endswith(":"):
                counts = any(name in line for name in names)
            elif counts and line.startswith("Rss:"):
                total += int(line.split()[1]) * 1024
    return total


def _cycle(name: str, ours: bool, threads: int | None, threaded: bool) -> dict[str, int]:
    subject = case(name)
    path = subject.path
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
        model, call = step(0, lambda: open_ours(subject, threads))
        holder, release = [call], model.dispose
    else:
        holder = [step(0, lambda: open_peer(subject, threads))]
        release = holder.clear
    for _ in range(3):
        step(1, holder[0])
    held, mapped = in_use(), _mapped(path)
    peak = status("VmHWM") - status("RssFile") + mapped - before
    kept = step(1, holder[0])[0]
    step(2, release)
    gc.collect()
    with_output = in_use() - kept.nbytes
    del kept
    figures = {"held": held, "private": held - mapped, "mapped": mapped}
    return figures | {"peak": max(peak, held), "kept": with_output, "left": in_use()}


def _measure(name: str, *how: Any) -> dict[str, int]:
    _cycle(WARM_UPS[case(name).format], *how)
    return _cycle(name, *how)


def apart(name: str, ours: bool, threads: int | None = 1, threaded: bool = False) -> dict[str, str]:
    """`threaded` loads, runs and disposes on three threads, none of them the main one."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        figures = pool.submit(_measure, name, ours, threads, threaded).result()
    return {key: f"{size / MIB:.2f} MiB" for key, size in figures.items()}


def report() -> None:
    kept = "left beyond one kept output"
    ours, theirs = apart("OCR", True), apart("OCR", False)
    row(f"OCR: {kept}", f"onnxruntime: {theirs['kept']}", ours["kept"], "", "< 1 MiB")
    ours, theirs = apart("OCR", True, threaded=True), apart("OCR", False, threaded=True)
    row(
        f"OCR: {kept}, three threads", f"onnxruntime: {theirs['kept']}", ours["kept"], "", "< 1 MiB"
    )
    os.environ["LD_PRELOAD"] = find_library("jemalloc") or sys.exit("jemalloc is not installed")
    ours, theirs = apart("OCR", True), apart("OCR", False)
    del os.environ["LD_PRELOAD"]
    row(f"OCR: {kept}, jemalloc", f"onnxruntime: {theirs['kept']}", ours["kept"])
