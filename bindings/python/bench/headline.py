"""The headline rows: tenure beside each engine's own package, both as a user would have them.

headline.py [run] [shapes] [first] [memory] [MODEL...] picks among the measures and the models.
This process imports neither side, so each child of it starts as a user's program does.
"""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import holding
import timing
from peers import PACKAGES, Call, case, open_ours, open_peer, tokens
from table import PAIRS, interleave, row, timer

from cache import CACHE, empty_cache, prepare

# The calls that make one timing.
MODELS = {"Pose": 1, "Hand": 2, "int8 CNN": 2, "OCR": 1, "MiniLM": 1, "64 MiB SavedModel": 2}
# ai-edge-litert's default is one thread, and tenure's is every core.
THREADS = {"defaults": None, "one thread": 1}


def afresh(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def run(name: str) -> None:
    target = "" if case(name).format == "tensorflow" else "<= 1.02"
    for title, threads in THREADS.items():
        afresh(timing.measure, name, f"{name}, {title}: a run", threads, MODELS[name], target)


def _changing_shapes() -> None:
    subject = case("MiniLM")
    texts = [tokens(1, length) for length in (9, 48, 21, 33)]

    def over_texts(call: Call) -> None:
        for text in texts:
            subject.inputs.update(text)
            call()

    model, ours = open_ours(subject, None)
    with model:
        calls = ours, open_peer(subject, None), open_peer(subject, None)
        timers = [timer(partial(over_texts, call), pause=timing.SPIN) for call in calls]
        label = "MiniLM, defaults: four runs of different lengths"
        interleave(label, PACKAGES["onnx"], timers, target="<= 1.02")


def shapes(name: str) -> None:
    if name == "MiniLM":
        afresh(_changing_shapes)


def _first_answer(name: str, ours: bool) -> float:
    subject = case(name)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # or the peers would greet hundreds of times
    start = time.perf_counter()
    call = open_ours(subject, None)[1] if ours else open_peer(subject, None)
    call()
    return time.perf_counter() - start


def first(name: str) -> None:
    format = case(name).format
    sides = [partial(afresh, _first_answer, name, ours) for ours in (True, False, False)]
    pairs = {"tflite": PAIRS, "onnx": 12, "tensorflow": 3}[format]  # fewer where they take seconds
    interleave(f"{name}, defaults: import to first answer", PACKAGES[format], sides, pairs=pairs)


def memory(name: str) -> None:
    format = case(name).format
    settings = {"defaults": (None, False)}
    if format == "tflite":  # which has a target
        settings |= {"one thread": (1, False), "defaults, on three other threads": (None, True)}
    for title, how in settings.items():
        ours, theirs = holding.apart(name, True, *how), holding.apart(name, False, *how)
        for key in "private", "mapped", "held", "peak", "left":
            target = f"<= {theirs[key]}" if (format, key) == ("tflite", "held") else ""
            peer = f"{PACKAGES[format]}: {theirs[key]}"
            row(f"{name}, {title}: {key}", peer, ours[key], target=target)


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (run, shapes, first, memory)}
    words = sys.argv[1:]
    if unknown := set(words) - {*measures, *MODELS}:
        sys.exit(f"{unknown} is not among {[*measures, *MODELS]}")
    models = [word for word in words if word in MODELS] or [*MODELS]
    os.environ["TENURE_CACHE"] = str(CACHE)
    for model in models:  # as they are from a machine's second start; weights.py has the first
        if case(model).format != "tensorflow":
            prepare(model)
    for measure in [word for word in words if word in measures] or measures:
        for model in models:
            measures[measure](model)
    empty_cache()
