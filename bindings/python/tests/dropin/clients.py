"""Libraries built on onnxruntime, used as their own manuals say, for the tests and the benchmark.

Each function imports its library, makes its inputs, and gives a function that loads its models.
That one gives a function that does some work, and returns the answers as arrays.
"""

import os
import sys
from pathlib import Path

import numpy as np

CLIENTS = Path(os.environ["TENURE_DEV"]).absolute() / "python-clients"
SENTENCES = [
    "The ferry leaves at seven, whatever the weather.",
    "Memory that nobody uses should go back to the system.",
    "She planted three rows of beans beside the old stone wall, and then it rained for a week.",
    "Where is the nearest post office?",
]


def find_libraries():
    folders = ["windows"] if sys.platform == "win32" else ["tests", "bench"]
    sys.path[1:1] = [str(CLIENTS / folder) for folder in folders]


def fastembed(**how):
    from fastembed import TextEmbedding

    texts = [" ".join(SENTENCES[: 1 + i % 4]) for i in range(16)]
    where = {"specific_model_path": str(CLIENTS / "minilm"), "cache_dir": str(CLIENTS)}

    def load():
        model = TextEmbedding("sentence-transformers/all-MiniLM-L6-v2", **where)
        return lambda: list(model.embed(texts, **how))

    return load


def piper():
    from piper import PiperVoice, SynthesisConfig

    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    text = " ".join(SENTENCES[:2])

    def load():
        voice = PiperVoice.load(CLIENTS / "piper/voice.onnx")
        return lambda: [chunk.audio_float_array for chunk in voice.synthesize(text, steady)]

    return load


def rapidocr():
    from PIL import Image, ImageDraw
    from rapidocr import RapidOCR

    page = Image.new("RGB", (900, 640), "white")
    for number, sentence in enumerate(SENTENCES):
        ImageDraw.Draw(page).text((30, 60 + 130 * number), sentence[:54], "black", font_size=30)

    def load():
        reader = RapidOCR(params={"Global.log_level": "error"})

        def work():
            found = reader(page)
            return [np.array(found.txts), found.boxes, np.array(found.scores)]

        return work

    return load


def assert_same(ours, theirs):
    assert len(ours) == len(theirs) > 0
    for mine, wanted in zip(ours, theirs, strict=True):
        assert wanted.any()
        np.testing.assert_array_equal(mine, wanted, strict=True)
