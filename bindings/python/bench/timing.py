"""Time per call."""

import numpy as np
from peers import PACKAGES, case, open_ours, open_peer
from table import interleave, timer

# What the binding itself costs: the calls that make one timing, and the target.
TINY = {"Tiny": (3000, "<= 1.0"), "Tiny .tflite": (3000, ""), "Tiny SavedModel": (100, "")}
SPIN = 0.06  # seconds, after which every engine's idle threads sleep


def measure(name: str, label: str, threads: int | None, calls: int, target: str) -> None:
    subject = case(name)
    theirs, twin = open_peer(subject, threads), open_peer(subject, threads)
    model, ours = open_ours(subject, threads)
    with model:
        for mine, wanted in zip(ours(), theirs(), strict=True):
            np.testing.assert_allclose(mine, wanted, atol=1e-3 * np.abs(wanted).max())
        sides = [lambda: model.run(subject.inputs), theirs, twin]
        timers = [timer(side, calls, 0 if threads == 1 else SPIN) for side in sides]
        interleave(label, PACKAGES[subject.format], timers, target=target)


def report() -> None:
    for name, (calls, target) in TINY.items():
        measure(name, f"{name}: time", 1, calls, target)
