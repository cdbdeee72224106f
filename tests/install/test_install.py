"""`cmake --install`, and docs/c.md followed to the letter outside the checkout."""

import os
import re
import shutil
import subprocess

import pytest
from command import BUILD, MADE, ROOT, check_page, outputs

RUNTIME = {"tenure", "libtenure.so"} | {path.name for path in BUILD.glob("tenure-worker")}


def say(*command):
    return subprocess.check_output(command, text=True)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after it was installed, as a tree unpacked from an archive is."""
    folder = tmp_path_factory.mktemp("install")
    say("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_the_manuals_example_builds_and_runs_all_three_ways(prefix, tmp_path):
    (source,) = re.findall(r"```c\n(.*?)```", (ROOT / "docs/c.md").read_text(), re.S)
    assert source == (ROOT / "examples/c/run.c").read_text()
    shutil.copytree(ROOT / "examples/c", tmp_path, dirs_exist_ok=True)
    (tmp_path / "model.onnx").symlink_to(MADE / "batch.onnx")
    check_page("c.md", tmp_path, {**os.environ, "PREFIX": str(prefix)})
    assert "libtenure" in say("readelf", "-d", tmp_path / "run")
    assert "libtenure" not in say("readelf", "-d", tmp_path / "run-static")


def test_the_cmake_package_has_the_static_library_too(prefix, tmp_path):
    shutil.copytree(ROOT / "examples/c", tmp_path, dirs_exist_ok=True)
    lists = tmp_path / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("tenure::tenure)", "tenure::tenure_static)"))
    say("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    say("cmake", "--build", tmp_path / "build")
    assert say(tmp_path / "build/run", MADE / "batch.tflite") == "3\n5\n7\n"
    assert "libtenure" not in say("readelf", "-d", tmp_path / "build/run")


def test_the_libraries_export_the_header_and_only_tn_symbols(prefix):
    def symbols(option, name):
        return set(say("nm", option, "--defined-only", "-j", next(prefix.rglob(name))).split())

    header = (prefix / "include/tenure.h").read_text()
    declared = set(re.findall(r"^TN_API [^(]*?(\w+)\(", header, re.M))
    assert symbols("-D", "libtenure.so") == declared
    assert {name for name in symbols("-g", "libtenure.a") if name[:4] != "tn__"} == declared


def test_the_installed_command_uses_the_installed_library(prefix):
    assert str(prefix) in say("ldd", prefix / "bin/tenure")
    assert outputs("scalar.onnx", "x=1", program=prefix / "bin/tenure")[0]["data"] == [2]


def test_the_runtime_component_has_the_worker_beside_the_library(tmp_path):
    say("cmake", "--install", BUILD, "--prefix", tmp_path, "--component", "runtime")
    library = next(tmp_path.rglob("libtenure.so"))
    assert os.listdir(tmp_path / "bin") == ["tenure"]
    assert set(os.listdir(library.parent)) == RUNTIME - {"tenure"}


def test_a_flat_folder_holds_the_runtime_side_by_side(tmp_path):
    build = tmp_path / "build"
    say("cmake", "-S", ROOT, "-B", build, "-DTENURE_FLAT_DIR=app/native")
    # The files are the same whatever the layout, so there is no need to compile them again.
    for name in RUNTIME:
        shutil.copy(BUILD / name, build)
    say("cmake", "--install", build, "--prefix", tmp_path / "out", "--component", "runtime")
    flat = tmp_path / "out/app/native"
    assert {path for path in flat.parents[1].rglob("*") if path.is_file()} == {
        flat / name for name in RUNTIME
    }
    assert outputs("scalar.tflite", "x=1", program=flat / "tenure")[0]["data"] == [2]
