"""Small ONNX models, in each form that ONNX Runtime's own tools make."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

# Inputs and weights by their shapes, and the graph in ONNX's own text.
MODELS = {
    "dense": (
        "(float[batch, 64] x) => (float[batch, 10] y)",
        {"w1": (64, 32), "b1": (32,), "w2": (32, 10), "b2": (10,)},
        """product = MatMul(x, w1)
           sum = Add(product, b1)
           hidden = Relu(sum)
           y = Gemm(hidden, w2, b2)""",
    ),
    "convolutional": (
        "(float[batch, 4, 8, 8] x) => (float[batch, 10] y)",
        {"w1": (8, 4, 3, 3), "b1": (8,), "w2": (8, 1, 3, 3), "w3": (8, 4, 2, 2), "w4": (64, 10)},
        """features = Conv(x, w1, b1)
           active = Relu(features)
           depthwise = Conv<group = 8>(active, w2)
           pooled = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(depthwise)
           widened = ConvTranspose<strides = [2, 2]>(pooled, w3)
           flat = Flatten(widened)
           y = MatMul(flat, w4)""",
    ),
    "recurrent": (
        "(float[steps, batch, 32] x) => (float[steps, 1, batch, 10] y)",
        {"w": (1, 128, 32), "r": (1, 128, 32), "w2": (32, 10)},
        """states = LSTM<hidden_size = 32>(x, w, r)
           y = MatMul(states, w2)""",
    ),
    "attention": (
        "(float[batch, tokens, 32] x) => (float[batch, tokens, 32] y)",
        {"wq": (32, 32), "wk": (32, 32), "wv": (32, 32), "gain": (32,)},
        """q = MatMul(x, wq)
           k = MatMul(x, wk)
           v = MatMul(x, wv)
           turned = Transpose<perm = [0, 2, 1]>(k)
           scores = MatMul(q, turned)
           shares = Softmax(scores)
           mixed = MatMul(shares, v)
           sum = Add(mixed, x)
           y = LayerNormalization(sum, gain)""",
    ),
}


def build(ends, weights, nodes):
    header = '<ir_version: 10, opset_import: ["" : 21]>'
    model = onnx.parser.parse_model(f"{header} sweep {ends} {{ {nodes} }}")
    random = np.random.default_rng(0)
    for name, shape in weights.items():
        weight = random.normal(0, 0.25, shape) * random.uniform(0.5, 2, shape[-1])
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight.astype("f"), name))
    for node in model.graph.node:
        node.name = f"{node.output[0]}_node"
    return model


class Samples(quantization.CalibrationDataReader):
    def __init__(self, source):
        dims = onnx.load(source).graph.input[0].type.tensor_type.shape.dim
        shape = [dim.dim_value or 3 for dim in dims]
        self.left = list(np.random.default_rng(1).uniform(-1, 1, (16, *shape)).astype("f"))

    def get_next(self):
        return {"x": self.left.pop()} if self.left else None


def plain(source, path):
    path.write_bytes(source.read_bytes())


def dynamic(weights, **options):
    return partial(quantization.quantize_dynamic, weight_type=weights, **options)


def static(layout, activations, weights, **options):
    return lambda source, path: quantization.quantize_static(
        source,
        path,
        Samples(source),
        layout,
        activation_type=activations,
        weight_type=weights,
        **options,
    )


def half(source, path, keep_io_types):
    from onnxruntime.transformers.float16 import convert_float_to_float16

    onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=keep_io_types), path)


def blocks(source, path, **options):
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, **options)
    quantizer.process()
    quantizer.model.save_model_to_file(str(path))


def bnb4(source, path):
    from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer

    quantizer = MatMulBnb4Quantizer(onnx.load(source), MatMulBnb4Quantizer.NF4, 32)
    quantizer.process()
    quantizer.model.save_model_to_file(str(path))


QDQ, OPERATORS = QuantFormat.QDQ, QuantFormat.QOperator
INT8, UINT8 = QuantType.QInt8, QuantType.QUInt8
# How each is made, and an operator or a weight's type that the file must then have.
FORMS = {
    "float": (plain, "FLOAT"),
    "float16": (partial(half, keep_io_types=False), "FLOAT16"),
    "float16_inside": (partial(half, keep_io_types=True), "FLOAT16"),
    "dynamic_int8": (dynamic(INT8), "MatMulInteger"),
    "dynamic_uint8": (dynamic(UINT8), "MatMulInteger"),
    "dynamic_per_channel": (dynamic(INT8, per_channel=True), "MatMulInteger"),
    "qdq_int8": (static(QDQ, INT8, INT8), "INT8"),
    "qdq_uint8": (static(QDQ, UINT8, UINT8), "UINT8"),
    "qdq_per_channel": (static(QDQ, INT8, INT8, per_channel=True), "INT8"),
    "qdq_int16": (static(QDQ, QuantType.QInt16, INT8), "INT16"),
    "qdq_uint16": (static(QDQ, QuantType.QUInt16, QuantType.QUInt16), "UINT16"),
    "qdq_int4": (static(QDQ, INT8, QuantType.QInt4), "INT4"),
    "operator_int8": (static(OPERATORS, INT8, INT8), "QLinearMatMul"),
    "operator_uint8": (static(OPERATORS, UINT8, UINT8), "QLinearMatMul"),
    "operator_per_channel": (static(OPERATORS, UINT8, INT8, per_channel=True), "QLinearMatMul"),
    "blocks_4": (partial(blocks, bits=4), "MatMulNBits"),
    "blocks_4_int8_compute": (partial(blocks, bits=4, accuracy_level=4), "MatMulNBits"),
    "blocks_4_qdq": (partial(blocks, is_symmetric=True, quant_format=QDQ), "INT4"),
    "blocks_8": (partial(blocks, bits=8), "MatMulNBits"),
    "bnb4": (bnb4, "MatMulBnb4"),
}


def convert(source, form, path):
    make, telltale = FORMS[form]
    make(source, path)
    graph = onnx.load(path).graph
    types = (onnx.TensorProto.DataType.Name(weight.data_type) for weight in graph.initializer)
    assert telltale in {*types, *(node.op_type for node in graph.node)}, f"it has no {telltale}"


def recipes():
    with tempfile.TemporaryDirectory() as folder:
        for name, parts in MODELS.items():
            source = Path(folder, f"{name}.onnx")
            onnx.save(build(*parts), source)
            for form in FORMS:
                yield f"{name}-{form}.onnx", partial(convert, source, form)
