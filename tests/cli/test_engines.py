"""`engines install`, from packages laid out as the makers' are, around the real libraries."""

import os
import shutil
import subprocess
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from command import BUILD, DEV, MADE, as_json, failure, new_user, outputs, tenure

TFLITE = DEV / "npm/tfjs-tflite-node"
LIBRARY = "cc_deps/linux_amd64/libtensorflowlite_c.so"
INSTALLED = ["libtensorflowlite_c.so", "package.json", "tenure-source.txt"]


def pack(path, library=TFLITE / LIBRARY):
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        archive.add(TFLITE / "README.md", "package/../../escaped.md")
        archive.add(library, f"package/{LIBRARY}")
        archive.add(TFLITE / "package.json", "package/package.json")
    return path


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    return pack(tmp_path_factory.mktemp("npm") / "tflite.tgz")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    path = tmp_path_factory.mktemp("pip") / "onnxruntime.whl"
    site = DEV / "site"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in *site.glob("onnxruntime/capi/lib*"), site / "onnxruntime/__init__.py":
            archive.write(file, file.relative_to(site))
        archive.write(site / "onnxruntime/LICENSE", "onnxruntime/LICENSE", zipfile.ZIP_STORED)
    return path


@pytest.fixture
def env(tmp_path):
    """A machine with gzip, and neither pip nor npm."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/gzip").symlink_to(shutil.which("gzip"))
    return new_user(tmp_path / "home", PATH=tmp_path / "bin")


def add_npm(env, action):
    """An npm that records each download, and does `action` with its destination as $6."""
    path = f"{env['PATH']}/npm"
    with open(path, "w") as script:
        script.write('#!/bin/sh\nPATH=/usr/bin:/bin\n[ "$1" = pack ] || exit 0\n')
        script.write(f'echo "$7" >> "$0.log"\n{action}\n')
    os.chmod(path, 0o755)
    return f"{path}.log"


def test_a_missing_engine_names_the_fix(env):
    assert "tenure engines install onnx" in failure("run", MADE / "add.onnx", env=env)
    assert "tenure engines install onnx" in tenure("engines", env=env).stdout
    assert not any(engine["available"] for engine in as_json("engines", env=env)["engines"])
    assert "needs pip or npm" in failure("engines", "install", "onnx", env=env)
    assert "npm pack tfjs-tflite-node@" in failure("engines", "install", "tflite", env=env)


def test_a_wheel_goes_into_an_app_readable_by_all(env, wheel, tmp_path):
    app = tmp_path / "my app" / "engines"
    done = tenure("engines", "install", "onnx", "--from", wheel, "--dir", app, env=env, umask=0o077)
    assert "Unpacking" in done.stderr and "TENURE_ONNXRUNTIME" in done.stderr
    assert os.listdir(app) == ["onnx"] and not (app / "onnx/__init__.py").exists()
    assert (app / "onnx/LICENSE").read_text() == (DEV / "site/onnxruntime/LICENSE").read_text()
    for path in app.parent, *app.parent.rglob("*"):
        assert path.stat().st_mode & 0o777 == (0o755 if path.is_dir() else 0o644)
    assert outputs("scalar.onnx", "x=1", env={**env, "TENURE_ONNXRUNTIME": app})[0]["data"] == [2]


def test_installs_at_once_download_once(env, tarball):
    log = add_npm(env, f'sleep 0.3; cp {tarball} "$6"')
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: as_json("engines", "install", "tflite", env=env), range(4)))
    assert sorted(run["changed"] for run in runs) == [False, False, False, True]
    assert open(log).read() == "tfjs-tflite-node@0.0.2\n"
    folder = runs[0]["folder"]
    assert sorted(os.listdir(folder)) == INSTALLED
    assert os.listdir(os.path.dirname(folder)) == ["tflite"]
    assert outputs("scalar.tflite", "x=1", env=env)[0]["data"] == [2]

    os.remove(f"{folder}/{INSTALLED[0]}")
    assert as_json("engines", "install", "tflite", env=env)["changed"]


def test_a_failed_or_killed_download_leaves_no_engine(env, tarball, tmp_path):
    install = ("engines", "install", "tflite", "--dir", tmp_path / "app")
    add_npm(env, "exit 1")
    assert "could not download" in failure(*install, env=env)
    assert os.listdir(tmp_path / "app") == []
    add_npm(env, 'echo half > "$6/half.tgz"; kill -KILL $PPID')
    tenure(*install, status=-9, env=env)
    assert not (tmp_path / "app/tflite").exists()
    add_npm(env, f'cp {tarball} "$6"')
    tenure(*install, env=env)
    assert os.listdir(tmp_path / "app") == ["tflite"]


def test_a_bad_package_leaves_the_installed_engine_alone(env, tarball, wheel, tmp_path):
    install = ("engines", "install", "tflite", "--dir", tmp_path / "app", "--from")
    tenure(*install, tarball, env=env)
    whole = tarball.read_bytes()
    broken = pack(tmp_path / "broken.tgz", TFLITE / "README.md").read_bytes()
    for content, words in [
        (b"<html>", "neither a wheel"),
        (whole[: len(whole) // 2], "damaged"),
        (whole[:-8] + bytes(8), "damaged"),
        (wheel.read_bytes()[:9999], "damaged"),
        (wheel.read_bytes(), "has no libtensorflowlite_c.so"),
        (broken, "does not start"),
    ]:
        (tmp_path / "bad").write_bytes(content)
        assert words in failure(*install, tmp_path / "bad", env=env)
        assert os.listdir(tmp_path / "app") == ["tflite"]
        assert (tmp_path / "app/tflite" / INSTALLED[0]).read_bytes() == (
            TFLITE / LIBRARY
        ).read_bytes()
    assert not list(tmp_path.rglob("escaped.md"))


def test_a_changed_byte_in_a_wheel_is_noticed(env, wheel, tmp_path):
    content = bytearray(wheel.read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "bad.whl").write_bytes(content)
    assert "damaged" in failure(
        "engines", "install", "onnx", "--from", tmp_path / "bad.whl", env=env
    )


def test_a_users_own_folder_is_never_replaced(env, tarball, tmp_path):
    (tmp_path / "tflite").mkdir()
    (tmp_path / "tflite/mine").touch()
    message = failure("engines", "install", "tflite", "--dir", tmp_path, "--from", tarball, env=env)
    assert "did not install it" in message and os.listdir(tmp_path / "tflite") == ["mine"]


@pytest.mark.parametrize(
    "packages, engine, model",
    [
        ("lib/site-packages", DEV / "site/onnxruntime", "scalar.onnx"),
        ("node_modules", TFLITE, "scalar.tflite"),
    ],
)
def test_inside_a_package_it_finds_the_engines_beside_it(env, tmp_path, packages, engine, model):
    home = tmp_path / packages / "tenure/native"
    home.mkdir(parents=True)
    subprocess.run(["cp", BUILD / "tenure", BUILD / "libtenure.so", home], check=True)
    (tmp_path / packages / engine.name).symlink_to(engine)
    (tmp_path / "bin/tenure").symlink_to(home / "tenure")
    assert outputs(model, "x=1", env=env, program=tmp_path / "bin/tenure")[0]["data"] == [2]
