"""Every converted model, on every engine that takes its format, against the engine's package."""

import ctypes
import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import compare
import make
import numpy as np
import pytest
from compare import Options, Trial

made = subprocess.run([sys.executable, make.__file__], capture_output=True, text=True)
assert made.returncode == 0, made.stdout[-200:] + made.stderr[-4000:]

MODELS = {path.name: (path, peer) for path, peer in compare.find_models(make.FOLDER)}
CASES = [
    (name, engine)
    for name, (_, peer) in MODELS.items()
    for engine in (None, *(peer.engines if len(peer.engines) > 1 else ()))
]


@cache
def peer_trials(name):
    path, peer = MODELS[name]
    return compare.ask_peer(path, peer, peer.kernel_sets, Options())


def test_no_combination_is_missing():
    assert len(MODELS) + len(make.IMPOSSIBLE) == 10 * 6 + 4 * 20


@pytest.mark.parametrize("name", MODELS)
def test_the_peer_makes_every_run_and_no_constant_would_pass(name):
    theirs = peer_trials(name)
    answers = compare.answered(theirs[0])
    assert len(answers) == len(Options.sizes), (theirs[0].fault, theirs[0].answers)
    # Of all answers that ignore the input, the middle of each element's range is the nearest.
    (output,) = answers[0]
    tensors = [answer[output] for answer in answers.values()]
    free = [axis for axis, size in enumerate(tensors[0].shape) if size != tensors[2].shape[axis]]
    rows = np.array(
        [end(y, tuple(free), keepdims=True) for y in tensors for end in (np.min, np.max)]
    )
    middle = (rows.min(axis=0).astype(float) + rows.max(axis=0)) / 2
    constants = [{output: np.broadcast_to(middle, y.shape).astype(y.dtype)} for y in tensors]
    assert "differs by" in compare.judge(Trial(theirs[0].runs, constants), theirs)


@pytest.mark.parametrize(("name", "engine"), CASES)
def test_tenure_answers_as_the_peer(name, engine):
    theirs = peer_trials(name)
    ours = compare.ask_tenure(*MODELS[name], theirs[0], Options(engine))
    fault = compare.judge(ours, theirs)
    assert not fault, fault


# What TFLite 2.16 does instead; see "Older libraries" in docs/engines/tflite.md.
TOO_NEW_FOR_ANDROID = {
    **{
        f"{form}-dynamic_range": "refuses it: .* lacks the operator FULLY_CONNECTED, version 12"
        for form in ("attention", "dense", "flatten", "gru", "layer_norm", "lstm", "lstm_loop")
    },
    "attention-16x8": "refuses it: .* cannot compute FULLY_CONNECTED",
    "transposed-dynamic_range": "refuses it: .* cannot compute TRANSPOSE_CONV",
    "dense-16x8": "^$|differs by [2-8],",  # of int16's steps
    "gru-16x8": "refuses it: .* cannot compute FULLY_CONNECTED with weights whose scale is inf",
}


@pytest.fixture(scope="module")
def android_folder():
    dev = Path(__file__).parents[2] / "bindings/react-native/dev"
    return subprocess.check_output([dev, "libraries"], text=True).strip()


def on_android(folder, side):
    for name in "c", "m", "dl", "log":  # the shim, where the loader would not look
        ctypes.CDLL(f"{folder}/lib{name}.so")
    os.environ["TENURE_TFLITE"] = f"{folder}/libtensorflowlite_jni.so"
    yield from side
    assert "libtensorflowlite_jni.so" in Path("/proc/self/maps").read_text()


@pytest.mark.parametrize("name", [name for name, engine in CASES if engine == "tflite"])
def test_androids_tflite_answers_as_the_peer(name, android_folder):
    (path, peer), theirs = MODELS[name], peer_trials(name)
    side = compare.tenure_side(path, "tflite", theirs[0].runs, peer, None)
    fault = compare.judge(compare.apart(on_android(android_folder, side), Options()), theirs)
    assert re.search(TOO_NEW_FOR_ANDROID.get(name.removesuffix(".tflite"), "^$"), fault), fault


def test_prepared_models_answer_as_the_peer(tmp_path):
    """Each takes a process to prepare, so all of them only under TENURE_LONG."""
    cases = [case for case in CASES if case[1] or case[0].endswith(".onnx")]
    for name, engine in cases[:: 1 if os.environ.get("TENURE_LONG") else 9]:
        theirs = peer_trials(name)
        ours = compare.ask_tenure(*MODELS[name], theirs[0], Options(engine, cache=tmp_path))
        fault = compare.judge(ours, theirs)
        assert not fault, f"{name} on {engine}: {fault}"
    made_by = {file.name for file in tmp_path.glob("*/files/*")}
    assert {"model.onnx", "model"} <= made_by  # by ONNX Runtime, and of a .tflite
