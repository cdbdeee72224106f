"""Small Keras models, through today's converter in each of its forms."""

import tempfile
from functools import partial

import keras
import numpy as np
import tensorflow as tf
from keras import layers

IMAGE, SERIES = (8, 8, 16), (4, 32)


def attention(x):
    x = x + layers.MultiHeadAttention(2, 16)(x, x)
    return layers.Dense(8)(layers.Dense(48, activation="gelu")(x))


def chain(*steps):
    return lambda x: keras.Sequential([step() for step in steps])(x)


def conv(kind=layers.Conv2D, filters=16, **options):
    return lambda: kind(filters, 3, **{"padding": "same", "activation": "relu", **options})


def dense(units, activation=None):
    return lambda: layers.Dense(units, activation)


# Each has a weight of 1,024 elements or more, below which dynamic range leaves weights as they are.
# The converter takes a recurrent layer with a free batch only unrolled, so the loop's is fixed.
MODELS = {
    "dense": ((None, 32), chain(dense(64, "relu"), dense(32, "tanh"), dense(10))),
    "flatten": (
        (None, *IMAGE),
        chain(conv(), layers.MaxPool2D, layers.Flatten, dense(10, "softmax")),
    ),
    "dilated": ((None, *IMAGE), chain(conv(dilation_rate=2), conv(activation=None))),
    "depthwise": (
        (None, *IMAGE),
        chain(
            lambda: layers.DepthwiseConv2D(3, depth_multiplier=8, activation="relu6"),
            lambda: layers.Conv2D(16, 1),
            lambda: layers.AveragePooling2D(2),
        ),
    ),
    "transposed": ((None, *IMAGE), chain(conv(layers.Conv2DTranspose, strides=2), conv(filters=4))),
    "lstm": ((None, *SERIES), chain(lambda: layers.LSTM(16, unroll=True), dense(8))),
    "gru": ((None, *SERIES), chain(lambda: layers.GRU(16, unroll=True), dense(8))),
    "lstm_loop": ((2, *SERIES), chain(lambda: layers.LSTM(16), dense(8))),
    "attention": ((None, *SERIES), attention),
    "layer_norm": ((None, *SERIES), chain(dense(32), layers.LayerNormalization)),
}
INT8 = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
INT16 = [tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8]
# The operators to keep to, the type of inputs and outputs, and a type that the file must then have.
FORMS = {
    "float": (None, tf.float32, np.float32),
    "float16": (None, tf.float32, np.float16),
    "dynamic_range": (None, tf.float32, np.int8),
    "int8": (INT8, tf.float32, np.int8),
    "int8_io": (INT8, tf.int8, np.int8),
    "16x8": (INT16, tf.int16, np.int16),
}


def export(shape, body, folder):
    keras.utils.set_random_seed(0)
    x = keras.Input(batch_shape=shape, name="x")
    model = keras.Model(x, body(x))
    # No bias stays zero, and each channel has a scale of its own, as after training.
    random = np.random.default_rng(0)
    for weight in model.weights:
        gains = random.uniform(0.5, 2, weight.shape[-1])
        weight.assign(weight.numpy() * gains + random.normal(0, 0.02, weight.shape))
    model.export(folder, verbose=False, input_signature=[tf.TensorSpec(shape, name="x")])


def convert(saved, shape, form, path):
    operators, ends, telltale = FORMS[form]
    converter = tf.lite.TFLiteConverter.from_saved_model(saved)
    converter.inference_input_type = converter.inference_output_type = ends
    if form != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if form == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if operators:
        samples = np.random.default_rng(1).uniform(-1, 1, (32, shape[0] or 1, *shape[1:]))
        converter.representative_dataset = lambda: ([x] for x in samples.astype(np.float32))
        converter.target_spec.supported_ops = operators
    content = converter.convert()
    graph = tf.lite.Interpreter(model_content=content)
    types = {
        detail["dtype"]
        for index in range(graph.num_subgraphs())
        for detail in graph.get_tensor_details(index)
    }
    assert telltale in types, f"the converter left no {telltale.__name__} in it"
    path.write_bytes(content)


def recipes():
    for name, (shape, body) in MODELS.items():
        with tempfile.TemporaryDirectory() as saved:
            export(shape, body, saved)
            for form in FORMS:
                yield f"{name}-{form}.tflite", partial(convert, saved, shape, form)
