"""Writes the models of README.md into $TENURE_DEV/made, unless they are up to date."""

import fcntl
import hashlib
import importlib
import os
import shutil
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
WRITERS = ["onnx_models", "saved_models", "tflite_models", "packed_models", "expected"]


def stamp():
    sources = [*sorted(HERE.glob("*.py")), HERE.parents[1] / "scripts/requirements.txt"]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def main():
    if "TENURE_DEV" not in os.environ:
        sys.exit("TENURE_DEV is not set: source scripts/env first.")
    home = Path(os.environ["TENURE_DEV"])
    made, fresh, stale = (home / name for name in ("made", "made.new", "made.old"))
    with open(home / "made.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (made / "stamp").exists() and (made / "stamp").read_text() == stamp():
            return
        for leftover in (fresh, stale):
            shutil.rmtree(leftover, ignore_errors=True)
        fresh.mkdir()
        for writer in WRITERS:
            importlib.import_module(writer).write(fresh)
        (fresh / "stamp").write_text(stamp())
        if made.exists():
            made.rename(stale)
        fresh.rename(made)
        shutil.rmtree(stale, ignore_errors=True)


if __name__ == "__main__":
    main()
