"""Writes a worker's answers into the working directory, for tests/fuzz/wire.c to start from."""

import struct
from pathlib import Path

PAGES, LOG, DONE = 7, 8, 9


def encode(*parts):
    def one(part):
        if isinstance(part, int):
            return struct.pack("Q", part)
        data = part.encode() + b"\0" if isinstance(part, str) else part
        return one(len(data)) + data

    return b"".join(map(one, parts))


def message(kind, *parts):
    return encode(kind, encode(*parts))


tensor = ("x", "x:0", 0, 5, 0, 3, 0, "batch", 4, "", bytes(4), bytes(8), 0, 0)
sequence = ("y", "y:0", 1, 0, 1, 0, b"", b"", 0, 1, *tensor)
signatures = (1, "serving_default", 1, 1, *tensor, 0, 1, *sequence)
traits = ("onnx", "1.0", "", 0, 0, 1, 0, 0, 1, 1, "not yet", "")
description = (*traits, *signatures, 1, "key", b"value", 1, 1, "gpu", 1, "", 100, 7)
staged, paged = (0, 1, 1, 4, 1, 64), (0, 1, 1, 4, 2)
pairs = (2, 2, 0, 16, 1, 1, 1, b"key", 0, 1, 1, 1, 0, bytes(4))
seeds = {
    "load": message(LOG, 2, "a warning") + message(DONE, 0, *description),
    "run": message(PAGES, 79) + message(DONE, 0, 1, 1, *staged, 1, 1, 1, 3, *paged, *pairs, 3, 0),
    "failure": message(DONE, 7, "refused"),
}
for name, seed in seeds.items():
    Path(name).write_bytes(seed)
