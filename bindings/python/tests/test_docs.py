import re
import sys

import pytest
from support import ROOT, command, path_of


@pytest.mark.parametrize("page", ["python.md", "dask.md", "onnxruntime-python.md"])
def test_the_examples_print_what_their_comments_say(page, tmp_path):
    files = {"model.onnx": "onnx", "model.tflite": "tflite", "saved_model": "tensorflow"}
    for name, engine in files.items():
        (tmp_path / name).symlink_to(path_of("batch", engine))
    text = (ROOT / "docs" / page).read_text()
    code = "".join(re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    promised = re.findall(r"^ *print\(.*\)  # (.*)$", code, re.MULTILINE)
    assert promised
    assert command(sys.executable, "-c", code, cwd=tmp_path).stdout.splitlines() == promised
