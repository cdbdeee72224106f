"""Shares the library with Python's own TensorFlow: beside_python.py LIBTENURE python|tenure.

The second argument says which of them loads it first.
"""

import ctypes
import os
import sys

TN_OK = 0
tenure = ctypes.CDLL(sys.argv[1])
python_first = sys.argv[2] == "python"
path = os.environ["TENURE_DEV"] + "/made/weights.savedmodel"


class LoadOptions(ctypes.Structure):
    _fields_ = [("size", ctypes.c_size_t), ("path", ctypes.c_char_p), ("rest", ctypes.c_char * 256)]


def load():
    options, model = LoadOptions(ctypes.sizeof(LoadOptions), path.encode()), ctypes.c_uint64()
    return tenure.tn_model_load(ctypes.byref(options), ctypes.byref(model), None)


def use_tensorflow():
    import tensorflow as tf

    outputs = tf.saved_model.load(path).signatures["serving_default"](x=tf.ones([4]))
    assert outputs["y"].numpy().tolist() == [1, 2, 3, 4]


def status_in_a_child():
    child = os.fork()
    if child == 0:
        os._exit(load())
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


if python_first:
    use_tensorflow()
assert load() == TN_OK
use_tensorflow()
assert load() == TN_OK
assert status_in_a_child() == TN_OK
