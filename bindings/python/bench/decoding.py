"""A decoder's loop, which feeds 60 growing outputs back: time for a token, and memory."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from table import interleave, row

MODEL = Path(__file__).parents[3] / "build/bench/decoder.onnx"
TINY = Path(os.environ["TENURE_DEV"], "models/tiny.onnx")
PASTS = (128, 512, 1024, 2048)
TOKENS = 8  # in one timing, after one that is not timed
PEER = "onnxruntime"

Step = Callable[[list[Any]], list[Any]]


def open_side(side: str, path: Path = MODEL) -> Step:
    if side == PEER:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, options)
        names = [each.name for each in session.get_inputs()]
        return lambda state: list(session.run(None, dict(zip(names, state, strict=True))))

    import tenure

    model = tenure.load(path, threads=1)
    names = [each.name for each in model.inputs]
    return lambda state: list(model.run(dict(zip(names, state, strict=True))).values())


def first_state(past: int) -> list[Any]:
    cache = np.random.default_rng(0).random((1, 3, past, 64), np.float32)
    return [np.ones((1, 192), np.float32), *[cache] * 60]


def token_timer(step: Step, past: int) -> Callable[[], float]:
    def seconds() -> float:
        state = step(first_state(past))
        start = time.perf_counter()
        for _ in range(TOKENS):
            state = step(state)
        return (time.perf_counter() - start) / TOKENS

    return seconds


def peak_mib(side: str, past: int) -> float:
    """Of a new process, with the load, as for every other peak."""

    def field(name: str) -> float:
        return int(Path("/proc/self/status").read_text().split(f"{name}:")[1].split()[0]) / 1024

    open_side(side, TINY)([np.ones((3, 4, 5), np.float32)] * 2)
    state = first_state(past)
    Path("/proc/self/clear_refs").write_text("5")
    before = field("VmRSS")
    step = open_side(side)
    for _ in range(64):
        state = step(state)
    return field("VmHWM") - before


def report() -> None:
    steps = [open_side(side) for side in ("tenure", PEER, PEER)]
    for past in PASTS:
        ours, theirs = (step(step(first_state(past)))[0] for step in steps[:2])
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
        label = f"Decoder at {past} past tokens"
        timers = [token_timer(step, past) for step in steps]
        interleave(f"{label}: time for a token", PEER, timers, target="<= 1.0")
        ours, theirs = (
            float(subprocess.check_output([sys.executable, __file__, side, str(past)]))
            for side in ("tenure", PEER)
        )
        row(f"{label}: MiB at peak", f"{PEER}: {theirs:.1f}", f"{ours:.1f}", "", f"<= {theirs:.1f}")


if __name__ == "__main__":
    print(peak_mib(sys.argv[1], int(sys.argv[2])))
