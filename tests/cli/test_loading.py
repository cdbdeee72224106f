import gzip
import io
import shutil
import zipfile

import pytest
from command import MADE, failure, tenure


def zipped(member):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(member, "")
    return file.getvalue()


ONNX = (MADE / "batch.onnx").read_bytes()
STRANGERS = {
    "empty": b"",
    "truncated": ONNX[:80],
    "cut short": (MADE / "batch.tflite").read_bytes()[:400],
    "web page": b"\n<!DOCTYPE html><html></html>",
    "gzip": gzip.compress(ONNX),
    "zip archive": zipped("model.onnx"),
    "Keras": zipped("model.weights.h5"),
    "PyTorch": zipped("archive/data.pkl"),
}


@pytest.mark.parametrize("words", STRANGERS)
def test_a_file_that_is_not_a_model_is_told_what_it_is(tmp_path, words):
    (tmp_path / "model").write_bytes(STRANGERS[words])
    assert words in failure("inspect", "model", cwd=tmp_path)


@pytest.mark.parametrize("command", ["inspect", "run", "memory", "bench"])
def test_every_command_reports_a_failed_load(tmp_path, command):
    path = tmp_path / "a modèl.onnx"
    assert str(path) in failure(command, path, "--json")
    path.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")
    assert "LFS" in failure(command, path)


@pytest.mark.parametrize(
    "start, words", [(b"GGUF", "GGUF"), (ONNX, "over 2 GiB")], ids=["gguf", "onnx"]
)
def test_a_huge_wrong_file_is_refused_without_being_read(tmp_path, start, words):
    with open(tmp_path / "huge", "wb") as file:
        file.write(start)
        file.truncate(2**40)
    assert words in failure("inspect", tmp_path / "huge")
    assert words in failure("inspect", tmp_path / "huge", "--isolate")
    assert "not a .npy" in failure("run", MADE / "batch.tflite", f"x={tmp_path}/huge")


def test_a_path_past_the_limit_still_gets_its_cause():
    assert "too long" in failure("inspect", "a" * 5000)


def test_external_data_is_found_beside_the_model_and_nowhere_else(tmp_path):
    folder = shutil.copytree(MADE / "external", tmp_path / "mes modèles")
    arguments = ("run", "mes modèles/model.onnx", "x=" + "0," * 256)
    assert "254, 255]" in tenure(*arguments, cwd=tmp_path).stdout
    (folder / "weights.bin").rename(tmp_path / "weights.bin")
    assert "weights.bin" in failure(*arguments, cwd=tmp_path)
    assert "outside its folder" in failure("inspect", MADE / "external/escape.onnx")


@pytest.mark.parametrize(
    "model, engine",
    [("onnx", "onnx"), ("tflite", "tflite"), ("tflite", "litert"), ("savedmodel", "tensorflow")],
)
def test_a_missing_operator_is_named(model, engine):
    path = MADE / f"missing_op.{model}"
    assert "NoSuchOp" in failure("run", path, "x=1,2", "--engine", engine)
