"""The demo and the manual, as someone with an empty home folder meets them: real downloads."""

import os
import re
import subprocess

import pytest
from command import BUILD, DEV, MADE, ROOT, check_page, new_user

pytestmark = pytest.mark.plain


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    folders = [each for each in os.environ["PATH"].split(":") if not each.startswith(str(DEV))]
    return new_user(tmp_path_factory.mktemp("home"), PATH=":".join([str(BUILD), *folders]))


def test_the_demo_finds_the_face_and_gives_the_memory_back(env, tmp_path):
    (tmp_path / "tenure").symlink_to(BUILD / "tenure")
    text = subprocess.check_output([ROOT / "scripts/demo", tmp_path], env=env, text=True)
    assert "Installed onnx" in text and "Installed tflite" in text

    found = re.search(r"A face, (\d+)% sure, from \((\d+), (\d+)\) to \((\d+), (\d+)\)", text)
    sure, *box = map(int, found.groups())
    # Where scikit-image's own cascade detector, which shares nothing with the model, puts it.
    assert sure > 70 and box == pytest.approx([177, 69, 267, 159], abs=25)

    bars = {step: float(size) for step, size in re.findall(r"  (\w[a-z ]*?) +([\d.]+) MiB", text)}
    added = bars["ran"] - bars["engine started"]
    assert added > 5 and bars["disposed"] - bars["engine started"] < 0.1 * added


def test_the_manuals_examples(env, tmp_path):
    for model in MADE.iterdir():
        (tmp_path / model.name).symlink_to(model)
    check_page("command.md", tmp_path, env)
    check_page("../README.md", tmp_path, env)
