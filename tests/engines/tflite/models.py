"""models.py FOLDER: the corners of the .tflite format, for the tests of its two engines."""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[2] / "models"))
from tflite_models import OPS, Graph, filled, packed, schema, unary  # noqa: E402


def options(graph, **fields):
    filled(graph.graph.operators[-1].builtinOptions, **fields)


def changed(model, change):
    unpacked = schema.ModelT.InitFromPackedBuf(model)
    change(unpacked)
    return packed(unpacked)


def summed(graph):
    x, y = (graph.tensor(name, [1, -1, 1]) for name in ("x", "total"))
    one, zero = graph.constant(np.float32([[1]])), graph.constant(np.float32([0]))
    state = graph.tensor("state", [1, 1], isVariable=True)
    inputs = [x, one, one, zero, state]
    return x, graph.apply(OPS.UNIDIRECTIONAL_SEQUENCE_RNN, inputs, y, "SequenceRNNOptions")


def running_sum():
    """The sum of every x so far, kept in a variable tensor; x has any length."""
    graph = Graph()
    x, total = summed(graph)
    return graph.finish([x], [total])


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


def counts_widely(code, kind):
    """y is 5 plus the number of runs so far, times x's length: through 4 KiB for each of x."""
    main = starting_at_five()
    x, handle = main.tensor("x", [-1, 1]), variable(main)
    last = main.apply(OPS.READ_VARIABLE, [handle], main.tensor("last", [1], hasRank=True))
    one, now = main.constant(np.float32([1])), main.tensor("now", [1], hasRank=True)
    assign(main, handle, main.apply(OPS.ADD, [last, one], now, "AddOptions"))
    row = main.constant(np.float32([[1] + [0] * 1023]))
    wide = main.apply(OPS.ADD, [x, row], main.tensor("wide", [-1, 1024]), "AddOptions")
    same = main.apply(code, [wide], main.tensor("same", [-1, 1024]), kind)
    axes, total = main.constant(np.int32([0, 1])), main.tensor("total", [], hasRank=True)
    main.apply(OPS.SUM, [same, axes], total, "ReducerOptions")
    y = main.apply(OPS.MUL, [total, now], main.tensor("y", [1]), "MulOptions")
    return main.finish([x], [y])


def seeded_noise():
    """y is x plus the next number of a seeded random sequence."""
    graph = Graph()
    x, noise, y = (graph.tensor(name, [1]) for name in ("x", "noise", "y"))
    graph.apply(OPS.RANDOM_UNIFORM, [graph.constant(np.int32([1]))], noise, "RandomOptions")
    options(graph, seed=1, seed2=2)
    return graph.finish([x], [graph.apply(OPS.ADD, [x, noise], y, "AddOptions")])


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


def scaled(scales, axis=0):
    scales = list(np.atleast_1d(scales))
    fields = {"scale": scales, "zeroPoint": [0] * len(scales), "quantizedDimension": axis}
    return filled(schema.QuantizationParametersT(), **fields)


def ones(graph, shape, bits=8, scales=1.0, axis=0):
    """Quantized weights that are all 1. With no `scales`, they come in blocks of 32."""
    if scales is None:
        block_scales = graph.constant(np.ones([shape[0], shape[1] // 32], np.float16))
        blocks = filled(
            schema.BlockwiseQuantizationT(), scales=block_scales, zeroPoints=-1, blockSize=32
        )
        kind = schema.QuantizationDetails.BlockwiseQuantization
        quantization = filled(schema.QuantizationParametersT(), detailsType=kind, details=blocks)
    else:
        quantization = scaled(scales, axis)
    buffer = graph.buffer((b"\x01" if bits == 8 else b"\x11") * (int(np.prod(shape)) * bits // 8))
    return graph.tensor("weights", shape, f"int{bits}", buffer=buffer, quantization=quantization)


def one_operator(code, kind, shapes, operands, inside="float32", **fields):
    """Floats in and out, around an operator on the type `inside`, at a scale of 1."""
    graph = Graph()
    x, y = first, last = graph.tensor("x", shapes[0]), graph.tensor("y", shapes[1])
    if inside != "float32":
        first, last = (graph.tensor("q", shape, inside, quantization=scaled(1)) for shape in shapes)
        graph.apply(OPS.QUANTIZE, [x], first)
    graph.apply(code, operands(graph, first), last, kind)
    options(graph, **fields)
    if last != y:
        graph.apply(OPS.DEQUANTIZE, [last], y)
    return graph.finish([x], [y])


def dense(inside, rows, **weights):
    return one_operator(
        OPS.FULLY_CONNECTED,
        "FullyConnectedOptions",
        [[*rows, 32], [*rows, 2]],
        lambda graph, x: [x, ones(graph, [2, 32], **weights), -1],
        inside,
        keepNumDims=True,
    )


def enlarging():
    """XNNPACK takes 32 MiB for its table, and writes 2."""
    shape = [1, 512, 512, 1]
    weights = np.ones([1, 4, 4, 1], np.float32)
    return one_operator(
        OPS.TRANSPOSE_CONV,
        "TransposeConvOptions",
        [[1, 128, 128, 1], shape],
        lambda graph, x: [graph.constant(np.int32(shape)), graph.constant(weights), x],
        strideW=4,
        strideH=4,
    )


def embedding(**weights):
    graph = Graph()
    x, y = graph.tensor("x", [1]), graph.tensor("y", [1, 32])
    row = graph.apply(OPS.CAST, [x], graph.tensor("row", [1], "int32"))
    graph.apply(OPS.EMBEDDING_LOOKUP, [row, ones(graph, [2, 32], **weights)], y)
    return graph.finish([x], [y])


def quantized_operators():
    """One for each row in test_older.c, which has their answers."""
    pixel = [[1, 1, 1, 2], [1, 1, 1, 2]]
    strides = {"strideW": 1, "strideH": 1}
    return {
        "dense_int8": dense("int8", [1], scales=[1, 2]),
        "dense_blockwise": dense("float32", [1], bits=4, scales=None),
        "dense_16x8_rank3": dense("int16", [1, 1], scales=[1, 2]),
        "dense_16x8_rank2": dense("int16", [1], scales=[1, 2]),
        "dense_16x4": dense("int16", [1], bits=4, scales=2),
        "embedding_blockwise": embedding(bits=4, scales=None),
        "embedding_per_channel": embedding(scales=[1, 2]),
        "embedding_int4": embedding(bits=4, scales=2),
        "matmul_per_channel": one_operator(
            OPS.BATCH_MATMUL,
            "BatchMatMulOptions",
            [[1, 1, 2], [1, 1, 2]],
            lambda graph, x: [x, ones(graph, [1, 2, 2], scales=[1, 2], axis=2)],
        ),
        "conv_int4": one_operator(
            OPS.CONV_2D,
            "Conv2DOptions",
            pixel,
            lambda graph, x: [
                x,
                ones(graph, [2, 1, 1, 2], bits=4, scales=[1, 2]),
                graph.constant(np.zeros(2, np.float32)),
            ],
            **strides,
        ),
        "transposed_int8": one_operator(
            OPS.TRANSPOSE_CONV,
            "TransposeConvOptions",
            pixel,
            lambda graph, x: [
                graph.constant(np.int32(pixel[1])),
                ones(graph, [2, 1, 1, 2], scales=[1, 2]),
                x,
            ],
            **strides,
        ),
        "gelu_int16": one_operator(OPS.GELU, "GeluOptions", [[2], [2]], lambda _, x: [x], "int16"),
        "prelu_int16": one_operator(
            OPS.PRELU, None, [[2], [2]], lambda graph, x: [x, ones(graph, [2], scales=2)], "int16"
        ),
        "tile_int16": one_operator(
            OPS.TILE, None, [[1], [2]], lambda graph, x: [x, graph.constant(np.int32([2]))], "int16"
        ),
    }


def one_weight_two_scales():
    """Two layers share their weights, which XNNPACK packs together with each one's scales."""
    graph = Graph()
    x, weights = graph.tensor("x", [-1, 32]), ones(graph, [2, 32], scales=[1, 2])
    q = graph.apply(OPS.QUANTIZE, [x], graph.tensor("q", [-1, 32], "int8", quantization=scaled(1)))
    results = []
    for scale in 2, 32:
        product = graph.tensor(f"p{scale}", [-1, 2], "int8", quantization=scaled(scale))
        graph.apply(OPS.FULLY_CONNECTED, [q, weights, -1], product, "FullyConnectedOptions")
        results.append(graph.apply(OPS.DEQUANTIZE, [product], graph.tensor(f"y{scale}", [-1, 2])))
    return graph.finish([x], results)


def float16_weights():
    """Two layers on one buffer of halves, with a bias that an addition reads too."""
    graph = Graph()
    values = np.random.default_rng(0).normal(size=[8, 8]).astype(np.float16)
    values[0, :3] = 6e-8, -0.0, 65504

    def expanded(half):
        shape = graph.graph.tensors[half].shape
        return graph.apply(OPS.DEQUANTIZE, [half], graph.tensor(f"float{half}", shape))

    x = last = graph.tensor("x", [-1, 8])
    buffer, bias = graph.buffer(values.tobytes()), expanded(graph.constant(values[1]))
    for name in "ab":
        inputs = [last, expanded(graph.tensor(f"w{name}", [8, 8], "float16", buffer=buffer)), bias]
        last = graph.tensor(name, [-1, 8])
        graph.apply(OPS.FULLY_CONNECTED, inputs, last, "FullyConnectedOptions")
    y = graph.apply(OPS.ADD, [last, bias], graph.tensor("y", [-1, 8]), "AddOptions")
    return graph.finish([x], [y])


def running_sum_then_dense():
    """A variable tensor, and then weights that today's converter marks as version 12."""
    graph = Graph()
    x, total = summed(graph)
    y = graph.tensor("y", [-1, 2])
    inputs = [total, ones(graph, [2, 1], scales=[1, 2]), -1]
    graph.apply(OPS.FULLY_CONNECTED, inputs, y, "FullyConnectedOptions")
    graph.model.operatorCodes[-1].version = 12
    return graph.finish([x], [y])


def state_like_input():
    """y is the greatest of every x so far, kept in a variable tensor of x's length."""
    graph = Graph()
    x, y = (graph.tensor(name, [-1]) for name in "xy")
    state = graph.tensor("state", [-1], isVariable=True)
    graph.apply(OPS.MAXIMUM, [state, x], y)
    graph.apply(OPS.ABS, [y], state)
    return graph.finish([x], [y])


def shrinking():
    """Each kind of window, unpadded, so that an image of under 10 rows or columns runs out."""
    graph = Graph()
    shape = [-1, -1, -1, 1]
    x = last = graph.tensor("x", shape)
    weights = graph.constant(np.ones([1, 3, 3, 1], np.float32))
    bias = graph.constant(np.float32([1]))
    for pool in OPS.MAX_POOL_2D, OPS.AVERAGE_POOL_2D:
        output = graph.tensor(f"conv{pool}", shape)
        last = graph.apply(OPS.CONV_2D, [last, weights, bias], output, "Conv2DOptions")
        options(graph, padding=schema.Padding.VALID, strideW=1, strideH=1)
        last = graph.apply(pool, [last], graph.tensor(f"pool{pool}", shape), "Pool2DOptions")
        window = dict.fromkeys(["strideW", "strideH", "filterWidth", "filterHeight"], 2)
        options(graph, padding=schema.Padding.VALID, **window)
    return graph.finish([x], [last])


def long_chain(rows):
    """Multiplies x by w and adds 1, 800 times, in operators that XNNPACK takes."""
    graph = Graph()
    shape = [1, rows, 1024]
    x = last = graph.tensor("x", shape)
    w, one = graph.tensor("w", [1, 1024, 1024]), graph.constant(np.float32([1]))
    for step in range(800):
        product, total = (graph.tensor(f"{name}{step}", shape) for name in "pt")
        graph.apply(OPS.BATCH_MATMUL, [last, w], product, "BatchMatMulOptions")
        last = graph.apply(OPS.ADD, [product, one], total, "AddOptions")
    return graph.finish([x, w], [last])


def subnormal_scale():
    """y = x, plus zeros as the converter quantizes them, after a size that depends on data."""
    graph = Graph()
    x, y = (graph.tensor(name, [-1]) for name in "xy")
    graph.apply(OPS.WHERE, [x], graph.tensor("places", [-1, 1], "int64"))
    first, last = (graph.tensor(name, [-1], "int16", quantization=scaled(1)) for name in "ab")
    zero = graph.constant(np.int16([0]))
    graph.graph.tensors[zero].quantization = scaled(4e-43)
    graph.apply(OPS.QUANTIZE, [x], first)
    graph.apply(OPS.ADD, [first, zero], last, "AddOptions")
    options(graph, potScaleInt16=False)
    return graph.finish([x], [graph.apply(OPS.DEQUANTIZE, [last], y)])


def with_scales(code, dtype, x_scale, w_scale, y_scale):
    """One operator. A scale of None is left out, and a `w_scale` of False leaves out w."""
    graph = Graph()

    def tensor(name, scale):
        quantization = None if scale is None else scaled(scale)
        return graph.tensor(name, [1, 2, 2], dtype, quantization=quantization)

    inputs = [tensor("x", x_scale)] + ([] if w_scale is False else [tensor("w", w_scale)])
    y = graph.tensor("y", [1, 2, 2], "bool") if code == OPS.EQUAL else tensor("y", y_scale)
    kinds = {OPS.ADD: "AddOptions", OPS.SUB: "SubOptions", OPS.BATCH_MATMUL: "BatchMatMulOptions"}
    return graph.finish(inputs, [graph.apply(code, inputs, y, kinds.get(code))])


def odd_scales():
    """For test_damage.c."""
    cases = {
        "add_negative": (OPS.ADD, "int8", -1, 1, 1),
        "add_tiny_output": (OPS.ADD, "int8", 1, 1, 2**-19),
        "add_small_output": (OPS.ADD, "int8", 1, 1, 2**-18),
        "add_tiny_output_16": (OPS.ADD, "int16", 3, 3, 3 * 2**-14),
        "add_small_output_16": (OPS.ADD, "int16", 3, 3, 3 * 2**-13),
        "add_plain_16": (OPS.ADD, "int16", None, None, None),
        "sub_infinite": (OPS.SUB, "uint8", 1, np.inf, 1),
        "squared_tiny_output": (OPS.SQUARED_DIFFERENCE, "int8", 1, 1, 2**-12),
        "squared_small_output": (OPS.SQUARED_DIFFERENCE, "int8", 1, 1, 2**-11),
        "equal_plain": (OPS.EQUAL, "uint8", None, None, None),
        "matmul_subnormal": (OPS.BATCH_MATMUL, "int8", 1e-40, 1, 1),
        "quantize_zero": (OPS.QUANTIZE, "int8", 1, False, 0),
        "rsqrt_plain": (OPS.RSQRT, "int16", None, False, None),
    }
    return {name: with_scales(*case) for name, case in cases.items()}


def main(folder):
    channels = filled(
        schema.QuantizationParametersT(), scale=[0.5, 2], zeroPoint=[0, 0], quantizedDimension=1
    )
    models = quantized_operators() | odd_scales()
    models |= {
        "running_sum_then_dense": running_sum_then_dense(),
        "state_like_input": state_like_input(),
        "shrinking": shrinking(),
        "long_chain": long_chain(-1),
        "long_fixed_chain": long_chain(2048),
        "subnormal_scale": subnormal_scale(),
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
        "enlarging": enlarging(),
        "large_arena": unary(OPS.NEG, [4 << 20]),
        "set_once": set_once(),
        "calls_itself": set_once(callee=0),
        "halves": halves(2),
        "miscounted_halves": halves(3),
        "remembers_one": remembers([1]),
        "remembers_any_length": remembers([-1]),
        "remembers_any_rank": remembers([]),
        "counts_in_xnnpack": counts_widely(OPS.ABS, "AbsOptions"),
        "counts_in_the_arena": counts_widely(OPS.SIGN, "SignOptions"),
        "seeded_noise": seeded_noise(),
        "one_weight_two_scales": one_weight_two_scales(),
        "float16_weights": float16_weights(),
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
