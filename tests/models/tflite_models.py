"""The .tflite models: converted from the SavedModels, or else put together by hand."""

import common
import flatbuffers
import numpy as np
import tensorflow as tf
from flatbuffers import flexbuffers
from tensorflow.lite.python import schema_py_generated as schema

OPS = schema.BuiltinOperator
CONVERTED = "add batch twelve scalar positives counter slow scratch fails".split()
SIGNATURES = {
    "signatures": ["serving_default", "double", "square"],
    "no_default": ["double", "square"],
}


def filled(table, **fields):
    for name, value in fields.items():
        setattr(table, name, value)
    return table


def packed(model):
    builder = flatbuffers.Builder(1024)
    builder.Finish(model.Pack(builder), b"TFL3")
    return builder.Output()


class Graph:
    """A model of one subgraph. Tensors are their indices."""

    def __init__(self):
        self.graph = filled(schema.SubGraphT(), name="main", tensors=[], operators=[])
        self.model = filled(
            schema.ModelT(),
            version=3,
            subgraphs=[self.graph],
            buffers=[schema.BufferT()],
            operatorCodes=[],
            metadata=[],
        )

    def buffer(self, data):
        self.model.buffers.append(filled(schema.BufferT(), data=np.frombuffer(data, np.uint8)))
        return len(self.model.buffers) - 1

    def tensor(self, name, shape, dtype="float32", **fields):
        tensor = filled(schema.TensorT(), name=name, shape=[abs(size) for size in shape], **fields)
        tensor.type = getattr(schema.TensorType, dtype.upper())
        tensor.shapeSignature = shape if -1 in shape else None
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def constant(self, array):
        name, buffer = f"constant_{len(self.graph.tensors)}", self.buffer(array.tobytes())
        return self.tensor(name, list(array.shape), array.dtype.name, buffer=buffer)

    def apply(self, code, inputs, output, options=None, custom=None):
        codes = self.model.operatorCodes
        if code not in [known.builtinCode for known in codes]:
            entry = filled(schema.OperatorCodeT(), builtinCode=code, customCode=custom, version=1)
            codes.append(filled(entry, deprecatedBuiltinCode=min(code, 127)))
        index = [known.builtinCode for known in codes].index(code)
        operator = filled(schema.OperatorT(), opcodeIndex=index, inputs=inputs, outputs=[output])
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            operator.builtinOptions = getattr(schema, f"{options}T")()
        self.graph.operators.append(operator)
        return output

    def finish(self, inputs, outputs, signed=True):
        def entries(tensors):
            return [
                filled(schema.TensorMapT(), name=self.graph.tensors[i].name, tensorIndex=i)
                for i in tensors
            ]

        filled(self.graph, inputs=inputs, outputs=outputs)
        if signed:
            signature = filled(schema.SignatureDefT(), signatureKey="serving_default")
            self.model.signatureDefs = [
                filled(signature, inputs=entries(inputs), outputs=entries(outputs))
            ]
        return packed(self.model)


def unary(code, shape, dtype="float32", constants=(), custom=None):
    graph = Graph()
    x, y = (graph.tensor(name, shape, dtype) for name in "xy")
    graph.apply(code, [x, *map(graph.constant, constants)], y, custom=custom)
    return graph.finish([x], [y])


def offsets(graph, source, amounts, signed=True):
    x = graph.tensor(source, [2])
    outputs = [
        graph.apply(
            OPS.ADD, [x, graph.constant(np.float32([by]))], graph.tensor(name, [2]), "AddOptions"
        )
        for name, by in amounts.items()
    ]
    return graph.finish([x], outputs, signed)


def metadata():
    graph = Graph()
    graph.model.description = "Adds one."
    entries = {key: value.encode() for key, value in common.AUTHORS_ENTRIES.items()}
    for key, value in (entries | {"blob": b"\x00\x01\xff"}).items():
        entry = filled(schema.MetadataT(), name=key, buffer=graph.buffer(value))
        graph.model.metadata.append(entry)
    return offsets(graph, "x", {"y": 1})


def quantized():
    graph = Graph()

    def tensor(name, scale, zero):
        parameters = filled(schema.QuantizationParametersT(), scale=[scale], zeroPoint=[zero])
        return graph.tensor(name, [1, 4], "int8", quantization=parameters)

    x, y = tensor("x", 0.5, -1), tensor("y", 1.0, 3)
    graph.apply(OPS.ADD, [x, x], y, "AddOptions")
    return graph.finish([x], [y])


def big():
    graph = Graph()
    row = [1, common.BIG_WIDTH]
    x = last = graph.tensor("x", row)
    bias = graph.constant(np.zeros(common.BIG_WIDTH, np.float32))
    for i, weight in enumerate(common.big_weights()):
        inputs = [last, graph.constant(weight.T), bias]
        output = graph.tensor(f"h{i}", row)
        last = graph.apply(OPS.FULLY_CONNECTED, inputs, output, "FullyConnectedOptions")
    graph.graph.tensors[last].name = "y"
    return graph.finish([x], [last])


def row_sum(keeps_outputs=True):
    graph = Graph()
    x, y = graph.tensor("x", [1, 3]), graph.tensor("y", [1, 1])
    inputs = [x, graph.constant(np.float32([[1, 2, 3]])), -1]
    graph.apply(OPS.FULLY_CONNECTED, inputs, y, "FullyConnectedOptions")
    graph.finish([x], [y])
    if not keeps_outputs:
        graph.model.signatureDefs[0].outputs = []
    return packed(graph.model)


def detect():
    graph = Graph()
    inputs = [graph.tensor("offsets", [1, 2, 4]), graph.tensor("scores", [1, 2, 2])]
    anchors = graph.constant(np.float32([[0.25, 0.25, 0.5, 0.5], [0.75, 0.75, 0.5, 0.5]]))
    outputs = [graph.tensor(name, []) for name in ("boxes", "classes", "confidences", "count")]
    graph.apply(OPS.CUSTOM, [*inputs, anchors], None, custom="TFLite_Detection_PostProcess")
    settings = {f"{axis}_scale": 1.0 for axis in "xyhw"} | {
        "max_detections": 2,
        "max_classes_per_detection": 1,
        "num_classes": 1,
        "nms_score_threshold": 0.0,
        "nms_iou_threshold": 0.5,
    }
    written = list(flexbuffers.Dumps(settings))
    filled(graph.graph.operators[-1], outputs=outputs, customOptions=written)
    return graph.finish(inputs, outputs, signed=False)


def convert(folder, name, keys):
    source = str(folder / f"{name}.savedmodel")
    return tf.lite.TFLiteConverter.from_saved_model(source, signature_keys=keys).convert()


def with_primary(converted, key):
    """Makes a signature's subgraph the first, which the converter leaves to chance."""
    model = schema.ModelT.InitFromPackedBuf(converted)
    model.signatureDefs.sort(key=lambda signature: signature.signatureKey != key.encode())
    model.subgraphs = [model.subgraphs[each.subgraphIndex] for each in model.signatureDefs]
    for index, signature in enumerate(model.signatureDefs):
        signature.subgraphIndex = index
    return packed(model)


def write(folder):
    models = {name: convert(folder, name, ["serving_default"]) for name in CONVERTED}
    for name, keys in SIGNATURES.items():
        models[name] = with_primary(convert(folder, name, keys), keys[0])
    for dtype in common.DTYPES:
        models[f"identity_{dtype}"] = unary(OPS.RESHAPE, [-1], dtype, [np.int32([-1])])
    odd = {name: i + 1 for i, name in enumerate(common.ODD_OUTPUTS)}
    models |= {
        "odd_names": offsets(Graph(), common.ODD_INPUT, odd),
        "unsigned": offsets(Graph(), "x", {"z": 2, "y": 1}, signed=False),
        "missing_op": unary(OPS.CUSTOM, [2], custom="NoSuchOp"),
        "fixed_batch": row_sum(),
        "empty_signature": row_sum(keeps_outputs=False),
        "detect": detect(),
        "metadata": metadata(),
        "quantized": quantized(),
        "big": big(),
    }
    for name, model in models.items():
        (folder / f"{name}.tflite").write_bytes(model)
