"""int8_cnn.py OUT.tflite: MobileNet V1's shape with seeded weights, by the standard int8 recipe."""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

SHAPE = (1, 224, 224, 3)
# The channels and the stride of each depthwise-separable block.
BLOCKS = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5]
BLOCKS += [(1024, 2), (1024, 1)]


def main(out: str) -> None:
    keras.utils.set_random_seed(0)
    layers = keras.layers
    usual = {"padding": "same", "activation": "relu6"}
    # These spreads keep the signal alive through 27 layers that were never trained.
    window = keras.initializers.RandomNormal(stddev=(2 / 9) ** 0.5)
    image = keras.Input(batch_shape=SHAPE, name="image")
    x = layers.Conv2D(32, 3, 2, kernel_initializer="he_normal", **usual)(image)
    for channels, stride in BLOCKS:
        x = layers.DepthwiseConv2D(3, stride, depthwise_initializer=window, **usual)(x)
        x = layers.Conv2D(channels, 1, kernel_initializer="he_normal", **usual)(x)
    scores = layers.Dense(1000)(layers.GlobalAveragePooling2D()(x))

    samples = np.random.default_rng(0).random((4, *SHAPE), np.float32)
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(image, scores))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([sample] for sample in samples)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    Path(out).write_bytes(converter.convert())


if __name__ == "__main__":
    main(sys.argv[1])
