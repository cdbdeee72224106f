"""What the formats of one model must agree on."""

import numpy as np

DTYPES = (
    "float32 float64 float16 bfloat16 int8 int16 int32 int64 uint8 uint16 uint32 uint64 "
    "bool complex64 complex128 string"
).split()
ODD_INPUT = "in/put:0"
ODD_OUTPUTS = ["../up", "/root", "a/b:1", 'größe "1"']
AUTHORS_ENTRIES = {"author": "tenure tests", "labels": "cat,dog"}
BIG_WIDTH = 512
RAMP = np.arange(1024, dtype=np.float32)[None]
# Its own square, exactly, so a loop can multiply it for as long as it likes.
STEADY = np.full((256, 256), 1 / 256, np.float32)


def big_weights():
    """Rotations by 1 to 64 places, which differ so that no engine can share them."""
    return [np.roll(np.eye(BIG_WIDTH, dtype=np.float32), by, axis=1) for by in range(1, 65)]
