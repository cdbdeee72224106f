"""Interleaved timing, and the rows that it prints."""

import statistics
import sys
import time
from collections.abc import Callable

PAIRS = 31


def row(measure: str, peer: str, value: str, spread: str = "", target: str = "") -> None:
    print("Python", measure, peer, value, spread, target, sep="\t", flush=True)


def compare(
    measure: str,
    peer: str,
    ours: Callable[[], object],
    theirs: Callable[[], object],
    *,
    calls: int = 1,
    target: str = "",
    as_rate: bool = False,
) -> None:
    """Our time over theirs (or our rate over theirs), and theirs over theirs as a control."""

    def timed(call: Callable[[], object]) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return (time.perf_counter() - start) / calls

    sides = [ours, theirs, theirs]
    times: list[list[float]] = [[], [], []]
    for turn in range(-1, PAIRS):
        for side in ((turn + step) % 3 for step in range(3)):
            times[side].append(timed(sides[side]))
    mine, base, again = (side[1:] for side in times)  # the first turn warms up

    for label, side, goal in ((measure, mine, target), (f"{measure}, control", again, "")):
        ratios = [b / a if as_rate else a / b for a, b in zip(side, base, strict=True)]
        low, middle, high = statistics.quantiles(ratios)
        row(label, peer, f"{middle:.3f}", f"{low:.3f}-{high:.3f}", goal)
    medians = (f"{statistics.median(side) * 1e6:.2f} µs" for side in (mine, base))
    print(f"{measure}:", " against ".join(medians), file=sys.stderr)
