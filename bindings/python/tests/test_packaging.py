import json
import os
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
import tenure
from support import DEV, ROOT, WINDOWS, command, path_of

if WINDOWS:
    (WHEEL,) = Path(os.environ["TENURE_PACKAGES"]).glob("*-win_amd64.whl")
    BINARIES = "_native.pyd", "libtenure.dll", "tenure.exe", "tenure-worker.exe"
else:
    (WHEEL,) = (ROOT / "build/python/dist").glob("*.whl")
    BINARIES = "_native.abi3.so", "libtenure.so", "tenure", "tenure-worker"


@pytest.fixture
def working_tree(tmp_path):
    """A repository of the files as they are now, committed or not."""
    repository = tmp_path / "repository"
    listed = command("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).stdout
    for name in filter(None, listed.split("\0")):
        if (ROOT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-nm", "Snapshot"]):
        command("git", *arguments, cwd=repository)
    return repository


@pytest.mark.needs("compiler")
def test_installing_from_git(working_tree, tmp_path):
    """tests/dist installs the prebuilt wheel."""
    wanted = f"git+{working_tree.as_uri()}", "onnxruntime"
    command(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    clean = {"PATH": f"{python.parent}:{os.defpath}", "HOME": str(tmp_path)}
    pip = sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"
    offline = "--no-index", "--find-links", DEV / "wheels"
    building = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    building["SKBUILD_CMAKE_BUILD_TYPE"] = "None"  # without optimisation, the build is quick
    command(*pip, *offline, *wanted, cwd=tmp_path, env=building)

    code = """if True:
        import sys, tenure
        with tenure.load(sys.argv[1], isolate=True) as model:
            print(model.run(1)["y"], "onnxruntime" in sys.modules)
        print(*{line.split()[-1] for line in open("/proc/self/maps") if "/libtenure" in line})
        print(tenure.start_engine("onnx").library)
    """
    printed = command(python, "-c", code, path_of("scalar"), cwd=tmp_path, env=clean).stdout
    answer, *libraries = printed.splitlines()
    assert answer == "2.0 False" and all(Path(each).is_relative_to(tmp_path) for each in libraries)
    done = command("tenure", "run", path_of("scalar"), "x=1", "--json", cwd=tmp_path, env=clean)
    assert json.loads(done.stdout)["outputs"][0]["data"] == [2]
    command("tenure", "nonsense", status=2, env=clean)


def test_the_wheel_is_on_the_stable_abi_and_holds_only_the_package():
    assert f"-{tenure.__version__}-cp311-abi3-" in WHEEL.name
    with zipfile.ZipFile(WHEEL) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info" not in name}
    assert {name for name in names if not name.endswith((".py", "/"))} == {
        f"tenure/{name}" for name in (*BINARIES, "_native.pyi", "py.typed")
    }


def test_the_command_finds_engines_anywhere_on_the_path(tmp_path):
    environment = {key: value for key, value in os.environ.items() if key != "TENURE_ONNXRUNTIME"}
    start = [sys.executable, "-m", "tenure"]
    if WINDOWS:  # where the wheel was installed, and not only unpacked
        start = [Path(sysconfig.get_path("scripts", "nt_user"), "tenure.exe")]
    model = shutil.copy(path_of("scalar"), tmp_path / "my 模型.onnx")
    done = command(*start, "run", model, "x=1", "--json", env=environment, encoding="utf-8")
    assert json.loads(done.stdout)["outputs"][0]["data"] == [2]
    command(*start, "nonsense", status=2)
