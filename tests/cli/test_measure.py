import re

import pytest
from command import MADE, MIB, as_json, tenure

STEPS = ["started", "loaded", "ran", "trimmed", "suspended", "resumed", "disposed"]


@pytest.mark.plain
@pytest.mark.parametrize("model", ["big.onnx", "big.tflite"])
def test_memory_goes_up_by_the_weights_and_comes_back(model):
    seen = as_json("memory", MADE / model, "--cycles", "2")
    resident = {step["step"]: step["resident"] for step in seen["steps"]}
    assert list(resident) == STEPS
    start = resident["started"]
    for step in "ran", "trimmed", "resumed":
        assert resident[step] - start > 60 * MIB
    for step in "suspended", "disposed":
        assert resident[step] - start < 8 * MIB
    held = {step["step"]: step["held"] for step in seen["steps"]}
    assert held["ran"] > 60 * MIB and held["disposed"] == 0 and not seen["isolated"]
    first, last = seen["cycles"]
    assert last["ran"] - last["disposed"] > 60 * MIB
    assert seen["drift"] == last["disposed"] - first["disposed"] < 2 * MIB


def test_the_chart_has_a_bar_for_each_step_even_with_state():
    text = tenure("memory", MADE / "counter.tflite", "x=1", "--cycles", "20").stdout
    labels = re.findall(r"^ +(\S.*?) +[\d.]+ MiB  [█▏▎▍▌▋▊▉]+$", text, re.M)
    assert labels[:7] == ["engine started", *STEPS[1:]]
    assert labels[-2:] == ["cycle 20 ran", "disposed"]
    assert "Drift" in text


def test_bench_reports_ordered_percentiles_of_the_runs_asked_for():
    seen = as_json("bench", MADE / "add.onnx", "--runs", "200")
    times = [seen["latency_ms"][name] for name in ("min", "p50", "p90", "p99", "max")]
    assert seen["runs"] == 200 and times == sorted(times) and 0 < times[0] < times[-1]
    assert seen["load_ms"] > 0 and seen["resident"]["ran"] > 0 and seen["engine"] == "onnx"
    assert "Latency of 3 more runs" in tenure("bench", MADE / "add.tflite", "--runs", "3").stdout
