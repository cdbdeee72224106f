"""Writes the models that OnnxRuntime::Datasets.example names. They are committed, for the gem."""

from pathlib import Path

import onnx
from onnx import TensorProto, helper
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

FOLDER = Path(__file__).parent / "lib/tenure/onnxruntime/datasets"
ML = "ai.onnx.ml"


def floats(name: str, shape: list[int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def sigmoid() -> onnx.GraphProto:
    node = helper.make_node("Sigmoid", ["x"], ["y"])
    return helper.make_graph([node], "sigmoid", [floats("x", [3, 4, 5])], [floats("y", [3, 4, 5])])


def mul_1() -> onnx.GraphProto:
    node = helper.make_node("Mul", ["X", "W"], ["Y"])
    weights = helper.make_tensor("W", TensorProto.FLOAT, [3, 2], range(1, 7))
    return helper.make_graph(
        [node], "mul_1", [floats("X", [3, 2])], [floats("Y", [3, 2])], [weights]
    )


def logreg_iris() -> onnx.GraphProto:
    """The species of three irises, from their sepals' length and width."""
    sizes, species = load_iris(return_X_y=True)
    fit = LogisticRegression().fit(sizes[:, :2], species)
    classify = helper.make_node(
        "LinearClassifier",
        ["float_input"],
        ["label", "scores"],
        domain=ML,
        classlabels_ints=[0, 1, 2],
        coefficients=fit.coef_.round(4).ravel().tolist(),
        intercepts=fit.intercept_.round(4).tolist(),
        post_transform="SOFTMAX",
    )
    label = helper.make_node(
        "ZipMap", ["scores"], ["probabilities"], domain=ML, classlabels_int64s=[0, 1, 2]
    )
    score = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
    maps = helper.make_sequence_type_proto(helper.make_map_type_proto(TensorProto.INT64, score))
    outputs = [
        helper.make_tensor_value_info("label", TensorProto.INT64, [3]),
        helper.make_value_info("probabilities", maps),
    ]
    return helper.make_graph(
        [classify, label], "logreg_iris", [floats("float_input", [3, 2])], outputs
    )


for graph in (sigmoid(), mul_1(), logreg_iris()):
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid(ML, 1)]
    model = helper.make_model(graph, producer_name="tenure", opset_imports=opsets, ir_version=7)
    onnx.save(model, FOLDER / f"{graph.name}.onnx")
