"""The comparison itself: what it must catch, and what it must survive."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import compare
import numpy as np
import pytest
from compare import Options, Run, Trial

MADE = Path(os.environ["TENURE_DEV"]) / "made"


def trial(value, dtype="float32", quantized=()):
    answer = value if isinstance(value, str) else compare.tensors({"y": np.array(value, dtype)})
    return Trial([Run(None, {}, quantized)], [answer])


@pytest.mark.parametrize(
    ("ours", "fault"),
    [
        (trial([1, 2]), ""),
        (trial([1.25, 1.75]), ""),
        (trial([1.5, 2]), "differs by 0.5, where the peer's kernel sets differ by 0.25"),
        (trial([1, np.nan]), "differs by inf"),
        (trial([[1, 2]]), "is float32[1, 2], and the peer's is float32[2]"),
        (trial([1, 2], "float64"), "is float64[2], and the peer's is float32[2]"),
        (trial("no such operator"), "tenure refuses it: no such operator"),
        (Trial([], [{}]), "tenure gives []"),
        (Trial([], [], "crashes: Aborted"), "tenure crashes: Aborted"),
    ],
)
def test_an_answer_is_held_to_the_peers_own_spread(ours, fault):
    found = compare.judge(ours, [trial([1, 2]), trial([1, 2.25]), trial("no such kernel")])
    assert fault in found if fault else not found


def test_only_a_quantized_integer_may_be_one_step_off():
    quantized = [trial([7], "int16", ("y",))]
    assert not compare.judge(trial([8], "int16"), quantized)
    assert compare.judge(trial([8], "int16"), quantized, strictly=True)
    assert compare.judge(trial([9], "int16"), quantized)
    assert compare.judge(trial([2**60 + 1], "int64"), [trial([2**60], "int64")])


def test_only_elements_that_the_peer_does_not_repeat_are_let_off():
    for ours, passes in (trial([1, 9]), True), (trial([3, 9]), False):
        default = trial([1, 2])
        compare.erase_unsteady([ours, default], default, trial([1, 5]))
        assert (not compare.judge(ours, [default])) == passes


@pytest.mark.parametrize(
    ("mishap", "fault"),
    [
        (os.abort, "crashes: Aborted"),
        (lambda: time.sleep(100), "takes more than 3 s"),
        (lambda: bytearray(2**31), "refuses it: MemoryError"),
        (lambda: os._exit(3), "exits with status 3"),
    ],
)
def test_a_side_that_fails_is_contained_and_keeps_its_answers(mishap, fault):
    def side():
        yield from ([], "first")
        mishap()

    assert compare.apart(side(), Options(timeout=3, memory=1)) == Trial([], ["first"], fault)


def command(*arguments, **variables):
    line = [sys.executable, compare.__file__, *arguments]
    ended = subprocess.run(line, env=os.environ | variables, capture_output=True, text=True)
    return ended.returncode, (ended.stdout + ended.stderr).splitlines()


def test_the_command_finds_each_format_by_content(tmp_path):
    shutil.copytree(MADE / "signatures.savedmodel", tmp_path / "deeper/saved")
    for name in "signatures.tflite", "unsigned.tflite", "classifier.onnx", "outside.bin":
        shutil.copy(MADE / name, tmp_path / f"{name}.bin")
    (tmp_path / "damaged.onnx").write_text("text")
    status, lines = command(tmp_path)
    assert lines[0].startswith(f"not compared: {tmp_path}/damaged.onnx: onnxruntime refuses it")
    assert (status, lines[1:]) == (0, ["1 not compared", "4 passed, 0 failed"])


def test_the_command_fails_when_a_model_does_or_none_is_compared(tmp_path):
    model = MADE / "add.onnx"
    status, lines = command(model, TENURE_ONNXRUNTIME=str(tmp_path))
    assert lines[0].startswith(f"failed: {model}: tenure refuses it")
    assert (status, lines[1:]) == (1, ["0 passed, 1 failed"])
    assert command(MADE / "missing_op.onnx")[0] == 1
    assert command(tmp_path)[0] == 2
