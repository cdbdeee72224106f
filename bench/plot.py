"""plot.py BENCH_C OUT.svg: memory over time with no call to free it, beside the raw C API."""

import subprocess
import sys

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

WORKLOADS = {"OCR": "PP-OCRv4 detection on ONNX Runtime", "Pose": "MediaPipe Pose on TFLite"}
SIDES = {"raw": ("the engine's C API", "#888888"), "tenure": ("tenure", "#0b6bcb")}


def draw(axes: Axes, program: str, workload: str, side: str) -> None:
    trace = subprocess.run(
        [program, "trace", workload, side], check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    lines = [line.split("\t") for line in trace.splitlines()]
    times, private, mapped = zip(*(map(float, x) for x in lines if len(x) == 3), strict=True)
    label, color = SIDES[side]
    axes.plot(times, private, color=color, label=f"{label}: private", linewidth=1.8)
    together = [first + second for first, second in zip(private, mapped, strict=True)]
    axes.plot(times, together, ":", color=color, label="with mapped model files", linewidth=1)
    last = (times[-1], private[-1])
    axes.annotate(f"{last[1]:.1f}", last, (3, 0), "data", "offset points", va="center", color=color)
    if side == "tenure":
        steps = [float(x[0]) for x in lines if x[1] in ("runs", "idle")]
        for start, end in zip(steps[::2], steps[1::2], strict=True):
            axes.axvspan(start, end, color="#eeeeee", zorder=0)
            place = axes.get_xaxis_transform()
            axes.text((start + end) / 2, 0.98, "runs", transform=place, ha="center", va="top")


def main(program: str, out: str) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tenure"})
    figure, panels = plt.subplots(1, 2, figsize=(10, 3.1), sharey=True, layout="constrained")
    for axes, (workload, title) in zip(panels, WORKLOADS.items(), strict=True):
        for side in SIDES:
            draw(axes, program, workload, side)
        axes.set(title=title, xlabel="seconds", xlim=(0, 41), ylim=(-4, 320))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("resident MiB added")
    panels[1].legend(loc="upper right", bbox_to_anchor=(1, 0.9), frameon=False)
    figure.savefig(out, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
