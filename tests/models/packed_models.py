"""A .tflite with a zip after it, in each of the ways that tools write one."""

import io
import random
import warnings
import zipfile
from unittest import mock

LABELS = "cat\ndog\n"
FILES = {
    "labels.txt": LABELS,
    "../größe \x1b.bin": bytes(range(256)),
    "empty": "",
}


def zipped(start, files, method=zipfile.ZIP_STORED, comment=b""):
    file = io.BytesIO(start)
    with zipfile.ZipFile(file, "a", method) as archive, warnings.catch_warnings(action="ignore"):
        archive.comment = comment
        for name, contents in files.items():
            archive.writestr(name, contents)
    return file.getvalue()


def samples():
    """Between them they take each kind of deflated block, and copies of any length and distance."""
    chance = random.Random(1)
    words = [chance.randbytes(size % 300).hex()[: size % 300] for size in range(1, 600)]
    return {
        "words": " ".join(chance.choices(words, k=2000)),
        "noise": chance.randbytes(70_000),
        "zeros": bytes(100_000),
        "short": "abcabcabc\xff",
    }


def write(folder):
    model = (folder / "batch.tflite").read_bytes()
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 1):
        wide = zipped(model, FILES)
    models = {
        "stored": zipped(model, FILES),
        "deflated": zipped(model, FILES, zipfile.ZIP_DEFLATED),
        "samples": zipped(model, samples(), zipfile.ZIP_DEFLATED),
        "joined": model + zipped(b"", FILES, comment=b"-" * 4080),
        "zip64": wide,
        "twice": zipped(zipped(model, {"labels.txt": "old", "folder/": ""}), FILES),
        "bzip2": zipped(model, FILES, zipfile.ZIP_BZIP2),
        "crowded": zipped(model, {str(number): "" for number in range(1025)}),
    }
    (folder / "packed").mkdir()
    for name, contents in models.items():
        (folder / "packed" / f"{name}.tflite").write_bytes(contents)
