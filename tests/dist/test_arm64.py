"""The packages for ARM64, under qemu, with Debian's Python and Ruby. TENURE_LONG=1 runs these."""

import json
import shutil
from pathlib import Path

import numpy as np
import pip
import pytest
from binaries import DEV, PLATFORMS
from user import INPUT, MODEL, assert_answer, package

PLATFORM = PLATFORMS["linux-arm64"]
SYSTEM, WHEELS = DEV / "arm64-system", DEV / "wheels-arm64"
QEMU = SYSTEM / "usr/bin/qemu-aarch64-static", "-L", SYSTEM, "-cpu", "neoverse-n1"


@pytest.fixture
def engine(user):
    (wheel,) = WHEELS.glob("onnxruntime-*")
    user.run("unzip", "-q", wheel, "onnxruntime/capi/lib*", "-d", "engine")
    user.env["TENURE_ONNXRUNTIME"] = str(user.home / "engine")


def emulate_the_worker(user):
    (worker,) = user.home.rglob("tenure-worker")
    user.env["TENURE_WORKER"] = str(user.script("worker", *QEMU, worker))


def test_the_wheel(user):
    python = *QEMU, SYSTEM / "usr/bin/python3.11"
    offline = "--no-index", "--find-links", WHEELS, "--no-compile", "--target", "site"
    wheel = package(f"*{PLATFORM.wheel}.whl")
    user.run(
        *python,
        Path(pip.__file__).with_name("__pip-runner__.py"),
        "install",
        *offline,
        f"{wheel}[onnx]",
    )
    user.env["PYTHONPATH"] = str(user.home / "site")
    emulate_the_worker(user)
    user.runs_the_model(*python, "app.py")


def test_the_gem(user, engine):
    ruby = *QEMU, SYSTEM / "usr/bin/ruby3.1"
    user.env["GEM_HOME"] = str(user.home / "gems")
    gem = package(f"*{PLATFORM.gem}.gem")
    user.run(*ruby, SYSTEM / "usr/bin/gem3.1", "install", "--local", "--no-document", gem)
    emulate_the_worker(user)
    user.runs_the_model(*ruby, "app.rb")


def test_the_archive(user):
    shutil.unpack_archive(package(f"*{PLATFORM.name}.tar.gz"), user.home, filter="data")
    tenure = *QEMU, *user.home.glob("tenure-*/bin/tenure")
    message = user.run(*tenure, "engines", "install", "onnx", status=1)
    (wheel,) = WHEELS.glob("onnxruntime-*")
    assert f"`--from {wheel.name}`" in message
    user.run(*tenure, "engines", "install", "onnx", "--from", wheel)
    np.save(user.home / "x.npy", INPUT)
    printed = user.run(*tenure, "run", MODEL, "x=x.npy", "--json", "--no-cache")
    assert_answer(json.loads(printed)["outputs"][0]["data"])
