"""What differs on Windows: arguments, paths, the streams, and measuring with no fork."""

import os
import re
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from command import BUILD, MADE, MIB, ROOT
from wine import EXE, RUN, as_json, compile_program, deep_in, failure, on_drive, tenure


@pytest.mark.parametrize("name, slash", [("batch.onnx", "\\"), ("batch.tflite", "/")])
def test_paths_may_be_long_and_in_any_script(tmp_path, name, slash):
    def spelled(path):
        return on_drive(path).replace("\\", slash)

    folder = deep_in(tmp_path)
    folder.mkdir(parents=True)
    shutil.copy(MADE / name, folder)
    # Text mode would end the file at the first of these bytes, and change the others.
    x = np.frombuffer(b"\x1a\r\n\x3f" * 3, "f4").reshape(1, 3)
    np.save(folder / "вход.npy", x)
    given = f"x={spelled(folder / 'вход.npy')}", "--save", spelled(folder / "новая/out")
    (y,) = as_json("run", spelled(folder / name), *given)["outputs"]
    assert y["files"] == [spelled(folder / "новая/out") + "\\y.npy"]
    assert np.load(folder / "новая/out/y.npy") == pytest.approx(2 * x + 1)


def test_text_in_arguments_stays_as_it_is():
    texts = ["é😀", "*", "a b\\", "%PATH%"]
    (y,) = as_json("run", MADE / "identity_string.onnx", f"x={texts}")["outputs"]
    assert y["data"] == texts


def test_no_output_is_saved_to_a_device_or_over_another(tmp_path):
    names = {"aux": "_aux", "NUL.1": "_NUL.1", "com1": "_com1", "common": "common"}
    names |= {"C:\\a": "C__a", "é": "é", "É": "É~2"}
    x, *outputs = (onnx.helper.make_tensor_value_info(name, 1, []) for name in ["x", *names])
    nodes = [onnx.helper.make_node("Neg", ["x"], [name]) for name in names]
    graph = onnx.helper.make_graph(nodes, "names", [x], outputs)
    opsets = [onnx.helper.make_opsetid("", 17)]
    onnx.save(
        onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8), tmp_path / "m.onnx"
    )
    tenure("run", "m.onnx", "x=1", "--save", "out", cwd=tmp_path)
    assert set(os.listdir(tmp_path / "out")) == {f"{stem}.npy" for stem in names.values()}


def test_a_packed_file_is_printed_byte_for_byte():
    line = [RUN, EXE, "inspect", MADE / "packed/deflated.tflite", "--packed", "../größe \x1b.bin"]
    assert subprocess.check_output(line) == bytes(range(256))


def test_errors_name_the_file_and_the_cause():
    assert 'read "нет.npy": No such file' in failure("run", MADE / "scalar.onnx", "x=нет.npy")
    assert 'open "нет.onnx": No such file' in failure("memory", "нет.onnx")
    assert "no command" in tenure("über", status=2).stderr


def test_a_console_shows_the_chart():
    ours, theirs = os.openpty()
    line = [RUN, EXE, "memory", MADE / "scalar.onnx"]
    shown = b""
    with subprocess.Popen(line, stdin=theirs, stdout=theirs, start_new_session=True) as child:
        os.close(theirs)
        with open(ours, "rb", 0) as screen:
            while b"dispose." not in shown:
                shown += screen.read(4096)
            assert child.wait() == 0
    assert "█" * 20 in re.sub(r"\x1b\[[\d;?]*\w", "", shown.decode())


def test_memory_goes_up_by_the_weights_and_comes_back():
    seen = as_json("memory", MADE / "big.onnx")
    resident = {step["step"]: step["resident"] for step in seen["steps"]}
    assert resident["ran"] - resident["started"] > 50 * MIB
    assert resident["ran"] - resident["disposed"] > 50 * MIB


def test_bench_prepares_first_and_the_cache_lists_and_clears_it(tmp_path):
    env = {name: value for name, value in os.environ.items() if name != "TENURE_CACHE"}
    cache = "--cache", on_drive(tmp_path / "кэш с пробелом")
    seen = as_json("bench", MADE / "big.tflite", "--runs", "3", *cache, env=env)
    assert seen["prepared"] and seen["runs"] == 3 and seen["latency_ms"]["min"] > 0
    assert "was already prepared" in tenure("prepare", MADE / "big.tflite", *cache, env=env).stdout
    listed = tenure("cache", *cache, env=env).stdout
    assert re.search(r"MiB  20\d\d-\d\d-\d\d \d\d:\d\d  .*big.tflite on tflite", listed)
    assert as_json("cache", "clear", *cache, env=env)["entries"] == []


def test_the_c_example_builds_with_the_header_and_the_import_library(tmp_path):
    options = "-I", BUILD.parent / "include", BUILD.parent / "lib/tenure.lib"
    program = compile_program(ROOT / "examples/c/run.c", tmp_path / "run.exe", *options)
    shutil.copy(BUILD / "libtenure.dll", tmp_path)
    done = tenure(MADE / "batch.onnx", program=program)
    assert done.stdout.split() == ["3", "5", "7"]
