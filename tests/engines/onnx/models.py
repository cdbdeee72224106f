"""Writes the models that only ONNX Runtime's own tests use, into the folder given."""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

FOLDER = Path(sys.argv[1])
WIDTH = 2048  # enough floats to be handed over as a file, and not written into the model

GRAPHS = {
    # The engine holds a model neither to the shape that it states, nor to its rank.
    "wrong_shape": "(float[N] x) => (float[2] y) { y = Neg(x) }",
    "noisy": """(float[N] x) => (float[2] y, float[1] draw) {
        draw = RandomUniform<shape = [1], seed = 7.0>() y = Neg(x) }""",
    # These outputs' shapes go by an input's values, or a weight's.
    "kept": """(float[2] x) => (float[2] y) <float zero = {0}> {
        keep = Greater(x, zero) y = Compress(x, keep) }""",
    "tiled": """(float[2] x) => (float[2] y) <int64[1] at = {0}> {
        first = Gather(x, at) times = Cast<to = 7>(first) y = Tile(x, times) }""",
    "tiled_by_weight": """(float[2] x, int64[1] times) => (float[2] y) <int64[1] times = {1}> {
        y = Tile(x, times) }""",
    "reshaped": """(float[N] x) => (float[2] y) {
        shape = Shape(x) minus = Neg(x) y = Reshape(minus, shape) }""",
    "fixed": """(float[1] x) => (float[2] small, float[8192] large, float[2] w, float[2] folded)
        <int64[1] two = {2}, int64[1] many = {8192}, float[2] w = {3, 4}> {
        small = Expand(x, two) large = Expand(x, many) folded = Neg(w) }""",
    "pairs": "(seq(float[2]) x) => (int64 y) { y = SequenceLength(x) }",
    "passthrough": "(float[2] x) => (float[2] x, float[2] y) { y = Neg(x) }",
    "repeated": "(float[2] x) => (float[2] y, float[2] y) { y = Neg(x) }",
    "constant": """(float[2] x) => (float[N] w, float[2] y) <float[2] w = {3, 4}> {
        y = Add(x, w) }""",
    "twice": """(float[N] x) => (float[N] a, float[N] b, optional(float[N]) c, seq(float[N]) d) {
        a = Neg(x) b = Identity(a) c = Optional(a) d = SequenceConstruct(a) }""",
    # What it needs depends on the input's value, where the core sees only its size.
    "fill": """(int64[1] count) => (float y) {
        ones = ConstantOfShape<value = float[1] {1}>(count)
        y = ReduceMax<keepdims = 0>(ones) }""",
    "foldable": """(float[1] x) => (float[1] y) <float[64] nines = {NINES}> {
        roots = Sqrt(nines) all = Add(x, roots) y = ReduceMax(all) }""".replace(
        "NINES", ", ".join(["9"] * 64)
    ),
    "float8": """(float8e4m3fn[N] x) => (float[N] wide, float8e5m2[N] y) {
        wide = Cast<to = 1>(x) y = Cast<to = 19>(wide) }""",
}
# These need a newer engine than the oldest that we support.
NEWER_GRAPHS = {
    "int4": """(int4[N] x) => (float[N] wide, uint4[N] y) {
        wide = Cast<to = 1>(x) y = Cast<to = 21>(wide) }""",
    "int2": """(int2[N] x) => (float[N] wide, uint2[N] y) {
        wide = Cast<to = 1>(x) y = Cast<to = 25>(wide) }""",
    "e8m0": """(float8e8m0[N] x) => (float[N] wide, float8e8m0[N] y) {
        wide = Cast<to = 1>(x) y = Cast<to = 24>(wide) }""",
}


def parse(graph, ir_version=9, opset=20):
    header = f'<ir_version: {ir_version}, opset_import: ["": {opset}]>'
    return onnx.parser.parse_model(f"{header} test {graph}")


def save(model, name):
    (FOLDER / f"{name}.onnx").write_bytes(model.SerializeToString())


def outside(name, array, file, **entries):
    """A tensor whose data is added to the end of `file`."""
    tensor = numpy_helper.from_array(array, name)
    path = FOLDER / file
    with path.open("ab") as stream:
        entries = {"location": file, "offset": stream.tell(), **entries}
        stream.write(tensor.raw_data)
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def everywhere(branch_file):
    """y = x + 1111 in the shape [2, 1024], with external tensors in every kind of place."""
    model = parse(f"""(float[{WIDTH}] x, bool go) => (float[2, N] y) {{
        a = Add(x, one) a2 = Add(a, ten) c = Constant<value = float[1] {{0}}>() b = Add(a2, c)
        d = If(go) <then_branch = yes () => (float[{WIDTH}] t) {{ t = Add(b, thousand) }},
                    else_branch = no () => (float[{WIDTH}] e) {{ e = Identity(b) }}>
        y = Reshape(d, shape) }}""")

    def full(value):
        return np.full(WIDTH, value, np.float32)

    graph = model.graph
    graph.initializer.append(outside("shape", np.array([2, -1]), "one.bin"))
    graph.initializer.append(outside("one", full(1), "one.bin", length=WIDTH * 4))
    graph.initializer.append(outside("ten", full(10), "more/ten.bin"))
    graph.node[2].attribute[0].t.CopyFrom(outside("c", full(100), "one.bin"))
    graph.node[4].attribute[0].g.initializer.append(outside("thousand", full(1000), branch_file))
    return model


def weighted(**entries):
    model = parse(f"(float[{WIDTH}] x) => (float[{WIDTH}] y) {{ y = Add(x, w) }}")
    model.graph.initializer.append(outside("w", np.ones(WIDTH, np.float32), "w.bin", **entries))
    return model


def dotted():
    """y = x + 7, from one file that is spelled in three ways."""
    model = parse(f"(float[{WIDTH}] x) => (float[{WIDTH}] y) {{ y = Sum(x, w0, w1, w2) }}")
    for i, location in enumerate(["./ü ü.bin", "ü ü.bin", ".//./ü ü.bin"]):
        weights = np.full(WIDTH, 2**i, np.float32)
        model.graph.initializer.append(outside(f"w{i}", weights, "ü ü.bin", location=location))
    return model


def mistyped_location():
    """The engine ignores a second data_location that is a string, so the first one holds."""
    model = weighted(location="absent.bin")
    model.graph.initializer[0].MergeFromString(b"\x72\x00")
    return model


def large(opset=20):
    """y = x + 2. Large enough for the engine to read the file itself, and folded as it loads."""
    model = parse(
        "(float[1] x) => (float[1] y) { r = Sqrt(w) m = ReduceMax(r) y = Add(x, m) }", opset=opset
    )
    model.graph.initializer.append(numpy_helper.from_array(np.full(3 << 20, 4, np.float32), "w"))
    return model


def large_escapes():
    """The name lies past weights that a first look at the file passes over."""
    model = large()
    tensor = outside("v", np.ones(WIDTH, np.float32), "w.bin", location="../onnx_outside.bin")
    model.graph.initializer.append(tensor)
    return model


def table():
    """The test writes its 32 MiB."""
    model = parse("(int64[1] row) => (float[1, 1024] y) { y = Gather(table, row) }")
    tensor = model.graph.initializer.add(name="table", dims=[8192, 1024])
    tensor.data_type, tensor.data_location = TensorProto.FLOAT, TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="table.bin")
    return model


def attention():
    """Its keys and values are not outputs, so that they count as scratch."""
    model = parse("""(float16[1, S, 512] q, float16[1, S, 512] k, float16[1, S, 512] v,
        float16[1, 4, P, 128] past_k, float16[1, 4, P, 128] past_v, int32[1] past, int32 total)
        => (float16[1, S, 512] y) {
        y, keys, values = com.microsoft.GroupQueryAttention<kv_num_heads = 4, num_heads = 4>(
            q, k, v, past_k, past_v, past, total) }""")
    model.opset_import.add(domain="com.microsoft", version=1)
    return model


def denoted():
    model = parse("(float[N, 2] x) => (float[N, 2] y) { y = Neg(x) }")
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    return model


def sparse_input():
    model = parse("(float[2] x) => (float[2] y) { y = Neg(x) }")
    model.graph.input.append(helper.make_sparse_tensor_value_info("s", TensorProto.FLOAT, [2]))
    return model


(FOLDER / "more").mkdir(parents=True, exist_ok=True)
for stale in [*FOLDER.rglob("*.bin"), *FOLDER.parent.glob("onnx_outside.bin")]:
    stale.unlink()
for name, text in GRAPHS.items():
    save(parse(text), name)
for name, text in NEWER_GRAPHS.items():
    save(parse(text, 13, 25), name)
save(parse("(int16[2] x) => (int16[2] y) { y = Sign(x) }", opset=99), "future_opset")
save(parse("(bfloat16[2] x) => (bfloat16[2] y) { y = Erf(x) }"), "no_kernel")
# In the first versions of the format every weight is listed as an input, and none can be fed.
OLD = "(float[1] gain, float[2] x) => (float[2] y) <float[1] gain = {2}> { y = Mul(x, gain) }"
save(parse(OLD, 3, 8), "old_weights")
save(parse(OLD), "weight_first")
save(everywhere("branch.bin"), "everywhere")
save(everywhere("../onnx_outside.bin"), "branch_escapes")
save(dotted(), "dotted")
save(weighted(offset=2**40), "past_the_end")
save(weighted(offset=-1), "negative_offset")
save(weighted(location="absent.bin"), "absent")
save(mistyped_location(), "mistyped_location")
save(large(), "large")
save(large(99), "large_future_opset")
save(large_escapes(), "large_escapes")
save(table(), "table")
save(attention(), "attention")
save(denoted(), "denoted")
save(sparse_input(), "sparse")
noisy = onnxruntime.InferenceSession(FOLDER / "noisy.onnx")
draws = [noisy.run(["draw"], {"x": np.ones(2, np.float32)})[0] for _ in range(4)]
np.concatenate(draws).tofile(FOLDER / "noisy.draws")
(FOLDER / "stamp").touch()
