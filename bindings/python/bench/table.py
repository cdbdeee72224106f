"""Interleaved timing, and the rows that it prints."""

import statistics
import time
from collections.abc import Callable
from itertools import permutations

PAIRS = 30


def row(measure: str, peer: str, value: str, spread: str = "", target: str = "") -> None:
    print("Python", measure, peer, value, spread, target, sep="\t", flush=True)


def _duration(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.1f} ms"


def interleave(
    measure: str,
    peer: str,
    sides: list[Callable[[], float]],
    *,
    pairs: int = PAIRS,
    target: str = "",
    as_rate: bool = False,
) -> None:
    """Each side returns its seconds: ours, theirs, and theirs again as the control."""
    times: list[list[float]] = [[], [], []]
    orders = list(permutations(range(3)))  # so that each side follows each other as often
    for turn in range(-1, pairs):
        for side in orders[turn % len(orders)]:
            times[side].append(sides[side]())
    mine, base, again = (side[1:] for side in times)  # the first turn warms up

    ours, theirs = (_duration(statistics.median(side)) for side in (mine, base))
    for label, side, goal in ((measure, mine, target), (f"{measure}, control", again, "")):
        ratios = [b / a if as_rate else a / b for a, b in zip(side, base, strict=True)]
        low, middle, high = statistics.quantiles(ratios)
        value = f"{middle:.3f} ({ours})" if side is mine else f"{middle:.3f}"
        row(label, f"{peer}: {theirs}", value, f"{low:.3f}-{high:.3f}", goal)


def timer(call: Callable[[], object], calls: int = 1, pause: float = 0) -> Callable[[], float]:
    """`pause` lets the last side's idle threads stop spinning, on the cores that this one needs."""

    def seconds() -> float:
        time.sleep(pause)
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return (time.perf_counter() - start) / calls

    return seconds
