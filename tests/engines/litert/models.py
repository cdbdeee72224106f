"""models.py FOLDER: graphs that become dynamic in ways that LiteRT does not announce."""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[2] / "models"))
from tflite_models import OPS, Graph, filled  # noqa: E402


def options(graph, **fields):
    filled(graph.graph.operators[-1].builtinOptions, **fields)


def shape_of(graph, x, rank):
    shape = graph.apply(OPS.SHAPE, [x], graph.tensor("shape", [rank], "int32"), "ShapeOptions")
    options(graph, outType=2)
    return shape


def doubled(graph, x, shape):
    two = graph.constant(np.float32([2]))
    return graph.apply(OPS.MUL, [x, two], graph.tensor("y", shape), "MulOptions")


def flatten():
    """2x in rows of four, by the operators that Keras's Flatten becomes."""
    graph = Graph()
    x = graph.tensor("x", [-1, 2, 2])
    bounds = [graph.constant(np.int32([each])) for each in (0, 1, 1)]
    inputs, batch = [shape_of(graph, x, 3), *bounds], graph.tensor("batch", [], "int32")
    graph.apply(OPS.STRIDED_SLICE, inputs, batch, "StridedSliceOptions")
    options(graph, shrinkAxisMask=1)
    wanted = graph.tensor("wanted", [2], "int32")
    graph.apply(OPS.PACK, [batch, graph.constant(np.int32(4))], wanted, "PackOptions")
    options(graph, valuesCount=2)
    rows = graph.apply(OPS.RESHAPE, [x, wanted], graph.tensor("rows", [-1, 4]))
    return graph.finish([x], [doubled(graph, rows, [-1, 4])])


def shaped_by_data():
    """2x, in the shape that x's first two numbers give. The input's own shape never changes."""
    graph = Graph()
    x = graph.tensor("x", [6])
    bounds = [graph.constant(np.int32([each])) for each in (0, 2)]
    head = graph.apply(OPS.SLICE, [x, *bounds], graph.tensor("head", [2]))
    wanted = graph.apply(OPS.CAST, [head], graph.tensor("wanted", [2], "int32"))
    rows = graph.apply(OPS.RESHAPE, [x, wanted], graph.tensor("rows", [-1, -1]))
    return graph.finish([x], [doubled(graph, rows, [-1, -1])])


def grows_in_a_loop():
    """2x, repeated until it has at least five numbers."""
    main, test, body = Graph(), Graph(), Graph()
    test.model = body.model = main.model
    so_far = test.tensor("so_far", [-1])
    inputs = [shape_of(test, so_far, 1), test.constant(np.int32([5]))]
    short = test.apply(OPS.LESS, inputs, test.tensor("short", [1], "bool"))
    main.model.subgraphs.append(filled(test.graph, name="test", inputs=[so_far], outputs=[short]))
    once, twice = body.tensor("once", [-1]), body.tensor("twice", [-1])
    body.apply(OPS.CONCATENATION, [once, once], twice, "ConcatenationOptions")
    main.model.subgraphs.append(filled(body.graph, name="body", inputs=[once], outputs=[twice]))
    x = main.tensor("x", [-1])
    long = main.apply(OPS.WHILE, [x], main.tensor("long", [-1]), "WhileOptions")
    options(main, condSubgraphIndex=1, bodySubgraphIndex=2)
    return main.finish([x], [doubled(main, long, [-1])])


def gives_nothing():
    graph = Graph()
    x = graph.tensor("x", [2])
    doubled(graph, x, [2])
    return graph.finish([x], [], signed=False)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for make in (flatten, shaped_by_data, grows_in_a_loop, gives_nothing):
        (folder / f"{make.__name__}.tflite").write_bytes(make())
