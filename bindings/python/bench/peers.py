"""Each engine's own package, on one thread, called in the quickest way that returns new arrays."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from support import REAL, path_of

Inputs = dict[str, Any]
Call = Callable[[], Any]  # holds the model, and returns a list of its outputs

PACKAGES = {"onnx": "onnxruntime", "litert": "ai-edge-litert", "tensorflow": "tensorflow"}


def _random(**shapes: tuple[int, ...]) -> Inputs:
    generator = np.random.default_rng(0)
    return {name: generator.random(shape, np.float32) for name, shape in shapes.items()}


def case(name: str) -> tuple[str, Path, Inputs]:
    """An engine, a model and its inputs."""
    if name == "MiniLM":
        ids = np.random.default_rng(0).integers(1000, 20000, (8, 32))
        tokens = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        return "onnx", REAL / "minilm.onnx", tokens
    pair = {"a": (2, 3), "b": (2, 3)}
    engine, path, shapes = {
        "Tiny": ("onnx", REAL / "tiny.onnx", {"x": (3, 4, 5), "y": (3, 4, 5)}),
        "OCR": ("onnx", REAL / "ocr_det.onnx", {"x": (1, 3, 960, 960)}),
        "Tiny .tflite": ("litert", path_of("add", "litert"), pair),
        "Pose": ("litert", REAL / "pose_landmark_heavy.tflite", {"input_1": (1, 256, 256, 3)}),
        "Tiny SavedModel": ("tensorflow", path_of("add", "tensorflow"), pair),
        "64 MiB SavedModel": ("tensorflow", path_of("big", "tensorflow"), {"x": (1, 512)}),
    }[name]
    return engine, path, _random(**shapes)


def _onnx(path: Path, inputs: Inputs) -> Call:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]
    return lambda: session.run(names, inputs)


def _litert(path: Path, inputs: Inputs) -> Call:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(path), num_threads=1)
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


def _tensorflow(path: Path, inputs: Inputs) -> Call:
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    saved = tf.saved_model.load(str(path))
    tensors = {name: tf.constant(array) for name, array in inputs.items()}
    return lambda: [y.numpy() for y in saved.signatures["serving_default"](**tensors).values()]


def open_peer(engine: str, path: Path, inputs: Inputs) -> Call:
    return {"onnx": _onnx, "litert": _litert, "tensorflow": _tensorflow}[engine](path, inputs)
