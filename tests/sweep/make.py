"""Converts the sweep's models into $TENURE_DEV/sweep, unless they are up to date."""

import hashlib
import importlib
import os
import shutil
from pathlib import Path

HERE = Path(__file__).resolve().parent
FOLDER = Path(os.environ["TENURE_DEV"]) / "sweep"
WRITERS = ["onnx_forms", "tflite_forms"]

# The combinations that cannot be compared. Any other that fails to convert fails the sweep.
IMPOSSIBLE = {
    "lstm_loop-int8.tflite": "the converter crashes as it calibrates a loop",
    "lstm_loop-int8_io.tflite": "the converter crashes as it calibrates a loop",
    "lstm_loop-16x8.tflite": "the converter crashes as it calibrates a loop",
    "layer_norm-16x8.tflite": "the converter has no 16x8 form of SQUARE",
}


def main():
    sources = [HERE / f"{name}.py" for name in ("make", *WRITERS)]
    sources += [HERE / "requirements.txt", HERE.parents[1] / "scripts/requirements.txt"]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
    finished = FOLDER / f"{digest}.stamp"
    if finished.exists():
        return
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    for writer in WRITERS:
        for name, write in importlib.import_module(writer).recipes():
            if name not in IMPOSSIBLE:
                print(f"Converting {name}", flush=True)
                write(FOLDER / name)
    finished.touch()


if __name__ == "__main__":
    main()
