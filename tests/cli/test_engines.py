"""`engines install`, from packages laid out as the makers' are, around the real libraries."""

import os
import re
import shutil
import subprocess
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution, version
from pathlib import Path

import pytest
from command import BUILD, DEV, MADE, as_json, failure, new_user, outputs, tenure

SITE = DEV / "site"
TFLITE_2_9 = DEV / "npm/tfjs-tflite-node/cc_deps/linux_amd64/libtensorflowlite_c.so"
LITERT = SITE / "ai_edge_litert/libLiteRt.so"
INSTALLED = ["LICENSE", "METADATA", "libLiteRt.so", "tenure-source.txt"]


def pack_wheel(path, *patterns):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in (file for pattern in patterns for file in SITE.glob(pattern)):
            archive.write(file, file.relative_to(SITE))
    return path


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    path = tmp_path_factory.mktemp("pip") / "-litert [1].whl"
    files = "ai_edge_litert/libLiteRt.so", "ai_edge_litert/__init__.py", "ai_edge_litert-*/**/*"
    return pack_wheel(path, *files)


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    path = tmp_path_factory.mktemp("npm") / "onnx:1.tgz"
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        for file in SITE.glob("onnxruntime/capi/lib*"):
            archive.add(file, f"package/bin/napi-v6/linux/x64/{file.name}")
        archive.add(SITE / "onnxruntime/LICENSE", "package/LICENSE")
    return path


@pytest.fixture
def env(tmp_path):
    """A machine that can unpack, and has neither pip nor npm."""
    (tmp_path / "bin").mkdir()
    for tool in "gzip", "tar", "unzip":
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    return new_user(tmp_path / "home", PATH=tmp_path / "bin")


def add_client(env, name, action):
    """A pip or npm that records each package asked for, and does `action` with $folder."""
    path = Path(env["PATH"]) / name
    path.write_text(
        '#!/bin/bash\nPATH=/usr/bin:/bin\n[ "$1" != --version ] || exit 0\n'
        f'folder=${{@: -2:1}}\necho "${{@: -1}}" >> "$0.log"\n{action}\n'
    )
    path.chmod(0o755)
    return path.with_suffix(".log")


def unzips(wheel):
    return f'unzip -q /dev/stdin -d "$folder" < "{wheel}"'


def test_a_missing_engine_names_the_fix(env):
    assert "tenure engines install onnx" in failure("run", MADE / "add.onnx", env=env)
    assert "tenure engines install onnx" in tenure("engines", env=env).stdout
    assert not any(engine["available"] for engine in as_json("engines", env=env)["engines"])
    assert "needs pip or npm" in failure("engines", "install", "onnx", env=env)
    add_client(env, "npm", "exit 1")
    message = failure("engines", "install", "tflite", env=env)
    assert "python3-pip" in message and "--from litert_lm_api-" in message


@pytest.mark.parametrize(
    "engine, package",
    [
        ("onnx", "onnxruntime"),
        ("tflite", "litert-lm-api"),
        ("litert", "ai-edge-litert"),
        ("tensorflow", "tensorflow-cpu"),
    ],
)
def test_it_asks_for_the_release_that_the_tests_run_on(env, engine, package):
    (tag, *_) = re.findall("Tag: (.*)", distribution(package).read_text("WHEEL"))
    wheel = f"{package.replace('-', '_')}-{version(package)}-{tag}.whl"
    assert f"`--from {wheel}`" in failure("engines", "install", engine, env=env)
    log = add_client(env, "pip3", "exit 1")
    assert "could not download" in failure("engines", "install", engine, env=env)
    assert log.read_text() == f"{package}=={version(package)}\n"


def test_a_wheel_goes_into_an_app_readable_by_all(env, wheel, tmp_path):
    app = tmp_path / "my app" / "engines"
    install = ("engines", "install", "litert", f"--from={wheel.name}", "--dir", app)
    done = tenure(*install, env=env, umask=0o077, cwd=wheel.parent)
    assert "Unpacking" in done.stderr and "TENURE_LITERT" in done.stderr
    assert os.listdir(app) == ["litert"] and sorted(os.listdir(app / "litert")) == INSTALLED
    assert "Apache License" in (app / "litert/LICENSE").read_text()
    for path in app.parent, *app.parent.rglob("*"):
        assert path.stat().st_mode & 0o777 == (0o755 if path.is_dir() else 0o644)
    assert outputs("scalar.tflite", "x=1", env={**env, "TENURE_LITERT": app})[0]["data"] == [2]


def test_with_no_pip_onnx_comes_from_npm(env, tarball):
    log = add_client(env, "npm", f'cp {tarball} "$folder"')
    run = as_json("engines", "install", "onnx", env=env)
    assert log.read_text() == run["source"] + "\n" and run["source"].startswith("onnxruntime-node@")
    assert (Path(run["folder"]) / "LICENSE").exists()
    assert outputs("scalar.onnx", "x=1", env=env)[0]["data"] == [2]
    assert not as_json("engines", "install", "onnx", env=env)["changed"]


@pytest.mark.parametrize("in_app", [False, True])
def test_an_installed_tflite_2_9_is_refused_and_then_replaced(env, tmp_path, in_app):
    root = tmp_path / ("app" if in_app else "home/.cache/tenure/engines")
    (root / "tflite").mkdir(parents=True)
    shutil.copy(TFLITE_2_9, root / "tflite")
    (root / "tflite/tenure-source.txt").write_text("tfjs-tflite-node@0.0.2\n")
    if in_app:
        env["TENURE_TFLITE"] = str(root)
    message = failure("run", MADE / "scalar.tflite", "x=1", env=env)
    assert "2.9" in message and " engines install tflite`" in message

    add_client(env, "pip3", f'cp -r {SITE}/litert_lm* "$folder"')
    tenure("engines", "install", "tflite", *(["--dir", root] if in_app else []), env=env)
    assert sorted(os.listdir(root / "tflite")) == ["METADATA", "liblitert-lm.so", INSTALLED[-1]]
    assert "License: Apache-2.0" in (root / "tflite/METADATA").read_text()
    assert outputs("scalar.tflite", "x=1", env=env)[0]["data"] == [2]
    shutil.rmtree(root)  # large, and pytest keeps its folders


def test_installs_at_once_download_once(env, wheel):
    log = add_client(env, "pip3", f"sleep 0.3; {unzips(wheel)}")
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: as_json("engines", "install", "litert", env=env), range(4)))
    assert sorted(run["changed"] for run in runs) == [False, False, False, True]
    assert log.read_text() == runs[0]["source"] + "\n"
    folder = Path(runs[0]["folder"])
    assert sorted(os.listdir(folder)) == INSTALLED
    assert os.listdir(folder.parent) == ["litert"]
    assert outputs("scalar.tflite", "x=1", env=env)[0]["data"] == [2]

    (folder / LITERT.name).write_text("damaged")
    assert as_json("engines", "install", "litert", env=env)["changed"]
    (folder / LITERT.name).unlink()
    assert as_json("engines", "install", "litert", env=env)["changed"]


def test_a_failed_or_killed_download_leaves_no_engine(env, wheel, tmp_path):
    install = ("engines", "install", "litert", "--dir", tmp_path / "app")
    add_client(env, "pip3", "exit 1")
    assert "could not download" in failure(*install, env=env)
    assert os.listdir(tmp_path / "app") == []
    add_client(env, "pip3", f"{unzips(wheel)}; kill -KILL $PPID")
    tenure(*install, status=-9, env=env)
    assert not (tmp_path / "app/litert").exists()
    add_client(env, "pip3", unzips(wheel))
    tenure(*install, env=env)
    assert os.listdir(tmp_path / "app") == ["litert"]


def test_a_bad_package_leaves_the_installed_engine_alone(env, tarball, wheel, tmp_path):
    install = ("engines", "install", "litert", "--dir", tmp_path / "app", "--from")
    tenure(*install, wheel, env=env)
    whole = tarball.read_bytes()
    changed = bytearray(wheel.read_bytes())
    changed[len(changed) // 2] ^= 1
    with zipfile.ZipFile(tmp_path / "broken.whl", "w") as archive:
        archive.writestr("ai_edge_litert/libLiteRt.so", "not a library")
    for content, words in [
        (b"", "neither a wheel"),
        (b"<html>", "neither a wheel"),
        (whole[: len(whole) // 2], "damaged"),
        (whole[:-8] + bytes(8), "damaged"),
        (wheel.read_bytes()[:9999], "damaged"),
        (changed, "damaged"),
        (whole, "comes from ai-edge-litert=="),
        ((tmp_path / "broken.whl").read_bytes(), "libLiteRt.so: file too short"),
    ]:
        (tmp_path / "bad").write_bytes(content)
        assert words in failure(*install, tmp_path / "bad", env=env)
        assert os.listdir(tmp_path / "app") == ["litert"]
        assert (tmp_path / "app/litert" / LITERT.name).read_bytes() == LITERT.read_bytes()
    (tmp_path / "bin/unzip").unlink()
    assert "needs unzip" in failure(*install, wheel, env=env)


def test_a_packages_paths_and_links_reach_nothing_outside_it(env, tmp_path):
    mine = tmp_path / "mine"
    mine.mkdir()
    shutil.copy(LITERT, mine)
    link = tarfile.TarInfo("ai_edge_litert")
    link.type, link.linkname = tarfile.SYMTYPE, str(mine)
    install = ("engines", "install", "litert", "--dir", tmp_path / "app", "--from")
    for member in link, tarfile.TarInfo("../../../mine/escaped"):
        with tarfile.open(tmp_path / "bad.tgz", "w:gz") as archive:
            archive.addfile(member)
        failure(*install, tmp_path / "bad.tgz", env=env)
        assert os.listdir(mine) == [LITERT.name]


def test_a_users_own_folder_is_never_replaced(env, wheel, tmp_path):
    (tmp_path / "litert").mkdir()
    (tmp_path / "litert/mine").touch()
    message = failure("engines", "install", "litert", "--dir", tmp_path, "--from", wheel, env=env)
    assert "did not install it" in message and os.listdir(tmp_path / "litert") == ["mine"]


@pytest.mark.parametrize(
    "packages, name, target, model",
    [
        ("lib/site-packages", "onnxruntime", "onnxruntime", "scalar.onnx"),
        ("lib/site-packages", "litert_lm", "litert_lm", "scalar.tflite"),
        (
            "node_modules",
            "onnxruntime-node/bin/napi-v6/linux/x64",
            "onnxruntime/capi",
            "scalar.onnx",
        ),
    ],
)
def test_inside_a_package_it_finds_the_engines_beside_it(
    env, tmp_path, packages, name, target, model
):
    home = tmp_path / packages / "tenure/native"
    home.mkdir(parents=True)
    subprocess.run(["cp", BUILD / "tenure", BUILD / "libtenure.so", home], check=True)
    (tmp_path / packages / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / packages / name).symlink_to(SITE / target)
    (tmp_path / "bin/tenure").symlink_to(home / "tenure")
    assert outputs(model, "x=1", env=env, program=tmp_path / "bin/tenure")[0]["data"] == [2]
