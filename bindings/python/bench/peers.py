"""The models, and each side's way to open one: tenure, and the engine's own package.

Each is called in the quickest way that returns new arrays. Neither is imported until it is opened.
`threads` of None leaves a side's default.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from support import REAL, ROOT, path_of

Inputs = dict[str, Any]
Call = Callable[[], Any]  # holds the model, and returns a list of its outputs

PACKAGES = {"onnx": "onnxruntime", "tflite": "ai-edge-litert", "tensorflow": "tensorflow"}


class Case(NamedTuple):
    format: str
    path: Path
    inputs: Inputs


def tokens(*shape: int) -> Inputs:
    ids = np.random.default_rng(0).integers(1000, 20000, shape)
    return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}


def case(name: str) -> Case:
    if name == "MiniLM":
        return Case("onnx", REAL / "minilm.onnx", tokens(8, 32))
    if name == "MiniLM at 1x32":
        return Case("onnx", REAL / "minilm.onnx", tokens(1, 32))
    if name == "Piper":  # with no noise, so that every run gives the same sound
        phonemes = np.random.default_rng(0).integers(14, 100, (1, 24))
        scales = np.array([0, 1, 0], np.float32)
        inputs = {"input": phonemes, "input_lengths": np.array([24]), "scales": scales}
        return Case("onnx", REAL / "piper.onnx", inputs)
    if name == "384 MiB external":
        return Case("onnx", ROOT / "build/bench/table.onnx", {"rows": np.arange(64) * 1500})
    pair = {"a": (2, 3), "b": (2, 3)}
    format, path, shapes = {
        "Tiny": ("onnx", REAL / "tiny.onnx", {"x": (3, 4, 5), "y": (3, 4, 5)}),
        "OCR": ("onnx", REAL / "ocr_det.onnx", {"x": (1, 3, 960, 960)}),
        "Tiny .tflite": ("tflite", path_of("add", "tflite"), pair),
        "Pose": ("tflite", REAL / "pose_landmark_heavy.tflite", {"input_1": (1, 256, 256, 3)}),
        "Hand": ("tflite", REAL / "hand_landmark_full.tflite", {"input_1": (1, 224, 224, 3)}),
        "int8 CNN": ("tflite", ROOT / "build/bench/int8_cnn.tflite", {"image": (1, 224, 224, 3)}),
        "Tiny SavedModel": ("tensorflow", path_of("add", "tensorflow"), pair),
        "64 MiB SavedModel": ("tensorflow", path_of("big", "tensorflow"), {"x": (1, 512)}),
    }[name]
    random = np.random.default_rng(0)
    return Case(format, path, {x: random.random(shape, np.float32) for x, shape in shapes.items()})


def _onnx(path: Path, inputs: Inputs, threads: int | None) -> Call:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]
    return lambda: session.run(names, inputs)


def _litert(path: Path, inputs: Inputs, threads: int | None) -> Call:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(path), num_threads=threads)
    interpreter.allocate_tensors()
    indices = (detail["index"] for detail in interpreter.get_input_details())
    feeds = list(zip(indices, inputs.values(), strict=True))
    outputs = [detail["index"] for detail in interpreter.get_output_details()]

    def call() -> Any:
        for index, array in feeds:
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return call


def _tensorflow(path: Path, inputs: Inputs, threads: int | None) -> Call:
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(threads or 0)
    tf.config.threading.set_inter_op_parallelism_threads(threads or 0)
    saved = tf.saved_model.load(str(path))
    tensors = {name: tf.constant(array) for name, array in inputs.items()}
    return lambda: [y.numpy() for y in saved.signatures["serving_default"](**tensors).values()]


def open_peer(subject: Case, threads: int | None) -> Call:
    opener = {"onnx": _onnx, "tflite": _litert, "tensorflow": _tensorflow}[subject.format]
    return opener(subject.path, subject.inputs, threads)


def open_ours(subject: Case, threads: int | None) -> tuple[Any, Call]:
    """The model, for the caller to dispose of, and its call."""
    import tenure

    model = tenure.load(subject.path, threads=threads) if threads else tenure.load(subject.path)
    return model, lambda: list(model.run(subject.inputs).values())
