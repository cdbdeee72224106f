"""A prepared model answers as the onnxruntime package does, bit for bit, and has the same info.

With TENURE_LONG=1, so does each of ONNX's node cases, with its later inputs made into weights.
"""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

import conformance
import numpy as np
import onnx
import onnxruntime
from libtenure import Tenure
from onnx import helper, numpy_helper

CACHE_OFF = 1
N = 96  # a square of any type is then large enough to be mapped
REAL = Path(os.environ["TENURE_DEV"]) / "models"
random = np.random.default_rng(0)


def floats(*shape, dtype=np.float32):
    return random.standard_normal(shape).astype(dtype)


def integers(dtype, *shape):
    return random.integers(0, 100, shape).astype(dtype)


def parse(graph, weights, functions="", ir_version=9, opset=19):
    domains = f'"": {opset}, "com.microsoft": 1, "local": 1'
    header = f"<ir_version: {ir_version}, opset_import: [{domains}]>"
    model = onnx.parser.parse_model(f"{header} test {graph} {functions}")
    add_weights(model.graph, weights)
    return model


def add_weights(graph, weights):
    graph.initializer.extend(numpy_helper.from_array(np.asarray(w), n) for n, w in weights.items())


X = {"x": floats(4, N)}
PLAIN = f"(float[B, {N}] x) => (float[B, {N}] y)"


def branches():
    model = parse(
        f"""(float[B, {N}] x, bool go) => (float[B, {N}] y) <int64 thrice = {{3}}> {{
        a = If(go) <
          then_branch = yes () => (float[B, {N}] t) {{ m = MatMul(x, own) t = MatMul(m, outer) }},
          else_branch = no () => (float[B, {N}] e) {{ e = MatMul(x, own) }}>
        y = Loop(thrice, go, a) <body = step (int64 i, bool c, float[B, {N}] h)
          => (bool d, float[B, {N}] g) {{ d = Identity(c) p = MatMul(h, outer) g = Tanh(p) }}>
        }}""",
        {"outer": floats(N, N)},
    )
    for branch in model.graph.node[0].attribute:
        add_weights(branch.g, {"own": floats(N, N)})
    return model, [X | {"go": np.array(go)} for go in (True, False)]


def functions():
    body = """<domain: "local", opset_import: ["": 19]>
        Layer (a, w) => (b) { m = MatMul(a, w) b = HardSwish(m) }"""
    graph = PLAIN + "{ h = local.Layer(x, u) y = local.Layer(h, v) }"
    return parse(graph, {"u": floats(N, N), "v": floats(N, N)}, body), [X]


def described():
    graph = f"""(float[B, {N}] x, float[{N}, {N}] w, float[1] gain) => (float[B, free] y, float[] z,
        float[{N}, {N}] v, seq(float[]) all) {{
        m = MatMul(x, w) z = MatMul(m, v) y = Mul(z, gain) all = SequenceConstruct(m, y) }}"""
    model = parse(graph, {"w": floats(N, N), "v": floats(N, N), "gain": floats(1)})
    model.producer_name, model.domain, model.model_version = "me", "example", 7
    model.doc_string, model.graph.doc_string = "about ü", "the graph"
    helper.set_model_props(model, {"labels": "a\nb", "rate": "22050"})
    return model, [X, X | {"w": floats(N, N)}, X | {"gain": floats(1)}]


def old_format():
    graph = f"(float[B, {N}] x, float[{N}, {N}] w) => (float[B, {N}] y)"
    graph += "{ t = Transpose(w) y = MatMul(x, t) }"
    return parse(graph, {"w": floats(N, N)}, ir_version=3, opset=8), [X]


def seeded():
    graph = PLAIN + "{ m = MatMul(x, w) r = RandomNormalLike<seed = 5.0>(m) y = Add(m, r) }"
    return parse(graph, {"w": floats(N, N)}), [X] * 3


def half():
    graph = f"(float16[B, {N}] x) => (float16[B, {N}] y)"
    graph += "{ m = MatMul(x, w) e = Erf(m) s = Add(e, m) n = MatMul(s, w) y = Softmax(n) }"
    model = parse(graph, {"w": floats(N, N, dtype=np.float16)})
    return model, [{"x": floats(4, N, dtype=np.float16)}]


def recurrent():
    graph = f"""(float[T, 1, {N}] x) => (float[T, 1, 1, {N}] y, float[T, 1, 1, {N}] z) {{
        y = LSTM<hidden_size = {N}>(x, w, r) z = GRU<hidden_size = {N}>(x, u, v) }}"""
    shapes = {"w": 4, "r": 4, "u": 3, "v": 3}
    weights = {name: floats(1, gates * N, N) / 9 for name, gates in shapes.items()}
    return parse(graph, weights), [{"x": floats(5, 1, N)}]


def quantized():
    graph = f"""(float[1, 32, 8, {N}] x) => (float[1, 32, 8, {N}] y, int32[1, 32, 8, {N}] z) {{
        q = QuantizeLinear(x, scale, middle) d = DequantizeLinear(q, scale, middle)
        f = DequantizeLinear(filter, small, zero) c = Conv<pads = [1, 1, 1, 1]>(d, f)
        p = QuantizeLinear(c, scale, middle)
        k = QLinearConv<pads = [1, 1, 1, 1]>(p, scale, middle, other, small, middle, scale, middle)
        l = QLinearMatMul(k, scale, middle, w, small, zero, scale, middle)
        y = DequantizeLinear(l, scale, middle) z = MatMulInteger(p, w) }}"""
    weights = {"scale": np.float32(0.05), "small": np.float32(0.0005)}
    weights |= {"middle": np.uint8(128), "zero": np.int8(0), "w": integers(np.int8, N, N)}
    weights |= {"filter": integers(np.int8, 32, 32, 3, 3), "other": integers("u1", 32, 32, 3, 3)}
    return parse(graph, weights), [{"x": floats(1, 32, 8, N)}]


def four_bits():
    sizes = "K = 256, N = 256, bits = 4, block_size = 32"
    graph = f"""(float[B, 256] x) => (float[B, 256] y) {{
        h = com.microsoft.MatMulNBits<{sizes}, accuracy_level = 4>(x, w, s, z)
        g = com.microsoft.MatMulNBits<{sizes}, accuracy_level = 4>(h, v, t)
        y = com.microsoft.MatMulNBits<{sizes}>(g, w, t) }}"""
    weights = {name: integers(np.uint8, 256, 8, 16) for name in "wv"}
    weights |= {"s": floats(2048), "t": floats(2048), "z": integers(np.uint8, 1024)}
    return parse(graph, weights), [{"x": floats(rows, 256)} for rows in (1, 5)]


def attention():
    graph = f"""(float[1, T, {N}] x) => (float[1, T, {N}] y) {{
        a = com.microsoft.Attention<num_heads = 4>(x, w, b)
        y = com.microsoft.SkipLayerNormalization(a, x, gamma) }}"""
    weights = {"w": floats(N, 3 * N) / 9, "b": floats(3 * N), "gamma": floats(N)}
    return parse(graph, weights), [{"x": floats(1, 5, N)}]


def odd_sizes():
    """The engine would save the floats just after an odd number of bytes."""
    graph = """(int64[B] at, float[1, 16, 9, 9] x)
        => (uint8[B] a, string[B] s, float[] y, float[B] z)
        { a = Gather(bytes, at) s = Gather(words, at) y = Conv(x, filter) z = Gather(few, at) }"""
    weights = {"bytes": integers(np.uint8, 5001), "filter": floats(16, 16, 3, 3)}
    model = parse(graph, weights | {"words": np.array([f"w{i}" for i in range(2000)], object)})
    values, places = numpy_helper.from_array(floats(2), "few"), np.array([1, 3])
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(places), [4000])
    model.graph.sparse_initializer.append(sparse)
    return model, [{"at": np.array([1, 1999]), "x": floats(1, 16, 9, 9)}]


def external():
    graph = "(float[B, 1200] x) => (float[B, 1200] y) { m = MatMul(x, w) y = Add(m, b) }"
    return parse(graph, {"w": floats(1200, 1200), "b": floats(1200)}), [{"x": floats(2, 1200)}]


MADE = [branches, functions, described, old_format, seeded, half, recurrent, quantized, four_bits]
MADE += [attention, odd_sizes, external]
SETTINGS = {"onnx.optimization": "basic", "onnx.dimension.B": "4"}


def node_case(case):
    """With a weight that is large enough to be mapped, or it would not be prepared."""
    model = onnx.load(case / "model.onnx")
    graph = model.graph
    feeds = conformance.read(case, "input", graph.input)
    for port in list(graph.input[1:]):
        if port.type.HasField("tensor_type") and model.ir_version > 3:
            add_weights(graph, {port.name: feeds.pop(port.name)})
            graph.input.remove(port)
    ballast = np.arange(2000, dtype=np.float32)
    add_weights(graph, {"ballast": ballast})
    graph.output.append(helper.make_tensor_value_info("ballast", onnx.TensorProto.FLOAT, [2000]))
    graph.input.extend(graph.output[-1:] if model.ir_version <= 3 else [])
    return model, [feeds]


def identical(got, wanted):
    if isinstance(wanted, list):
        return len(got) == len(wanted) and all(map(identical, got, wanted))
    if wanted is None or wanted.dtype == object:
        return np.array_equal(got, wanted)
    return got.shape == wanted.shape and got.tobytes() == wanted.tobytes()


def by_package(path, runs, settings=None):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if settings:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.add_free_dimension_override_by_name("B", 4)
    session = onnxruntime.InferenceSession(path, options)
    return [session.run(None, feeds) for feeds in runs]


def fault(tenure, folder, path, runs, wanted, settings=None):
    """What is wrong, or None."""
    options = {"settings": list((settings or {}).items()), "threads": 1}
    models = [tenure.load(path, cache=CACHE_OFF, **options)]
    try:
        models.append(tenure.load(path, cache_folder=bytes(folder / "cache"), **options))
        tenure.call("tn_model_prepare", models[1])
        models.append(tenure.load(path, cache_folder=bytes(folder / "cache"), **options))
        infos = [tenure.info(model) for model in models]
        if [info.pop("prepared") for info in infos] != [False, True, True]:
            return f"not prepared: {infos[2]['unprepared']}"
        if infos[0] | {"unprepared": None} != infos[2]:
            return f"{infos[2]} is not {infos[0]}"
        for model in models:
            got = [tenure.run_loaded(model, feeds, len(wanted[0])) for feeds in runs]
            if not identical(got, wanted):
                return "wrong answer"
    except RuntimeError as error:
        return str(error)
    finally:
        for model in models:
            tenure.library.tn_model_dispose(model, 0)
    return None


def misplaced(folder):
    """The engine's operators expect weights to be aligned as its own memory is."""
    graphs = [
        onnx.load(path, load_external_data=False).graph
        for path in folder.glob("cache/*/files/model.onnx")
    ]
    entries = [entry for graph in graphs for w in graph.initializer for entry in w.external_data]
    offsets = [int(entry.value) for entry in entries if entry.key == "offset"]
    return None if offsets and all(at % 64 == 0 for at in offsets) else "a weight is not aligned"


def restarted(tenure, folder):
    """A model that has drawn numbers stays as it is when its entry appears."""
    path = folder / "seeded.onnx"
    model = tenure.load(path, cache_folder=bytes(folder / "other"), threads=1)
    got = [tenure.run_loaded(model, X, 1)]
    with contextlib.suppress(RuntimeError):
        tenure.call("tn_model_prepare", model)
    got.append(tenure.run_loaded(model, X, 1))
    tenure.library.tn_model_dispose(model, 0)
    prepared = any(folder.glob("other/*/files"))
    return None if prepared and identical(got, by_package(path, [X, X])) else "it began again"


def repeated(tenure, folder):
    """With no seed, each resume draws new numbers, and each operator its own."""
    body = "{ m = MatMul(x, w) a = RandomNormalLike(m) b = RandomNormalLike(m) y = Sub(a, b) }"
    graph = PLAIN + body
    for rows, cache in ((N, "drawn"), (N, None), (N * 10, None)):
        path = folder / f"unseeded{rows}.onnx"
        onnx.save(parse(graph, {"w": floats(N, N), "unused": floats(rows, N)}), path)
        options = {"cache_folder": bytes(folder / cache)} if cache else {"cache": CACHE_OFF}
        model = tenure.load(path, **options)
        if cache:
            tenure.call("tn_model_prepare", model)
        draws = set()
        for _ in range(3):
            draws.add(tenure.run_loaded(model, X, 1)[0].tobytes())
            tenure.call("tn_model_suspend", model, 0)
        prepared = tenure.info(model)["prepared"]
        tenure.library.tn_model_dispose(model, 0)
        if len(draws) < 3 or prepared != bool(cache):
            return f"{len(draws)} kinds of draw in 3, with {rows} rows and the cache {cache}"
    return None


def used_up(tenure, folder):
    """However many models there are, half of the system's mappings stay the host's."""
    count, path = 1000, folder / "many.onnx"
    steps = " ".join(f"v{i + 1} = Add(v{i}, w{i})" for i in range(count))
    graph = f"(float[1100] v0) => (float[1100] v{count}) {{ {steps} }}"
    onnx.save(parse(graph, {f"w{i}": floats(1100) for i in range(count)}), path)
    options = {"cache_folder": bytes(folder / "many"), "threads": 1}
    models = [tenure.load(path, **options)]
    tenure.call("tn_model_prepare", models[0])
    models += [tenure.load(path, **options) for _ in range(33)]
    mappings = Path("/proc/self/maps").read_text().count(str(folder / "many/"))
    why = tenure.info(models[-1])["unprepared"]
    for model in models[:-1]:
        tenure.library.tn_model_dispose(model, 0)
    tenure.call("tn_model_suspend", models[-1], 0)
    tenure.call("tn_model_resume", models[-1], 0)
    returned = tenure.info(models[-1])["prepared"]
    tenure.library.tn_model_dispose(models[-1], 0)
    good = 30_000 < mappings <= 32_768 and "mappings" in why and returned
    return None if good else f"{mappings} mappings; {why}; prepared afterwards: {returned}"


def unexplained(tenure, folder):
    """What cannot be prepared loads all the same, and says why."""
    path, saved = folder / "functions.onnx", folder / "saved.ort"
    for words, model, settings in (
        ("way of its own", path, {"onnx.save_optimized": str(saved)}),
        (".ort file", saved, {}),
        ("profiled", path, {"onnx.profile": str(folder / "profile")}),
    ):
        loaded = tenure.load(model, list(settings.items()), cache_folder=bytes(folder / "cache"))
        why = tenure.info(loaded)["unprepared"]
        tenure.library.tn_model_dispose(loaded, 0)
        if words not in (why or ""):
            return f"{why} lacks {words}"
    return None


def cases(folder):
    for make in MADE:
        model, runs = make()
        path = folder / f"{make.__name__}.onnx"
        onnx.save(model, path, save_as_external_data=make is external, location="weights.bin")
        yield make.__name__, path, runs, by_package(path, runs)
    path = folder / "functions.onnx"
    yield "settings", path, [X], by_package(path, [X], SETTINGS), SETTINGS
    runs = [{"x": floats(1, 3, 48, 192)}]
    yield "OCR", REAL / "ocr_rec.onnx", runs, by_package(REAL / "ocr_rec.onnx", runs)

    for case in sorted(conformance.CASES.iterdir()) if os.environ.get("TENURE_LONG") else []:
        path = folder / f"{case.name}.onnx"
        try:
            model, runs = node_case(case)
            onnx.save(model, path)
            wanted = by_package(path, runs)
        except Exception:
            continue
        # The first draws with no seed. The engine cannot load what it saves of the second.
        if "bernoulli" not in case.name and case.name != "test_loop16_seq_none":
            yield case.name, path, runs, wanted


def main():
    onnxruntime.set_default_logger_severity(4)
    tenure = Tenure(sys.argv[1])
    if tuple(map(int, onnxruntime.__version__.split(".")[:2])) < (1, 24):
        model = tenure.load(REAL / "ocr_rec.onnx")
        return "1.24 or newer" not in tenure.info(model)["unprepared"]
    with tempfile.TemporaryDirectory(dir=Path(sys.argv[1]).parent) as name:
        folder = Path(name).resolve()
        faults = {title: fault(tenure, folder, *case) for title, *case in cases(folder)}
        faults |= {"alignment": misplaced(folder), "random numbers": restarted(tenure, folder)}
        faults |= {"seeds": repeated(tenure, folder), "mappings": used_up(tenure, folder)}
        faults |= {"reasons": unexplained(tenure, folder)}
    missed = {title: why for title, why in faults.items() if why}
    for title, why in missed.items():
        print(f"{title}: {why}")
    print(f"Of {len(faults)} checks, {len(faults) - len(missed)} passed.")
    return bool(missed)


sys.exit(main())
