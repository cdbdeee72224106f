"""The SavedModels and the frozen graph."""

import contextlib
import tempfile
from pathlib import Path

import common
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

v1 = tf.compat.v1


def spec(name, shape, dtype="float32"):
    return tf.TensorSpec(shape, dtype, name)


def traced(body, *inputs):
    return tf.function(body, input_signature=inputs, autograph=False)


def save(path, signatures, **held):
    module = tf.Module()
    for name, value in held.items():
        setattr(module, name, value)
    tf.saved_model.save(module, str(path), signatures)


@contextlib.contextmanager
def edited(path):
    file = path / "saved_model.pb"
    model = saved_model_pb2.SavedModel.FromString(file.read_bytes())
    yield model.meta_graphs[0]
    file.write_bytes(model.SerializeToString())


def slow(steps):
    _, last = tf.while_loop(
        lambda i, _: i < steps[0], lambda i, m: (i + 1, m @ m), (0, tf.constant(common.STEADY))
    )
    return {"y": tf.cast(steps, "float32") * (tf.reduce_max(last) * 256)}


def plain_functions():
    pair, vector = spec("x", [2]), spec("x", [None])
    functions = {
        "add": traced(lambda a, b: {"sum": a + b}, spec("a", [2, 3]), spec("b", [2, 3])),
        "batch": traced(lambda x: {"y": 2 * x + 1}, spec("x", [None, 3])),
        "twelve": traced(lambda x: [x + (100.0 + i) for i in range(12)], spec("x", [1, 2])),
        "any_rank": traced(lambda x: {"y": x}, spec("x", None)),
        "scalar": traced(lambda x: {"y": x + 1}, spec("x", [])),
        "positives": traced(
            lambda x: {"y": tf.gather(x, tf.reshape(tf.where(x > 0), [-1]))}, vector
        ),
        "exclaim": traced(lambda x: {"y": x + "!"}, spec("x", [None], "string")),
        "slow": traced(slow, spec("steps", [1], "int32")),
        "scratch": traced(
            lambda x: {"y": tf.reduce_max(tf.expand_dims(x, 1) + common.RAMP, 1)}, vector
        ),
        "fails": traced(
            lambda index, x: {"y": tf.gather(x, index)}, spec("index", [1], "int32"), spec("x", [4])
        ),
        "odd_names": traced(lambda x: [x + (1.0 + i) for i in range(4)], pair),
        "missing_op": traced(lambda x: {"y": tf.sin(x)}, pair),
        "metadata": traced(lambda x: {"y": x + 1}, pair),
    }
    for dtype in common.DTYPES:
        functions[f"identity_{dtype}"] = traced(lambda x: {"y": x}, spec("x", [None], dtype))
    return functions


def edit_plain_models(folder):
    """What TensorFlow's own exporter would not write."""
    with edited(folder / "odd_names.savedmodel") as graph:
        signature = graph.signature_def["serving_default"]
        renames = [(signature.inputs, "x", common.ODD_INPUT)]
        renames += [(signature.outputs, f"output_{i}", n) for i, n in enumerate(common.ODD_OUTPUTS)]
        for values, old, new in renames:
            values[new].CopyFrom(values[old])
            del values[old]
    with edited(folder / "missing_op.savedmodel") as graph:
        for function in graph.graph_def.library.function:
            for node in function.node_def:
                node.op = "NoSuchOp" if node.op == "Sin" else node.op
    with edited(folder / "metadata.savedmodel") as graph:
        graph.meta_info_def.meta_graph_version = "7"
        for key, value in common.AUTHORS_ENTRIES.items():
            graph.collection_def[key].bytes_list.value.append(value.encode())


def write_signatures(folder):
    pair = spec("x", [2])
    others = {
        "double": traced(lambda x: {"y": 2 * x}, pair),
        "square": traced(lambda x: {"y": x * x}, pair),
    }
    default = traced(lambda x: {"y": x + 1}, pair)
    save(folder / "signatures.savedmodel", {"serving_default": default, **others})
    save(folder / "no_default.savedmodel", others)


def write_variables(folder):
    total = tf.Variable([0.0])
    count = traced(lambda x: {"total": total.assign_add(x)}, spec("x", [1]))
    save(folder / "counter.savedmodel", count, total=total)

    w = tf.Variable([1.0, 2.0, 3.0, 4.0])
    expose = traced(lambda x: {"w": w.read_value(), "y": x * w}, spec("x", [4]))
    save(folder / "weights.savedmodel", expose, w=w)

    layers = [tf.Variable(weight) for weight in common.big_weights()]

    def rotate(x):
        for layer in layers:
            x = x @ layer
        return {"y": x}

    save(folder / "big.savedmodel", traced(rotate, spec("x", [1, common.BIG_WIDTH])), layers=layers)


def write_tally(folder):
    total = tf.Variable([0.0])

    def add_late(size):
        ones = tf.ones([size[0], size[0]])
        return {"total": total.assign_add(tf.sign(tf.reduce_max(ones @ ones))[None])}

    def looping(turn):
        def loop(steps):
            _, last = tf.while_loop(
                lambda i, _: i < steps[0], lambda i, _: (i + 1, turn()), (0, tf.zeros([1]))
            )
            return {"total": last}

        return loop

    functions = {
        "serving_default": add_late,
        "reading_loop": looping(total.read_value),
        "writing_loop": looping(lambda: total.assign_add([1.0]) + 0),
    }
    signatures = {key: traced(body, spec("n", [1], "int32")) for key, body in functions.items()}
    save(folder / "tally.savedmodel", signatures, total=total)


def write_keras(folder):
    """Keras 3's variables, which a graph saved in this way does not restore by itself."""
    keras = tf.keras
    layers = [keras.layers.Dense(2), keras.layers.Dropout(0.5), keras.layers.Dense(1)]
    net = keras.Sequential([keras.Input([2]), *layers])
    weights = [[1.0, 2.0], [3.0, 4.0]], [-1.0, -2.0], [[2.0], [-3.0]], [8.0]
    net.set_weights([tf.constant(weight).numpy() for weight in weights])
    path = folder / "keras3_wrapped.savedmodel"
    save(path, traced(lambda x: {"y": net(x)}, spec("x", [None, 2])), net=net)
    served = tf.saved_model.load(str(path)).signatures["serving_default"]
    assert served(tf.constant([[1.0, 1.0], [1.0, 0.0]]))["y"].numpy().tolist() == [[2], [8]]


def write_tables(folder):
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "words.txt"
        file.write_text("apple\nbanana\ncherry\n")
        index = tf.lookup.TextFileIndex
        lines = tf.lookup.TextFileInitializer(
            str(file), tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER
        )
        table = tf.lookup.StaticHashTable(lines, -1)
        find = traced(lambda words: {"ids": table.lookup(words)}, spec("words", [None], "string"))
        save(folder / "lookup.savedmodel", find, table=table)

    memo = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, -1)

    def swap(key, value):
        previous = memo.lookup(key)
        memo.insert(key, value)
        return {"previous": tf.reshape(previous, [1])}

    inputs = [spec(name, [1], "int64") for name in ("key", "value")]
    save(folder / "memo.savedmodel", traced(swap, *inputs), memo=memo)


def write_sharing(folder):
    """Models in which TensorFlow shares a buffer, and would go on doing so after the run."""
    vector = spec("x", [None])
    last = tf.Variable([0.0], shape=[None])

    def remember(x):
        previous = last.read_value()
        last.assign(x)
        return {"previous": previous}

    save(folder / "remember.savedmodel", traced(remember, vector), last=last)
    save(folder / "head.savedmodel", traced(lambda x: {"y": (x + 1)[: 1 << 16]}, vector))


def write_rare_types(folder):
    def sparse(x):
        return {"y": tf.sparse.from_dense(x)}

    save(folder / "sparse.savedmodel", traced(sparse, spec("x", [None])))
    with tf.Graph().as_default() as graph:
        tf.cast(v1.placeholder(tf.dtypes.experimental.int4, [None], "int4"), "int8", "widened")
        tf.identity(v1.placeholder("qint8", [None], "qint8"), "same")
        tf.add(v1.placeholder_with_default([5.0], [1], "usual"), 1.0, "next")
    (folder / "rare.pb").write_bytes(graph.as_graph_def().SerializeToString())


def write_graphs(folder):
    builder = v1.saved_model.Builder(str(folder / "tagged.savedmodel"))
    for tags, extra in ((["serve"], 0.0), (["train", "gpu"], 1.0)):
        with tf.Graph().as_default(), v1.Session() as session:
            x = v1.placeholder("float32", [1], "x")
            v = v1.Variable([1.0], name="v", use_resource=False)
            v1.assign_add(v, [10.0], name="bump")
            signature = v1.saved_model.predict_signature_def({"x": x}, {"y": x + v + extra})
            session.run(v.initializer)
            if tags == ["serve"]:
                builder.add_meta_graph_and_variables(session, tags, {"serving_default": signature})
            else:
                builder.add_meta_graph(tags, {"serving_default": signature})
    builder.save()

    with tf.Graph().as_default() as graph:
        x = v1.placeholder("float32", [None, 3], "x")
        hidden = tf.multiply(x, tf.constant(2.0, name="two"), "hidden")  # a bare 2.0 is named "y"
        tf.add(hidden, 1.0, "y")
    (folder / "frozen.pb").write_bytes(graph.as_graph_def().SerializeToString())

    with tf.Graph().as_default() as graph:
        v = v1.Variable([3.0], name="v")
        tf.add(v1.placeholder("float32", [1], "x"), v, "y")
    (folder / "unset.pb").write_bytes(graph.as_graph_def().SerializeToString())


def write(folder):
    tf.get_logger().setLevel("ERROR")
    for name, function in plain_functions().items():
        save(folder / f"{name}.savedmodel", function)
    edit_plain_models(folder)
    write_signatures(folder)
    write_variables(folder)
    write_tally(folder)
    write_keras(folder)
    write_tables(folder)
    write_sharing(folder)
    write_rare_types(folder)
    write_graphs(folder)
