import ctypes
import gzip
import io
import json
import os
import re
import shutil
import zipfile

import numpy as np
import pytest
import tenure
from support import (
    BATCH,
    DEV,
    ENGINES,
    MADE,
    REAL,
    WINDOWS,
    compiled,
    complaints,
    floats,
    made,
    path_of,
    script,
)


def test_a_model_describes_itself(engine):
    with made("batch", engine) as model:
        (x,), (y,) = model.inputs, model.outputs
        assert (x.name, x.dtype, x.shape, x.type) == ("x", np.float32, (None, 3), "float32")
        assert (y.name, y.kind, y.optional, y.quantization) == ("y", "tensor", False, None)
        assert x.dim_names == ("batch" if engine == "onnx" else None, None)
        assert (model.engine, model.threads, model.state) == (engine, 1, "ready")
        assert model.path == model.name == str(path_of("batch", engine))
        assert not model.stateful and not model.isolated
        assert model.engine_version == tenure.start_engine(engine).version
        assert json.loads(model.to_json())["engine"] == engine
        assert engine in repr(model)


def test_metadata(engine):
    with made("metadata", engine) as model:
        assert model.metadata.custom["author"] == "tenure tests"
        if engine in ("tflite", "litert"):
            assert model.metadata.custom["blob"] == b"\0\1\xff"
        if engine != "tensorflow":
            assert model.metadata.description == "Adds one."
        if engine == "onnx":
            assert (model.metadata.graph_name, model.metadata.version) == ("plus_one", "7")


@pytest.mark.parametrize("engine", ["onnx", "tflite", "litert"])
def test_quantized_tensors_keep_their_scale(engine):
    with made("quantized", engine) as model:
        assert model.run([[-5, 0, 1, 9]])["y"].tolist() == [[-1, 4, 5, 13]]
        if engine != "onnx":
            assert model.inputs[0].quantization == tenure.Quantization((0.5,), (-1,), 0)
            assert model.outputs[0].quantization == tenure.Quantization((1,), (3,), 0)


@pytest.mark.parametrize("engine", ["tflite", "litert", "tensorflow"])
def test_signatures(engine):
    with made("signatures", engine) as model:
        assert set(model.signatures) == {"serving_default", "double", "square"}
        assert model.run([3, 4])["y"].tolist() == [4, 5]
        assert model.run([3, 4], signature="square")["y"].tolist() == [9, 16]
    with made("no_default", engine) as model:
        for ask in (lambda: model.inputs, lambda: model.run(floats(3, 4))):
            with pytest.raises(tenure.InvalidArgumentError, match="double.*square"):
                ask()
        assert model.run(floats(3, 4), signature="double")["y"].tolist() == [6, 8]


def test_a_notebook_shows_a_table_with_names_as_text():
    with made("odd_names", name="<script>") as model:
        html = model._repr_html_()
    assert html.startswith("<table>") and html.count("<tr>") == 6
    assert "<td>in/put:0</td><td>float32</td><td>[2]</td>" in html
    assert "größe &quot;1&quot;" in html and "&lt;script&gt;" in html
    assert model._repr_html_() is None and "disposed" in repr(model)


@pytest.mark.parametrize("engine", ["onnx", "tflite", "litert"])
def test_bytes_may_be_odd_and_then_overwritten(engine):
    data = bytearray(b"." + path_of("batch", engine).read_bytes())
    with tenure.load(memoryview(data)[1:], engine=engine) as model:
        data[:] = b""
        model.suspend()
        assert model.path is None
        assert (model.run(BATCH)["y"] == 2 * BATCH + 1).all()


def test_from_a_file_object():
    with tenure.load(io.BytesIO(path_of("scalar").read_bytes())) as model:
        assert model.run(1)["y"] == 2


def test_paths_with_spaces_and_any_bytes(tmp_path, engine):
    path = tmp_path / ("my modèle 模型 🙂" + ("" if WINDOWS else os.fsdecode(b"\xff")))
    (shutil.copytree if engine == "tensorflow" else shutil.copy)(path_of("scalar", engine), path)
    with tenure.load(path, engine=engine) as model:
        assert model.path == str(path) and model.run(1)["y"] == 2


def test_a_long_path(tmp_path):
    folder = tmp_path.joinpath(*["папка " * 10 + "x"] * 6)
    # Python itself needs the prefix, unless the machine is set up for long paths.
    prefixed = f"\\\\?\\{folder}" if WINDOWS else folder
    shutil.copytree(MADE / "external", prefixed)
    for path in (folder / "model.onnx", os.path.join(prefixed, "model.onnx")):
        with tenure.load(path) as model:
            model.suspend()
            assert model.run(np.zeros(256, np.float32))["y"].tolist() == list(range(256))


def test_external_data(monkeypatch, tmp_path):
    monkeypatch.chdir(MADE)
    data = (MADE / "external/model.onnx").read_bytes()
    with tenure.load("external/model.onnx") as near, tenure.load(data, folder="external") as far:
        monkeypatch.chdir(tmp_path)
        for model in (near, far):
            model.suspend()
            assert model.run(np.zeros(256, np.float32))["y"].tolist() == list(range(256))
    with pytest.raises(tenure.Error, match="weights.bin"):
        tenure.load(data)
    with pytest.raises(tenure.Error, match="outside.bin"):
        tenure.load(MADE / "external/escape.onnx")


def zipped(member):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(member, "weights")
    return data.getvalue()


@pytest.mark.parametrize(
    "data, says",
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "LFS"),
        (b"<!DOCTYPE html><html></html>", "(?i)html|web page"),
        (gzip.compress(b"model"), "gzip"),
        (b"\x89HDF\r\n\x1a\n" + bytes(64), "Keras"),
        (zipped("model.onnx"), "zip"),
        (zipped("model.weights.h5"), "Keras"),
        (zipped("archive/data.pkl"), "PyTorch"),
    ],
    ids=["empty", "lfs", "html", "gzip", "hdf5", "zip", "keras", "pytorch"],
)
def test_what_is_not_a_model_is_named(tmp_path, data, says):
    (tmp_path / "model.onnx").write_bytes(data)
    for source in (tmp_path / "model.onnx", data):
        with pytest.raises(tenure.BadModelError, match=says):
            tenure.load(source)


def test_a_truncated_file_is_named(tmp_path, engine):
    path = file = tmp_path / "model"
    if engine == "tensorflow":
        file = shutil.copytree(path_of("twelve", engine), path) / "saved_model.pb"
    else:
        shutil.copy(path_of("twelve", engine), path)
    os.truncate(file, file.stat().st_size // 2)
    with pytest.raises(tenure.BadModelError, match="truncated|cut short"):
        tenure.load(path, engine=engine)


def test_a_missing_file_is_also_pythons_own_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="nothing.onnx") as caught:
        tenure.load(tmp_path / "nothing.onnx")
    assert isinstance(caught.value, tenure.Error) and caught.value.code == "TN_NOT_FOUND"


def test_a_missing_operator_is_named(engine):
    with pytest.raises(tenure.Error, match="NoSuchOp"), made("missing_op", engine) as model:
        model.run([1, 2])


@pytest.mark.parametrize(
    "options, says",
    [
        ({"threads": -1}, "threads"),
        ({"threads": "2"}, "threads"),
        ({"threads": True}, "threads"),
        ({"threads": 2**40}, "threads"),
        ({"order": "random"}, "order"),
        ({"engine": "torch"}, "torch"),
        ({"name": "a\0b"}, "NUL"),
        ({"memory_cap": float("nan")}, "memory_cap"),
        ({"idle_timeout": -1}, "idle_timeout"),
        ({"settings": {"onnx.nonsense": 1}}, "onnx.nonsense"),
        ({"settings": {1: 1}}, "key"),
        ({"settings": ["onnx.arena"]}, "dict"),
        ({"delegates": [7]}, "delegate"),
    ],
)
def test_wrong_options_are_named(options, says):
    with pytest.raises(tenure.InvalidArgumentError, match=says):
        made("add", **options)


def test_wrong_calls():
    with pytest.raises(TypeError, match="thread"):
        made("add", thread=1)
    for source in (7, None, io.StringIO("text")):
        with pytest.raises(tenure.InvalidArgumentError):
            tenure.load(source)
    with pytest.raises(TypeError, match="tenure.load"):
        tenure.Model()


def test_settings_reach_the_engine(tmp_path):
    settings = {"onnx.dimension.batch": 4, "onnx.arena": False, "onnx.profile": tmp_path / "p"}
    settings |= {"onnx.optimization": ["basic"], "onnx.execution": None}
    with made("batch", settings=settings) as model:
        assert model.inputs[0].shape == (4, 3)
        model.run(BATCH)
        with pytest.raises(tenure.CancelledError):
            model.run(BATCH, settings={"onnx.terminate": True})
        with open(model.end_profiling()) as profile:
            assert any(event["name"] == "model_run" for event in json.load(profile))


def test_delegates():
    delegates = ["gpu", tenure.Delegate("xnnpack", required=True)]
    path = REAL / "face_detection_short_range.tflite"
    with tenure.load(path, engine="tflite", delegates=delegates) as model:
        assert model.delegates == ("xnnpack",)
    with tenure.load(path, engine="tflite", delegates="cpu") as model:
        assert model.delegates == ()
    with pytest.raises(tenure.Error, match="(?i)cuda"):
        made("add", delegates=[tenure.Delegate("cuda", {"device_id": 0}, required=True)])


def test_a_delegate_that_cannot_be_used_is_left_out_and_deleted_once(tmp_path):
    headers = DEV / "maven/tensorflow-lite/headers"
    plugin = compiled("engines/tflite/plugin/plugin.c", tmp_path, f"-I{headers}")
    # A letter each: the delegate Created and Deleted; its kernel made, run and freed.
    journal = (ctypes.c_char * 256).in_dll(ctypes.CDLL(str(plugin)), "journal")
    for mode, events in {"": "CkrfD", "absent": "", "refuse": "CD", "bad_kernel": "CkfD"}.items():
        journal.raw = bytes(256)
        delegate = tenure.Delegate(plugin, {"mode": mode})
        with made("metadata", "tflite", delegates=delegate) as model:
            assert model.delegates == (() if mode else (str(plugin),))
            assert model.run([1, 2])["y"].tolist() == ([2, 3] if mode else [1002, 1003])
        assert journal.value.decode() == events
    journal.raw = bytes(256)
    with pytest.raises(tenure.UnsupportedError):
        made("missing_op", "tflite", delegates=tenure.Delegate(plugin))
    assert journal.value == b"CD"


@pytest.mark.needs("time")
def test_an_engine_that_is_too_old_or_a_second_one_names_both(tmp_path):
    old = compiled("engines/onnx/libraries/too_old.c", tmp_path)
    code = f"""
        for library in ({str(old)!r}, None, {str(old)!r}):
            try:
                made("add", engine_library=library).dispose()
                print("loaded")
            except tenure.NoEngineError as error:
                print(*str(error).splitlines())
    """
    too_old, usual, second = script(code).stdout.splitlines()
    assert "1.17.3" in too_old and "1.18" in too_old and usual == "loaded"
    assert str(old) in second and tenure.start_engine("onnx").version in second


def test_engines():
    assert set(tenure.engine_names()) == {"onnx", "tflite", "litert", "tensorflow"}
    assert "onnxruntime." in os.path.basename(tenure.start_engine("onnx").library)
    assert os.path.isabs(tenure.engine_cache())


def test_a_missing_engine_names_the_fix_and_a_folder_cures_it(tmp_path):
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
    folder = os.path.dirname(environment.pop("TENURE_TFLITE"))
    code = f"""
        sys.modules.update(dict.fromkeys(tenure._engines.PACKAGES))
        try:
            made("add", "tflite")
        except tenure.NoEngineError as error:
            print(error)
        tenure.add_engine_folder({folder!r})
        made("add", "tflite").dispose()
    """
    assert re.search(r"tenure(\.exe)? engines install", script(code, env=environment).stdout)


@pytest.mark.needs("time")
def test_tflite_is_found_with_no_other_engines_package(tmp_path):
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path), "TENURE_TFLITE": ""}
    code = """
        sys.modules.update(dict.fromkeys(["onnxruntime", "ai_edge_litert", "tensorflow"]))
        print(tenure.start_engine("tflite").library, "litert_lm" in sys.modules)
    """
    library = "litert_lm\\litert-lm.dll" if WINDOWS else "litert_lm/liblitert-lm.so"
    assert script(code, env=environment).stdout.endswith(f"{library} False\n")


@pytest.mark.needs("time")
def test_the_default_thread_count_follows_the_cores_allowed():
    done = script("""
        this_process().cpu_affinity(this_process().cpu_affinity()[:1])
        for engine in ENGINES:
            with made("scalar", engine, threads=None) as model:
                print(model.threads, model.run(1)["y"])
    """)
    assert (done.stdout, complaints(done)) == ("1 2.0\n" * len(ENGINES), [])


def test_models_that_another_language_loaded_are_listed():
    class Options(ctypes.Structure):
        _fields_ = [
            ("size", ctypes.c_size_t),
            ("path", ctypes.c_char_p),
            ("rest", ctypes.c_char * 256),
        ]

    library, handle = ctypes.CDLL("libtenure.dll" if WINDOWS else "libtenure.so"), ctypes.c_uint64()
    options = Options(ctypes.sizeof(Options), bytes(path_of("scalar")))
    assert library.tn_model_load(ctypes.byref(options), ctypes.byref(handle), None) == 0
    assert tenure.models()[0].run(1)["y"] == 2
    (model,) = tenure.models()  # dropping the first wrapper neither freed it nor warned
    model.dispose()
