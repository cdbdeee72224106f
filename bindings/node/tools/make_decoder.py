"""make_decoder.py FOLDER LAYERS WIDTH: a GPT-2 with seeded weights and a key-value cache, laid out
as transformers.js expects. It writes nonsense, at the cost of a real one of its size."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

VOCABULARY, POSITIONS, HEAD = 8192, 1024, 64


def make(layers: int, width: int) -> onnx.ModelProto:
    random = np.random.default_rng(0)
    heads = width // HEAD
    nodes: list[onnx.NodeProto] = []
    weights: list[onnx.TensorProto] = []

    def constant(values: Any, dtype: type = np.int64) -> str:
        weights.append(numpy_helper.from_array(np.asarray(values, dtype), f"w{len(weights)}"))
        return weights[-1].name

    def matrix(rows: int, columns: int) -> str:
        return constant(random.standard_normal((rows, columns), np.float32) / rows**0.5, np.float32)

    def op(kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"t{len(nodes)}"
        nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def normal(x: str) -> str:
        return op("LayerNormalization", x, constant(np.ones(width), np.float32))

    def by_head(x: str) -> str:
        projected = op("MatMul", x, matrix(width, width))
        split = op("Reshape", projected, constant([0, 0, heads, HEAD]))
        return op("Transpose", split, perm=[0, 2, 1, 3])

    total = op("Squeeze", op("Shape", "attention_mask", start=1))
    keys = op("Range", constant(0), total, constant(1))
    seen = op("LessOrEqual", keys, op("Unsqueeze", "position_ids", constant([1, 3])))
    mask = op("Where", seen, constant(0, np.float32), constant(-1e9, np.float32))

    tokens = op("Gather", matrix(VOCABULARY, width), "input_ids")
    x = op("Add", tokens, op("Gather", matrix(POSITIONS, width), "position_ids"))
    for i in range(layers):
        y = normal(x)
        key, value = (
            op("Concat", f"past_key_values.{i}.{it}", by_head(y), axis=2, name=f"present.{i}.{it}")
            for it in ("key", "value")
        )
        scores = op("MatMul", by_head(y), op("Transpose", key, perm=[0, 1, 3, 2]))
        scores = op("Add", op("Mul", scores, constant(HEAD**-0.5, np.float32)), mask)
        y = op("Transpose", op("MatMul", op("Softmax", scores), value), perm=[0, 2, 1, 3])
        y = op("Reshape", y, constant([0, 0, width]))
        x = op("Add", x, op("MatMul", y, matrix(width, width)))
        y = op("Gelu", op("MatMul", normal(x), matrix(width, 4 * width)))
        x = op("Add", x, op("MatMul", y, matrix(4 * width, width)))
    op("MatMul", normal(x), matrix(width, VOCABULARY), name="logits")

    def value_info(name: str, dtype: int, *shape: int | str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, dtype, ["batch_size", *shape])

    def caches(prefix: str, length: str) -> list[onnx.ValueInfoProto]:
        names = (f"{prefix}.{i}.{it}" for i in range(layers) for it in ("key", "value"))
        return [value_info(name, onnx.TensorProto.FLOAT, heads, length, HEAD) for name in names]

    inputs = [
        value_info("input_ids", onnx.TensorProto.INT64, "sequence_length"),
        value_info("attention_mask", onnx.TensorProto.INT64, "total_sequence_length"),
        value_info("position_ids", onnx.TensorProto.INT64, "sequence_length"),
        *caches("past_key_values", "past_sequence_length"),
    ]
    outputs = [
        value_info("logits", onnx.TensorProto.FLOAT, "sequence_length", VOCABULARY),
        *caches("present", "total_sequence_length"),
    ]
    graph = helper.make_graph(nodes, "decoder", inputs, outputs, weights)
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])


def main(folder: Path, layers: int, width: int) -> None:
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    onnx.save(make(layers, width), folder / "onnx/model.onnx")
    config = {"model_type": "gpt2", "n_layer": layers, "n_embd": width, "n_head": width // HEAD}
    (folder / "generation_config.json").write_text("{}")
    (folder / "config.json").write_text(json.dumps(config))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
