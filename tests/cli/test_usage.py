import os
import re
import subprocess

import pytest
from command import BUILD, MADE, ROOT, as_json, failure, outputs, tenure

ADD = MADE / "add.onnx"
COMMANDS = ["inspect", "run", "memory", "bench", "engines"]


def test_version_is_the_headers():
    version = re.search(r'TN_VERSION "(.*)"', (ROOT / "include/tenure.h").read_text())[1]
    assert tenure("--version").stdout == f"tenure {version}\n"
    assert as_json("--version") == {"version": version}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_and_the_manual_name_every_option(command):
    assert command in tenure("--help").stdout
    text = tenure(command, "--help").stdout
    assert f"Usage: tenure {command}" in text
    assert tenure("help", command).stdout == text
    manual = (ROOT / "docs/command.md").read_text()
    for option in re.findall(r"^  (--[a-z-]+)", text, re.M):
        assert f"`{option}" in manual


@pytest.mark.parametrize(
    "arguments, words",
    [
        ([], "Usage"),
        (["fly"], 'no command "fly"'),
        (["run"], "model is needed"),
        (["run", ADD, "--fast"], 'no option "--fast"'),
        (["run", ADD, "--threads"], "needs a value"),
        (["run", ADD, "--threads", "0"], "whole number"),
        (["run", ADD, "--threads=-1"], "whole number"),
        (["run", ADD, "--save", "--json"], "needs a value"),
        (["run", ADD, "--save="], "needs a path"),
        (["run", ADD, "--json=1"], "takes no value"),
        (["run", ADD, "--cycles", "2"], "does not apply"),
        (["run", ADD, "--engine", "torch"], "onnx"),
        (["run", ADD, "--order", "size"], "name or graph"),
        (["run", ADD, "--shape", "a=2x-3"], "--shape needs"),
        (["run", ADD, "--shape", "a=" + "1x" * 33], "32 dimensions"),
        (["run", ADD, "--set", "key"], "KEY=VALUE"),
        (["run", ADD, "--delegate-set", "a=b"], "after the --delegate"),
        (["run", ADD, "a=1,", "2,", "3"], "needs quotes"),
        (["inspect", ADD, ADD], "one model"),
        (["engines", "install"], "install NAME"),
        (["engines", "install", "../onnx"], "no engine"),
        (["engines", "--dir", "x"], "belong to"),
    ],
)
def test_wrong_usage_is_status_2(arguments, words):
    assert words in failure(*arguments, status=2)


def test_wrong_usage_points_to_the_right_help():
    assert failure("bench", status=2).endswith("See `tenure bench --help`.\n")
    assert failure("fly", status=2).endswith("See `tenure --help`.\n")


def test_an_error_names_its_input_once():
    for text in "1,2", "one":
        assert failure("run", ADD, f"a={text}").count('Input "a"') == 1


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        done = subprocess.run([BUILD / "tenure", "--help"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"Cannot write" in done.stderr


def test_inspect_shows_shapes_quantization_and_metadata():
    assert "x  float32 [batch, 3]" in tenure("inspect", MADE / "batch.onnx").stdout
    assert "scale 0.5, zero point -1" in tenure("inspect", MADE / "quantized.tflite").stdout
    text = tenure("inspect", MADE / "metadata.tflite").stdout
    assert re.search(r"labels +cat,dog", text) and re.search(r"blob +\(3 bytes\)", text)
    info = as_json("inspect", MADE / "add.tflite", "--threads", "3")
    assert (info["threads"], info["delegates"]) == (3, ["xnnpack"])


def test_signatures_outputs_and_order():
    def names(*arguments):
        return [output["name"] for output in outputs("twelve.tflite", "x=0,0", *arguments)]

    assert names() == [f"output_{n}" for n in range(12)]
    assert names() != names("--order", "graph")
    assert names("--output", "output_7", "output_2") == ["output_7", "output_2"]
    assert names("--output=output_7", "--output", "output_2") == ["output_7", "output_2"]
    assert "output_99" in failure("run", MADE / "twelve.onnx", "x=0,0", "--output", "output_99")
    assert "--signature" in failure("run", MADE / "no_default.tflite", "x=1,2")
    assert outputs("no_default.tflite", "x=1,2", "--signature", "double")[0]["data"] == [2, 4]


def test_delegates_and_settings_reach_the_engine():
    model = MADE / "add.tflite"
    assert as_json("inspect", model, "--delegate", "cpu")["delegates"] == []
    assert "gpu" in tenure("inspect", model, "--delegate", "gpu").stderr
    assert "gpu" in failure("inspect", model, "--require-delegate", "gpu")
    assert "onnx.nonsense" in failure("inspect", ADD, "--set", "onnx.nonsense=1")
    assert "onnx.nonsense" in failure("run", ADD, "--random", "--run-set", "onnx.nonsense=1")


def test_a_run_can_be_given_a_time_limit():
    assert "time" in failure("run", MADE / "slow.onnx", "steps=1000000", "--timeout", "20").lower()


def test_engines_lists_each_with_its_library():
    listed = {engine["name"]: engine for engine in as_json("engines")["engines"]}
    assert set(listed) == {"onnx", "tflite", "litert", "tensorflow"}
    assert all(os.path.isfile(engine["library"]) for engine in listed.values())
    delegates = {name: engine["delegates"] for name, engine in listed.items()}
    assert delegates == {"onnx": [], "tflite": ["xnnpack"], "litert": ["xnnpack"], "tensorflow": []}
