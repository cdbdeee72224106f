"""Time per call."""

import numpy as np
import tenure
from peers import PACKAGES, case, open_peer
from table import compare

# The calls that make one timing, and the target.
CASES = {
    "Tiny": (3000, "<= 1.0"),
    "OCR": (1, "<= 1.02"),
    "MiniLM": (1, "<= 1.02"),
    "Tiny .tflite": (3000, ""),
    "Pose": (1, ""),
    "Tiny SavedModel": (100, ""),
    "64 MiB SavedModel": (3, ""),
}


def measure(name: str) -> None:
    engine, path, inputs = case(name)
    calls, target = CASES[name]
    theirs = open_peer(engine, path, inputs)
    with tenure.load(path, engine=engine, threads=1) as model:
        for mine, wanted in zip(model.run(inputs).values(), theirs(), strict=True):
            np.testing.assert_allclose(mine, wanted, atol=1e-3 * np.abs(wanted).max())
        ours = lambda: model.run(inputs)  # noqa: E731
        compare(f"{name}: time", PACKAGES[engine], ours, theirs, calls=calls, target=target)


def report() -> None:
    for name in CASES:
        measure(name)
