"""plot.py BENCH_C OUT.svg: resident memory over time, with tenure and with the raw C API."""

import subprocess
import sys

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

WORKLOADS = {"OCR": "PP-OCRv4 detection on ONNX Runtime", "Pose": "MediaPipe Pose on TFLite"}
SIDES = {
    "raw": ("the engine's C API, released correctly", "#999999"),
    "tenure": ("tenure", "#0b6bcb"),
}


def draw(axes: Axes, program: str, workload: str, side: str) -> None:
    trace = subprocess.run(
        [program, "trace", workload, side], check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    times, sizes = [], []
    for line in trace.splitlines():
        seconds, entry = line.split("\t")
        if entry.isalpha():
            if side == "tenure":
                axes.axvline(float(seconds), color="#dddddd", linewidth=0.8, zorder=0)
                place = axes.get_xaxis_transform()
                axes.text(float(seconds) + 0.04, 0.98, entry, transform=place, va="top", size=9)
        elif entry:
            times.append(float(seconds))
            sizes.append(float(entry))
    label, color = SIDES[side]
    axes.plot(times, sizes, color=color, label=label, linewidth=1.8)
    axes.annotate(
        f"{sizes[-1]:.1f}",
        (times[-1], sizes[-1]),
        (0, 4),
        "data",
        "offset points",
        ha="right",
        color=color,
    )


def main(program: str, out: str) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tenure"})
    figure, panels = plt.subplots(1, 2, figsize=(10, 3.1), sharey=True, layout="constrained")
    for axes, (workload, title) in zip(panels, WORKLOADS.items(), strict=True):
        for side in SIDES:
            draw(axes, program, workload, side)
        axes.set(title=title, xlabel="seconds", ylim=(0, 320))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("resident MiB added")
    panels[1].legend(loc="upper right", bbox_to_anchor=(1, 0.9), frameon=False)
    figure.savefig(out, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
