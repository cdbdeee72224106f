"""decoder.py OUT.onnx: a decoder of 30 layers, whose 60 key and value outputs are fed back.

Its weights are small, so that a token's time goes into those outputs.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

LAYERS, HEADS, WIDTH = 30, 3, 64
HIDDEN = HEADS * WIDTH


def floats(name: str, *shape: int | str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def layer(i: int) -> list[onnx.NodeProto]:
    def node(kind: str, inputs: str, output: str, **attributes: Any) -> onnx.NodeProto:
        names = inputs.replace("#", str(i)).split()
        return helper.make_node(kind, names, [output.replace("#", str(i))], **attributes)

    projections = [
        each
        for part in ("query", "key", "value")
        for each in (
            node("MatMul", f"x# {part}_weights#", f"flat_{part}#"),
            node("Reshape", f"flat_{part}# heads", f"{part}#"),
        )
    ]
    return [
        *projections,
        node("Concat", "past_key# key#", "present_key#", axis=2),
        node("Concat", "past_value# value#", "present_value#", axis=2),
        node("Reshape", "query# column", "column#"),
        node("MatMul", "present_key# column#", "scores#"),
        node("Reshape", "scores# row", "row#"),
        node("Softmax", "row#", "attention#", axis=-1),
        node("MatMul", "attention# present_value#", "mixed#"),
        node("Reshape", "mixed# flat", "update#"),
        node("Add", "x# update#", "sum#"),
        node("Tanh", "sum#", f"x{i + 1}"),
    ]


def main(out: str) -> None:
    random = np.random.default_rng(0)
    shapes = {
        "heads": [1, HEADS, 1, WIDTH],
        "column": [1, HEADS, WIDTH, 1],
        "row": [1, HEADS, 1, -1],
        "flat": [1, HIDDEN],
    }
    constants = {name: np.array(shape, np.int64) for name, shape in shapes.items()} | {
        f"{part}_weights{i}": random.standard_normal((HIDDEN, HIDDEN), np.float32) / 16
        for i in range(LAYERS)
        for part in ("query", "key", "value")
    }
    caches = [f"{part}{i}" for i in range(LAYERS) for part in ("key", "value")]
    graph = helper.make_graph(
        [node for i in range(LAYERS) for node in layer(i)],
        "decoder",
        [floats("x0", 1, HIDDEN)] + [floats(f"past_{c}", 1, HEADS, "past", WIDTH) for c in caches],
        [floats(f"x{LAYERS}", 1, HIDDEN)]
        + [floats(f"present_{c}", 1, HEADS, "total", WIDTH) for c in caches],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, out)


if __name__ == "__main__":
    main(*sys.argv[1:])
