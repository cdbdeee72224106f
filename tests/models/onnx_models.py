"""The ONNX models."""

import common
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper, parser
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

HEADER = '<ir_version: 9, opset_import: ["": 20, "ai.onnx.ml": 3, "test.tenure": 1]>'
SPELLINGS = {"float32": "float", "float64": "double"}
PLUS_ONE = "(float[2] x) => (float[2] y) <float one = {1}> { y = Add(x, one) }"

GRAPHS = {
    "add": "(float[2,3] a, float[2,3] b) => (float[2,3] sum) { sum = Add(a, b) }",
    "batch": """(float[batch,3] x) => (float[batch,3] y) <float one = {1}> {
        twice = Add(x, x)
        y = Add(twice, one) }""",
    "any_rank": "(float[] x) => (float[] y) { y = Identity(x) }",
    "scalar": "(float x) => (float y) <float one = {1}> { y = Add(x, one) }",
    "rate": """(float[b,n] x, int64 sr) => (float[b,n] y) {
        s = Cast<to = 1>(sr)
        y = Mul(x, s) }""",
    "override": """(float[2] x, float[1] gain) => (float[2] y) <float[1] gain = {2}> {
        y = Mul(x, gain) }""",
    "decoder": """(float[now] x, float[past] before, int64["past + now"] attention_mask)
        => (int64[n] y) { y = Identity(attention_mask) }""",
    "positives": """(float[n] x) => (float[found] y) <float zero = {0}> {
        keep = Greater(x, zero)
        y = Compress(x, keep) }""",
    "exclaim": """(string[n] x) => (string[n] y) <string mark = {"!"}> {
        y = StringConcat(x, mark) }""",
    "quantized": """(int8[1,4] x) => (int8[1,4] y)
        <float x_scale = {0.5}, int8 x_zero = {-1}, float y_scale = {1}, int8 y_zero = {3}> {
        real = DequantizeLinear(x, x_scale, x_zero)
        twice = Add(real, real)
        y = QuantizeLinear(twice, y_scale, y_zero) }""",
    "fails": "(int32[1] index, float[4] x) => (float[1] y) { y = Gather(x, index) }",
    "missing_op": "(float[2] x) => (float[2] y) { y = test.tenure.NoSuchOp(x) }",
    "sequence": """(seq(float[?]) x, float[n] last) => (seq(float[?]) y, int64 length) {
        y = SequenceInsert(x, last)
        length = SequenceLength(y) }""",
    "map": """(map(string, float) x) => (float[1,3] y) {
        y = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b", "c"]>(x) }""",
    "optional": """(optional(float[2]) x) => (bool has, optional(float[2]) y) {
        has = OptionalHasElement(x)
        y = Identity(x) }""",
}

SLOW = """(int32[1] steps) => (float[1] y) <float side = {256}, bool always = {1}> {
    wide = Cast<to = 7>(steps)
    count = Squeeze(wide)
    last = Loop(count, always, steady) <body = step (int64 i, bool go, float[256,256] m)
            => (bool again, float[256,256] squared) {
        again = Identity(go)
        squared = MatMul(m, m) }>
    top = ReduceMax<keepdims = 0>(last)
    one = Mul(top, side)
    real = Cast<to = 1>(steps)
    y = Mul(real, one) }"""

SCRATCH = """(float[n] x) => (float[n] y) <int64[1] axis = {1}> {
    column = Unsqueeze(x, axis)
    wide = Add(column, ramp)
    y = ReduceMax<keepdims = 0>(wide, axis) }"""


def parse(graph, **weights):
    model = parser.parse_model(f"{HEADER} main {graph}")
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in weights.items())
    return model


def offsets(source, shape, outputs, first):
    """Each output is the input plus a number, counting from `first`."""
    nodes = [helper.make_node("Add", [source, f"c{i}"], [name]) for i, name in enumerate(outputs)]
    values = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in [source, *outputs]
    ]
    numbers = [numpy_helper.from_array(np.float32(first + i), f"c{i}") for i in range(len(outputs))]
    graph = helper.make_graph(nodes, "main", values[:1], values[1:], numbers)
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])


def metadata():
    model = parse(PLUS_ONE)
    model.doc_string, model.producer_name = "Adds one.", "make.py"
    model.model_version, model.domain = 7, "test.tenure"
    model.graph.name, model.graph.doc_string = "plus_one", "y = x + 1"
    helper.set_model_props(model, common.AUTHORS_ENTRIES)
    return model


def big():
    weights = {f"w{i}": weight for i, weight in enumerate(common.big_weights())}
    names = ["x", *(f"h{i}" for i in range(1, len(weights))), "y"]
    body = "\n".join(f"{names[i + 1]} = MatMul({names[i]}, w{i})" for i in range(len(weights)))
    row = f"float[1,{common.BIG_WIDTH}]"
    return parse(f"({row} x) => ({row} y) {{ {body} }}", **weights)


def classifier():
    flowers, kinds = load_iris(return_X_y=True)
    fitted = LogisticRegression(max_iter=500).fit(flowers, kinds)
    return to_onnx(fitted, initial_types=[("x", FloatTensorType([None, 4]))], target_opset=17)


def write_external(folder):
    (folder / "external").mkdir()
    weights = np.arange(256, dtype=np.float32)
    for name, location in (("model", "weights.bin"), ("escape", "../outside.bin")):
        model = parse("(float[256] x) => (float[256] y) { y = Add(x, w) }", w=weights)
        tensor = model.graph.initializer[0]
        tensor.ClearField("raw_data")
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in (("location", location), ("offset", 0), ("length", weights.nbytes)):
            tensor.external_data.add(key=key, value=str(value))
        weights.tofile(folder / "external" / location)
        (folder / "external" / f"{name}.onnx").write_bytes(model.SerializeToString())


def write(folder):
    models = {name: parse(graph) for name, graph in GRAPHS.items()}
    for dtype in common.DTYPES:
        if not dtype.startswith("complex"):
            vector = f"{SPELLINGS.get(dtype, dtype)}[n]"
            graph = f"({vector} x) => ({vector} y) {{ y = Identity(x) }}"
            models[f"identity_{dtype}"] = parse(graph)
    models |= {
        "twelve": offsets("x", [1, 2], [f"output_{i}" for i in range(12)], 100),
        "odd_names": offsets(common.ODD_INPUT, [2], common.ODD_OUTPUTS, 1),
        "slow": parse(SLOW, steady=common.STEADY),
        "scratch": parse(SCRATCH, ramp=common.RAMP),
        "metadata": metadata(),
        "big": big(),
        "classifier": classifier(),
    }
    for name, model in models.items():
        onnx.save(model, folder / f"{name}.onnx")
    write_external(folder)
