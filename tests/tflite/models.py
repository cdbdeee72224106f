"""models.py FOLDER: the corners of the .tflite format, for the tests of its two engines."""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "models"))
from tflite_models import OPS, Graph, filled, packed, schema, unary  # noqa: E402


def options(graph, **fields):
    filled(graph.graph.operators[-1].builtinOptions, **fields)


def changed(model, change):
    unpacked = schema.ModelT.InitFromPackedBuf(model)
    change(unpacked)
    return packed(unpacked)


def running_sum():
    """y is the sum of every x so far, kept in a variable tensor; x has any length."""
    graph = Graph()
    x, y = (graph.tensor(name, [1, -1, 1]) for name in "xy")
    one, zero = graph.constant(np.float32([[1]])), graph.constant(np.float32([0]))
    state = graph.tensor("state", [1, 1], isVariable=True)
    inputs = [x, one, one, zero, state]
    graph.apply(OPS.UNIDIRECTIONAL_SEQUENCE_RNN, inputs, y, "SequenceRNNOptions")
    return graph.finish([x], [y])


def halves(stated):
    """The two halves of x, by an operator that says it makes `stated` parts."""
    graph = Graph()
    x, low, high = graph.tensor("x", [4]), graph.tensor("low", [2]), graph.tensor("high", [2])
    graph.apply(OPS.SPLIT, [graph.constant(np.int32(0)), x], low, "SplitOptions")
    graph.graph.operators[-1].outputs = [low, high]
    options(graph, numSplits=stated)
    return graph.finish([x], [low, high])


def odd_outputs():
    """The input itself, a constant, and x + 1 twice."""
    graph = Graph()
    x = graph.tensor("x", [-1])
    constant = graph.constant(np.float32([7, 8]))
    y = graph.tensor("y", [-1])
    graph.apply(OPS.ADD, [x, graph.constant(np.float32([1]))], y, "AddOptions")

    def rename(model):
        names = ["same", "constant", "y", "y_again"]
        for entry, name in zip(model.signatureDefs[0].outputs, names, strict=True):
            entry.name = name

    return changed(graph.finish([x], [x, constant, y, y]), rename)


def passes_through(dtype, shape, **fields):
    graph = Graph()
    x = graph.tensor("x", shape, dtype, **fields)
    return graph.finish([x], [x])


def any_rank():
    graph = Graph()
    x, y = (graph.tensor(name, []) for name in "xy")
    one = graph.constant(np.float32(1))
    graph.graph.tensors[one].hasRank = True
    return graph.finish([x], [graph.apply(OPS.ADD, [x, one], y, "AddOptions")])


def rows_of_four():
    """Cannot be prepared with its free dimension at 1, as the file has it."""
    graph = Graph()
    x, y = graph.tensor("x", [-1]), graph.tensor("y", [-1, 4])
    graph.apply(OPS.RESHAPE, [x, graph.constant(np.int32([-1, 4]))], y)
    return graph.finish([x], [y])


def late_custom():
    """The engine meets the missing operator only in a run, after a size that depends on data."""
    graph = Graph()
    x = graph.tensor("x", [2], "bool")
    places = graph.apply(OPS.WHERE, [x], graph.tensor("places", [-1, 1], "int64"))
    y = graph.apply(OPS.CUSTOM, [places], graph.tensor("y", [-1, 1], "int64"), custom="FlexLate")
    return graph.finish([x], [y])


def with_code(**fields):
    return changed(unary(OPS.ABS, [2]), lambda model: filled(model.operatorCodes[0], **fields))


def strided():
    """An image of any size, halved five times while its channels double."""
    graph = Graph()
    x = last = graph.tensor("x", [1, -1, -1, 4])
    for channels in (8, 16, 32, 64, 128):
        weights = graph.constant(np.ones([channels, 1, 1, channels // 2], np.float32))
        inputs = [last, weights, graph.constant(np.zeros(channels, np.float32))]
        output = graph.tensor(f"h{channels}", [1, -1, -1, channels])
        last = graph.apply(OPS.CONV_2D, inputs, output, "Conv2DOptions")
        options(graph, strideW=2, strideH=2)
    return graph.finish([x], [last])


def variable(graph):
    handle = graph.tensor("v", [], "resource")
    graph.apply(OPS.VAR_HANDLE, [], handle, "VarHandleOptions")
    options(graph, container="", sharedName="v")
    return handle


def assign(graph, handle, value):
    graph.apply(OPS.ASSIGN_VARIABLE, [handle, value], None)
    graph.graph.operators[-1].outputs = []


def starting_at_five(callee=1):
    main, setup = Graph(), Graph()
    setup.model = main.model
    main.model.subgraphs.append(filled(setup.graph, name="setup", inputs=[], outputs=[]))
    assign(setup, variable(setup), setup.constant(np.float32([5])))
    main.apply(OPS.CALL_ONCE, [], None, "CallOnceOptions")
    main.graph.operators[-1].outputs = []
    options(main, initSubgraphIndex=callee)
    return main


def remembers(shape):
    """y is 1 more than the first element of the last run's x, all of which a variable keeps."""
    main = starting_at_five()
    x, handle = main.tensor("x", shape), variable(main)
    last = main.apply(OPS.READ_VARIABLE, [handle], main.tensor("last", [1], hasRank=True))
    one = main.constant(np.float32([1]))
    y = main.apply(OPS.ADD, [last, one], main.tensor("y", [1]), "AddOptions")
    assign(main, handle, x)
    return main.finish([x], [y])


def set_once(callee=1):
    """y = x + 5, from a variable that only the model's initializer writes."""
    main = starting_at_five(callee)
    x = main.tensor("x", [1])
    five = main.apply(OPS.READ_VARIABLE, [variable(main)], main.tensor("five", [1]))
    return main.finish([x], [main.apply(OPS.ADD, [x, five], main.tensor("y", [1]), "AddOptions")])


def two_resizable():
    """The signatures neg and abs, each of any length."""
    model, second = (schema.ModelT.InitFromPackedBuf(unary(op, [-1])) for op in (OPS.NEG, OPS.ABS))
    second.subgraphs[0].operators[0].opcodeIndex = 1
    model.operatorCodes += second.operatorCodes
    model.subgraphs += second.subgraphs
    model.signatureDefs[0].signatureKey = "neg"
    model.signatureDefs.append(filled(second.signatureDefs[0], signatureKey="abs", subgraphIndex=1))
    return packed(model)


def plus_three(change):
    graph = Graph()
    x, y = (graph.tensor(name, [2]) for name in "xy")
    graph.apply(OPS.ADD, [x, graph.constant(np.float32([3, 3]))], y, "AddOptions")
    return changed(graph.finish([x], [y]), change)


def appended():
    model = plus_three(lambda model: filled(model.buffers[1], data=None, offset=2048, size=8))
    return bytes(model).ljust(2048, b"\0") + np.float32([3, 3]).tobytes()


def main(folder):
    channels = filled(
        schema.QuantizationParametersT(), scale=[0.5, 2], zeroPoint=[0, 0], quantizedDimension=1
    )
    models = {
        "running_sum": running_sum(),
        "odd_outputs": odd_outputs(),
        "same_strings": passes_through("string", [-1]),
        "per_channel": passes_through("int8", [3, 2], quantization=channels),
        "any_rank": any_rank(),
        "nine_dimensions": unary(OPS.NEG, [1] * 9),
        "rows_of_four": rows_of_four(),
        "late_custom": late_custom(),
        "future_version": with_code(version=99),
        "future_operator": with_code(deprecatedBuiltinCode=127, builtinCode=900),
        "strided": strided(),
        "set_once": set_once(),
        "calls_itself": set_once(callee=0),
        "halves": halves(2),
        "miscounted_halves": halves(3),
        "remembers_one": remembers([1]),
        "remembers_any_length": remembers([-1]),
        "remembers_any_rank": remembers([]),
        "appended": appended(),
        "two_resizable": two_resizable(),
        "stale_signature": plus_three(
            lambda model: filled(model.signatureDefs[0].outputs[0], name="out", tensorIndex=2)
        ),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, model in models.items():
        (folder / f"{name}.tflite").write_bytes(model)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
