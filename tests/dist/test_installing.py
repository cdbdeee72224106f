"""Each package for x86-64 Linux, installed as its page of the manual says."""

import dataclasses
import json
import os
import shutil
import stat
import sys

import numpy as np
import packages
import pytest
from binaries import DEV, PLATFORMS, ROOT
from user import DIST, INPUT, LONG, MODEL, assert_answer, package

PLATFORM = PLATFORMS["linux-x64"]


def install_wheel(user, python):
    user.run(python, "-m", "venv", "--without-pip", "venv")
    pip = sys.executable, "-m", "pip", "--python", "venv/bin/python", "install", "--no-compile"
    wheel = package(f"*{PLATFORM.wheel}.whl")
    user.run(*pip, "--no-index", "--find-links", DEV / "wheels", f"{wheel}[onnx]")
    return user.home / "venv/bin/python"


def test_the_wheel(user):
    user.runs_the_model(install_wheel(user, sys.executable), "app.py")
    assert "onnx" in user.run("venv/bin/tenure", "inspect", MODEL)


def test_the_wheel_on_glibc_2_28(user):
    conda = DEV / "conda/python"
    (glibc,) = DEV.glob("conda/glibc-2.28/*/sysroot/lib64")
    loader = glibc / "ld-2.28.so", "--inhibit-cache", "--library-path", f"{glibc}:{conda}/lib"
    python = install_wheel(user, conda / "bin/python")
    (worker,) = user.home.glob("venv/lib/python3.11/site-packages/tenure/tenure-worker")
    user.env["TENURE_WORKER"] = str(user.script("worker", *loader, worker))
    user.runs_the_model(*loader, python, "app.py")
    version = "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))"
    assert user.run(*loader, python, "-c", version) == "glibc 2.28\n"


def test_the_npm_tarball(user):
    user.has("node", "npm")
    (user.home / "package.json").write_text("{}")
    offline = "--offline", "--no-audit", "--no-update-notifier"
    user.run("npm", "install", *offline, "--ignore-scripts", package("*.tgz"))
    (user.bin / "npm").unlink()  # or the engine would come from the registry
    assert "scripts" not in json.loads((user.home / "node_modules/tenure/package.json").read_text())
    user.follows_the_messages_to_an_engine("node", "app.mjs", MODEL)
    user.runs_the_model("node", "app.mjs")
    assert "onnx" in user.run("node_modules/.bin/tenure", "inspect", MODEL)


@pytest.mark.parametrize("release", ["system's", *(PLATFORM.rubies if LONG else [])])
def test_the_gem(user, release):
    folder = "/usr/bin" if release == "system's" else DEV / f"conda/whole-ruby-{release}/bin"
    user.has(f"{folder}/ruby")
    user.env["GEM_HOME"] = str(user.home / "gems")
    gem = package(f"*{PLATFORM.gem}.gem")
    places = "-i", "gems", "-n", "bin"  # whatever this Ruby's own settings say
    user.run("ruby", f"{folder}/gem", "install", "--local", "--no-document", *places, gem)
    user.follows_the_messages_to_an_engine("ruby", "app.rb", MODEL)
    user.runs_the_model("ruby", "app.rb")
    assert "onnx" in user.run("tenure", "inspect", MODEL)


def test_the_gem_through_bundler(user):
    user.has("ruby", "bundle")
    user.env |= {"BUNDLE_PATH": "gems", "TENURE_ONNXRUNTIME": str(DEV / "site")}
    (user.home / "Gemfile").write_text(f'gem "tenure", "{packages.VERSION}"')
    packages.copy([package(f"*{PLATFORM.gem}.gem")], user.home / "vendor/cache")
    user.run("bundle", "install", "--local")
    user.runs_the_model("bundle", "exec", "ruby", "app.rb")


def test_a_gem_like_that_for_macos_compiles_its_extension_without_cmake(user, tmp_path):

    packages.gems([dataclasses.replace(PLATFORM, rubies=[])], tmp_path / "work", user.home)
    user.has("ruby", "make", "x86_64-linux-gnu-gcc", "as", "ld", "echo", "mkdir", "rm", "touch")
    user.env |= {"GEM_HOME": str(user.home / "gems"), "TENURE_ONNXRUNTIME": str(DEV / "site")}
    (gem,) = user.home.glob(f"*{PLATFORM.gem}.gem")
    user.run(
        "ruby",
        "/usr/bin/gem",
        "install",
        "--local",
        "--no-document",
        gem,
        "--",
        "--with-cflags=-O0 -fPIC",
    )
    user.runs_the_model("ruby", "app.rb")


if LONG:

    def test_the_gem_of_sources(user):
        user.env |= {"GEM_HOME": str(user.home / "gems"), "TENURE_ONNXRUNTIME": str(DEV / "site")}
        user.env |= {"PATH": os.defpath, "CMAKE_BUILD_TYPE": "None"}
        user.run(
            "gem", "install", "--local", "--no-document", DIST / f"tenure-{packages.VERSION}.gem"
        )
        user.runs_the_model("ruby", "app.rb")


def test_the_nuget_package(user):
    dotnet = DEV / "conda/dotnet/lib/dotnet"
    user.has(dotnet / "dotnet", "chmod")
    user.env |= {"DOTNET_ROOT": str(dotnet), "DOTNET_CLI_TELEMETRY_OPTOUT": "1"}
    user.env |= {"DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1"}
    shutil.copy(ROOT / "bindings/dotnet/nuget.config", user.home)
    user.run("dotnet", "publish", "--disable-build-servers", "-m:1", "--source", DIST, "-o", "out")
    shutil.rmtree(user.home / ".nuget")
    user.follows_the_messages_to_an_engine("out/App", MODEL)
    user.runs_the_model("out/App")
    # An image is often built by one user and run by another.
    for program in "tenure", "tenure-worker":
        assert os.stat(user.home / "out/runtimes/linux-x64/native" / program).st_mode & stat.S_IXOTH


def test_the_archive(user):
    shutil.unpack_archive(package(f"*{PLATFORM.name}.tar.gz"), user.home, filter="data")
    (prefix,) = user.home.glob("tenure-*")
    np.save(user.home / "x.npy", INPUT)
    run = prefix / "bin/tenure", "run", MODEL, "x=x.npy", "--json"
    user.follows_the_messages_to_an_engine(*run)
    user.run(prefix / "bin/tenure", "prepare", MODEL)
    assert json.loads(user.run(prefix / "bin/tenure", "inspect", MODEL, "--json"))["prepared"]
    for how in ["--no-cache"], [], ["--isolate"]:
        assert_answer(json.loads(user.run(*run, *how))["outputs"][0]["data"])

    user.has("cc", "as", "ld")
    for library in prefix / "lib/libtenure.so", prefix / "lib/libtenure.a":
        linking = library, "-lm", f"-Wl,-rpath,{prefix}/lib"
        user.run("cc", ROOT / "examples/c/run.c", f"-I{prefix}/include", *linking)
        assert user.run("./a.out", DEV / "made/batch.onnx") == "3\n5\n7\n"
