import re
import sys

import pytest
from support import ROOT, command, link, path_of

PYTHON = pytest.param("python.md", marks=pytest.mark.needs("litert", "tensorflow"))
DASK = pytest.param("dask.md", marks=pytest.mark.needs("time"))


@pytest.mark.parametrize("page", [PYTHON, DASK, "onnxruntime-python.md"])
def test_the_examples_print_what_their_comments_say(page, tmp_path):
    files = {"model.onnx": "onnx", "model.tflite": "tflite", "saved_model": "tensorflow"}
    for name, engine in files.items():
        link(tmp_path / name, path_of("batch", engine))
    text = (ROOT / "docs" / page).read_text("utf-8")
    code = "".join(re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    promised = re.findall(r"^ *print\(.*\)  # (.*)$", code, re.MULTILINE)
    assert promised
    assert command(sys.executable, "-c", code, cwd=tmp_path).stdout.splitlines() == promised
