import os

import numpy as np
import onnx
import pytest
from command import BUILD, DEV, MADE, as_json, failure, outputs, tenure

HOSTILE = ["../up", "/root", "..", "a/b", "a:b", "A_b", 'q"\\\n\x1b[2J', "é" * 300, "x@0", "-rf"]


@pytest.fixture
def hostile(tmp_path):
    """A model whose nth output is x * (n + 1)."""

    def spec(name):
        return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1])

    nodes = [onnx.helper.make_node("Sum", ["k=v"] * (n + 1), [y]) for n, y in enumerate(HOSTILE)]
    graph = onnx.helper.make_graph(nodes, "g", [spec("k=v")], [spec(y) for y in HOSTILE])
    opsets = [onnx.helper.make_opsetid("", 13)]
    path = tmp_path / os.fsdecode(b'"odd"\xff\n.onnx')
    path.write_bytes(
        onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
    )
    return path


def test_names_stay_text_in_json_and_on_a_terminal(hostile):
    assert [output["name"] for output in outputs(hostile, "k=v=1")] == HOSTILE
    (signature,) = as_json("inspect", hostile)["signatures"]
    assert [output["name"] for output in signature["outputs"]] == HOSTILE
    assert as_json("memory", hostile)["model"].endswith('"odd"\ufffd\n.onnx')
    assert as_json("bench", hostile, "--runs", "1")["model"].endswith('"odd"\ufffd\n.onnx')
    for text in tenure("inspect", hostile).stdout, tenure("run", hostile, "--random").stdout:
        assert "\x1b" not in text and "\\x1b[2J" in text


def test_save_writes_one_file_for_each_output_and_only_in_its_folder(hostile, tmp_path):
    folder = tmp_path / "new" / "out"
    saved = [output["files"] for output in outputs(hostile, "k=v=1", "--save", folder)]
    assert [np.load(path).item() for (path,) in saved] == list(range(1, len(HOSTILE) + 1))
    assert {str(path) for path in tmp_path.rglob("*.npy")} == {path for (path,) in saved}
    assert {os.path.dirname(path) for (path,) in saved} == {str(folder)}
    assert len({path.lower() for (path,) in saved}) == len(HOSTILE)


def test_save_does_not_write_through_a_link(tmp_path):
    outside = tmp_path / "outside"
    outside.write_text("mine")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/y.npy").symlink_to(outside)
    outputs("scalar.tflite", "x=1", "--save", tmp_path / "out")
    assert outside.read_text() == "mine" and np.load(tmp_path / "out/y.npy") == 2
    assert "Cannot make" in failure("run", MADE / "scalar.tflite", "x=1", "--save", outside)


@pytest.mark.parametrize(
    "dtype",
    "float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool complex64 "
    "complex128".split(),
)
def test_every_bit_survives_json_and_save(tmp_path, dtype):
    x = np.frombuffer(np.random.default_rng(1).bytes(4096), dtype)
    x = x.view("u1") > 127 if dtype == "bool" else x[np.isfinite(x)]
    np.save(tmp_path / "x.npy", x)
    (y,) = outputs(f"identity_{dtype}.tflite", f"x={tmp_path}/x.npy", "--save", tmp_path)
    data = [complex(*pair) for pair in y["data"]] if "complex" in dtype else y["data"]
    assert y["dtype"] == dtype and np.array(data, dtype).tobytes() == x.tobytes()
    saved = np.load(tmp_path / "y.npy")
    assert saved.dtype == dtype and saved.tobytes() == x.tobytes()


def test_types_that_numpy_or_json_lack(tmp_path):
    def saved(model, text):
        (y,) = outputs(model, f"x={text}", "--save", tmp_path)
        return y["data"], np.load(y["files"][0]).tolist()

    assert saved("identity_bfloat16.onnx", "1.5,-2") == ([1.5, -2], [1.5, -2])
    assert saved("identity_string.tflite", '["", "é😀"]') == (["", "é😀"], ["", "é😀"])
    assert saved("identity_string.tflite", r'["a\xff", ""]') == (["a\ufffd", ""], [b"a\xff", b""])
    assert saved("positives.onnx", "-1") == ([], [])
    assert np.signbit(saved("identity_float32.tflite", "-0")[0][0])


def test_a_sequence_of_maps(tmp_path):
    arguments = ("x=5.1,3.5,1.4,0.2, 6.3,3.3,6,2.5", "--save", tmp_path)
    label, probability = outputs("classifier.onnx", *arguments)
    assert label["data"] == [0, 2]
    assert (probability["dtype"], probability["shape"]) == ("sequence", [2])
    second = probability["data"][1]
    assert second["dtype"] == "map" and second["data"]["keys"]["data"] == [0, 1, 2]
    assert second["data"]["values"]["data"][2] > 0.9
    assert np.load(tmp_path / "output_probability@1@values.npy")[2] > 0.9


def test_people_see_the_ends_of_a_long_output():
    text = tenure("run", MADE / "identity_int32.tflite", f"x={list(range(100))}").stdout
    assert text == "y  int32 [100]\n  [0, 1, 2, 3, ..., 96, 97, 98, 99]\n"


@pytest.mark.parametrize("model", ["face_detection_short_range.tflite", "ocr_rec.onnx"])
def test_a_real_model_agrees_with_its_engines_python_package(model):
    folder = MADE / "expected" / model.split(".")[0]
    rows = [line.split("\t") for line in (folder / "index.tsv").read_text().splitlines()]
    files = {name: folder / f"{stem}.npy" for stem, name, *_ in rows}
    inputs = [f"{name}={files[name]}" for stem, name, *_ in rows if stem.startswith("input")]
    got = outputs(DEV / "models" / model, *inputs)
    assert len(got) == len(rows) - len(inputs)
    for output in got:
        expected = np.load(files[output["name"]])
        values = np.reshape(output["data"], output["shape"])
        np.testing.assert_allclose(values, expected, atol=1e-3 * abs(expected).max())


@pytest.mark.parametrize(
    "model, engine",
    [("onnx", "onnx"), ("tflite", "tflite"), ("tflite", "litert"), ("savedmodel", "tensorflow")],
)
def test_every_engine_runs(model, engine):
    assert outputs(f"batch.{model}", "x=1,2,3", "--engine", engine)[0]["data"] == [3, 5, 7]


@pytest.mark.parametrize(
    "model, numbers, dtype, saved_as",
    [("float8", [1.5, -2, 0.25], "float8_e5m2", "float32"), ("int4", [1, 7, 0], "uint4", "uint8")],
)
def test_narrow_types_come_out_as_numbers(tmp_path, model, numbers, dtype, saved_as):
    path = BUILD / "tests/onnx_models" / f"{model}.onnx"
    _, y = outputs(path, f"x={numbers}", "--save", tmp_path)
    assert (y["dtype"], y["data"]) == (dtype, numbers)
    saved = np.load(y["files"][0])
    assert (saved.dtype, saved.tolist()) == (saved_as, numbers)
