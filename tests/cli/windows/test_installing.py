"""`engines install`, from packages laid out as the makers' are, around the real libraries."""

import os
import re
import shutil
import subprocess
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distributions
from pathlib import Path

import pytest
from command import BUILD, DEV, MADE, new_user
from wine import (
    EXE,
    ODD,
    RUN,
    TOOLS,
    as_json,
    compile_program,
    deep_in,
    failure,
    on_drive,
    tenure,
)

SITE = Path(os.environ["WINDOWS_SITE"])
LIBRARY = SITE / "onnxruntime/capi/onnxruntime.dll"
INSTALLED = ["LICENSE", "METADATA", "onnxruntime.dll", "tenure-source.txt"]


def pack_wheel(folder, package, *files):
    (found,) = distributions(name=package, path=[str(SITE)])
    stem = f"{package.replace('-', '_')}-{found.version}"
    tag = re.search("Tag: (.*)", found.read_text("WHEEL"))[1].strip().replace("cp312", "cp311")
    path = folder / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for name in (*files, f"{stem}.dist-info/METADATA", f"{stem}.dist-info/WHEEL"):
            archive.write(SITE / name, name)
    return path


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    files = "onnxruntime/capi/onnxruntime.dll", "onnxruntime/LICENSE", "onnxruntime/__init__.py"
    return pack_wheel(tmp_path_factory.mktemp("pip"), "onnxruntime", *files)


@pytest.fixture
def env(tmp_path):
    """A machine that can unpack, and has neither pip nor npm."""
    yield new_user(
        tmp_path,
        TENURE_DEV=DEV,
        XDG_CACHE_HOME=on_drive(tmp_path / "кэш"),
        WINEPATH=on_drive(DEV / "conda/windows-tar/Library/bin"),
    )
    shutil.rmtree(tmp_path)  # large, and pytest keeps its folders


def add_to_path(env, *folders):
    env["WINEPATH"] = ";".join([env["WINEPATH"], *folders])


def doubles(model, env):
    return as_json("run", MADE / model, "x=1", env=env)["outputs"][0]["data"] == [2]


def test_litert_and_tensorflow_are_refused_with_what_to_do(env):
    listed = tenure("engines", env=env).stdout
    for engine, advice in ("litert", "Install tflite"), ("tensorflow", "`pip install tensorflow`"):
        assert advice in failure("engines", "install", engine, env=env)
        assert advice in listed and f"engines install {engine}" not in listed


def test_with_no_pip_it_names_the_wheel_and_takes_it(env, tmp_path):
    (tmp_path / ODD).mkdir()
    wheel = pack_wheel(tmp_path / ODD, "litert-lm-api", "litert_lm/litert-lm.dll")
    assert f"`--from {wheel.name}`" in failure("engines", "install", "tflite", env=env)
    app = deep_in(tmp_path)
    tenure(
        "engines", "install", "tflite", "--from", on_drive(wheel), "--dir", on_drive(app), env=env
    )
    assert os.listdir(app) == ["tflite"]
    assert doubles("scalar.tflite", {**env, "TENURE_TFLITE": on_drive(app)})


def test_a_missing_engines_command_works_in_cmd_with_pip_and_runs_nothing_else(
    env, wheel, tmp_path
):
    home, here, store = (
        tmp_path / "Program Files (x86) & co",
        tmp_path / "here",
        tmp_path / "store",
    )
    for folder in home, here, store:
        folder.mkdir()
    for name in "tenure.exe", "libtenure.dll":
        shutil.copy(BUILD / name, home)
    shutil.copy(TOOLS / "ucrtbase.dll", home)  # Wine's own misreads quotes in a program's name
    stand_in = compile_program(Path(__file__).with_name("stand_in.c"), store / "pip.exe")
    for name in "pip.exe", "python.exe", "tar.exe":
        shutil.copy(stand_in, here / name)
    (here / "pip.py").write_text("open('pip.py.ran', 'w')")
    add_to_path(env, ".", f'"{on_drive(store)}"', on_drive(TOOLS), on_drive(TOOLS / "Library/bin"))
    env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": on_drive(wheel.parent)}

    message = failure("run", MADE / "scalar.onnx", env=env, program=home / "tenure.exe")
    (typed,) = re.findall("`(.* engines install onnx)`", message)
    assert typed.startswith('Z:\\"'), "PowerShell would not run a line that starts with a quote"
    temporary = on_drive(tmp_path / "a b & c")
    (tmp_path / "a b & c").mkdir()
    (tmp_path / "typed.bat").write_text(f'set "TMP={temporary}"\n{typed}\n', newline="\r\n")
    done = tenure("/c", on_drive(tmp_path / "typed.bat"), program="cmd", env=env, cwd=here)
    assert "Installed onnx (onnxruntime==" in done.stdout and temporary in done.stderr
    assert [path.name for path in tmp_path.rglob("*.ran")] == ["pip.exe.ran"]
    assert (store / "pip.exe.ran").exists() and os.listdir(tmp_path / "a b & c") == []
    assert sorted(os.listdir(tmp_path / "кэш/tenure/engines/onnx")) == INSTALLED
    assert not as_json("engines", "install", "onnx", env=env)["changed"]
    assert doubles("scalar.onnx", env)


@pytest.mark.parametrize("name", ["$(calc)", "%OS%", "a`nb"])
def test_a_path_that_a_shell_would_expand_is_left_out_of_the_command(env, tmp_path, name):
    home = tmp_path / name
    home.mkdir()
    for file in "tenure.exe", "libtenure.dll":
        shutil.copy(BUILD / file, home)
    message = failure("run", MADE / "scalar.onnx", env=env, program=home / "tenure.exe")
    assert "Run `tenure engines install onnx`" in message


def test_with_no_pip_onnx_comes_from_npm(env, tmp_path):
    node = tmp_path / ODD.replace(";", "")
    (node / "node_modules/npm/bin").mkdir(parents=True)
    (node / "node.exe").symlink_to(TOOLS / "node.exe")
    with tarfile.open(node / "node_modules/npm/bin/a.tgz", "w:gz", compresslevel=0) as archive:
        archive.add(LIBRARY, "package/bin/napi-v6/win32/x64/onnxruntime.dll")
    (node / "node_modules/npm/bin/npm-cli.js").write_text(
        "if (process.argv[2] === 'pack')"
        " require('fs').copyFileSync(`${__dirname}/a.tgz`, `${process.argv.at(-2)}/a.tgz`);"
    )
    add_to_path(env, on_drive(node), on_drive(TOOLS / "Library/bin"))
    assert as_json("engines", "install", "onnx", env=env)["source"].startswith("onnxruntime-node@")


def test_an_engine_in_use_is_replaced_whole_or_left_whole(env, wheel, tmp_path):
    install = "engines", "install", "onnx", "--from", on_drive(wheel)
    folder = tmp_path / "кэш/tenure/engines/onnx"
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: tenure(*install, env=env), range(2)))

    def use(cwd):
        """It has the engine loaded, and waits for someone to read the rest of its output."""
        line = [RUN, EXE, "run", MADE / "batch.onnx", "--random", "--shape", "x=99999x3", "--json"]
        user = subprocess.Popen(line, env=env, cwd=cwd, stdout=subprocess.PIPE)
        assert user.stdout.read(1) == b"{"
        return user

    with use(tmp_path):
        tenure(*install, env=env)
        tenure(*install, env=env)
    # Windows may refuse to move a folder for any file in use. Wine does for a working directory.
    with use(folder):
        assert "It is as it was" in failure(*install, env=env)
    (tmp_path / "cut.whl").write_bytes(wheel.read_bytes()[:99999])
    assert "damaged" in failure(*install[:-1], "cut.whl", env=env, cwd=tmp_path)
    assert os.listdir(folder.parent) == ["onnx"] and sorted(os.listdir(folder)) == INSTALLED
    assert doubles("scalar.onnx", env)


def test_inside_a_package_it_finds_the_engines_beside_it(env, tmp_path):
    home = tmp_path / "Lib/site-packages/tenure/native"
    home.mkdir(parents=True)
    for name in "tenure.exe", "libtenure.dll":
        shutil.copy(BUILD / name, home)
    (tmp_path / "Lib/site-packages/onnxruntime").symlink_to(SITE / "onnxruntime")
    tenure("inspect", MADE / "scalar.onnx", env=env, program=home / "tenure.exe")
