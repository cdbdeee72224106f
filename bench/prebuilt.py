"""prebuilt.py BENCH_C FOLDER: the prebuilt library in FOLDER against the one built from source.

Two copies cannot serve one process, so each has its own, and they take turns on one core. The
control is the source build again. Where a process's code lands matters, so there are several sets.
"""

import itertools
import os
import statistics
import subprocess
import sys
from pathlib import Path

BENCH, PREBUILT = sys.argv[1], os.path.abspath(sys.argv[2])


class Side:
    def __init__(self, folder: str, workload: str) -> None:
        pipe, env = subprocess.PIPE, {**os.environ, "LD_LIBRARY_PATH": folder}
        self.process = subprocess.Popen(
            [BENCH, "paced", workload],
            env=env,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self.sample()
        maps = Path(f"/proc/{self.process.pid}/maps").read_text()
        assert (f"{PREBUILT}/libtenure.so" in maps) == (folder == PREBUILT)

    def sample(self) -> float:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(b"\n")
        return float(self.process.stdout.readline())


def compare(workload: str, sets: int) -> None:
    rounds = []
    for _ in range(sets):
        sides = [Side(folder, workload) for folder in (PREBUILT, "", "")]
        for order in itertools.permutations(range(3)):
            rounds.append({which: sides[which].sample() for which in order})
        for side in sides:
            side.process.communicate()
    for which, suffix, target in (0, "", "<= 1.02"), (2, " (control)", ""):
        low, middle, high = statistics.quantiles(taken[which] / taken[1] for taken in rounds)
        measure, spread = f"{workload}, prebuilt library: time{suffix}", f"{low:.3f}-{high:.3f}"
        print("C", measure, "built from source", f"{middle:.3f}", spread, target, sep="\t")


os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
compare("Tiny", 15)
compare("Tiny on TFLite", 15)
compare("OCR recognition", 5)
