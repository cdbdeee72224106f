"""What the tests and the benchmark share."""

import ctypes
import os
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[3]
DEV = Path(os.environ["TENURE_DEV"]).absolute()
MADE = DEV / "made"
REAL = DEV / "models"
LONG = os.environ.get("TENURE_LONG") == "1"
MIB = 2**20
WINDOWS = sys.platform == "win32"
LACKS = {}  # what a test may need, and why it is not there
if WINDOWS:
    LACKS = {each: f"Windows has no {each}" for each in ("litert", "fork", "forkserver", "glibc")}
    LACKS["removal"] = "Windows cannot remove the working directory"
    LACKS["compiler"] = "No compiler is installed under Wine"
    if not LONG:
        LACKS["tensorflow"] = "TensorFlow for Windows is installed only with TENURE_LONG=1"
        LACKS["time"] = "It is slow under Wine, and so is left to TENURE_LONG=1"

SUFFIXES = {"onnx": "onnx", "tflite": "tflite", "litert": "tflite", "tensorflow": "savedmodel"}
ENGINES = [name for name in SUFFIXES if name not in LACKS]
STATEFUL_ENGINES = list(SUFFIXES)[1:]
START = "spawn" if WINDOWS else "fork"  # the quickest way to a pool
FOREVER = np.array([2**31 - 1], np.int32)  # steps of the `slow` model
BATCH = np.arange(12, dtype=np.float32).reshape(4, 3)


def path_of(name, engine="onnx"):
    return MADE / f"{name}.{SUFFIXES[engine]}"


def made(name, engine="onnx", /, **options):
    import tenure

    return tenure.load(path_of(name, engine), **{"engine": engine, "threads": 1, **options})


def deploy(name, folder):
    """Rename one of the made files over the folder's model, and give its path."""
    return Path(shutil.copy(MADE / name, folder / "new")).replace(folder / "model")


def floats(*values):
    return np.array(values, np.float32)


def status(*fields):
    """The sum of these lines of /proc/self/status, with sizes in bytes."""
    lines = (line.split() for line in Path("/proc/self/status").read_text().splitlines())
    return sum(
        int(words[1]) * (1024 if words[-1] == "kB" else 1)
        for words in lines
        if words[0].rstrip(":") in fields
    )


def this_process():
    import psutil

    return psutil.Process()


def resident():
    return this_process().memory_info().wset if WINDOWS else status("RssAnon", "RssShmem")


def resident_peak():
    return this_process().memory_info().peak_wset if WINDOWS else status("VmHWM")


def threads_and_files():
    process = this_process()
    return process.num_threads(), process.num_handles() if WINDOWS else process.num_fds()


def real_is_loaded():
    """Whether the real onnxruntime package's native module is in this process."""
    name = "onnxruntime_pybind11_state"
    if WINDOWS:
        return bool(ctypes.windll.kernel32.GetModuleHandleW(f"{name}.pyd"))
    return name in Path("/proc/self/maps").read_text()


def in_use():
    """Without the heap's free pages, among which small blocks wander after earlier tests."""
    if not WINDOWS:
        ctypes.CDLL(None).malloc_trim(0)
    return resident()


def stays_flat(action, times, limit=MIB / 2):
    """A leak shows in every stretch."""
    for _ in range(times // 10):
        action()
    for _ in range(3):
        before = in_use()
        for _ in range(times):
            action()
        if in_use() - before < limit:
            return True
    return False


def recorded(name):
    """A real model's fixed inputs, and what the engine's own package makes of them."""
    folder = MADE / "expected" / name
    values = {"input": {}, "output": {}}
    for line in (folder / "index.tsv").read_text().splitlines():
        stem, key, _, _ = line.split("\t")
        values[stem.split("_")[0]][key] = np.load(folder / f"{stem}.npy")
    return values["input"], values["output"]


def compiled(source, folder, *flags):
    """A shared library, from one of the C tests' sources."""
    if WINDOWS:  # where `dev windows` has built it
        return Path(os.environ["PYTHONUSERBASE"], f"{Path(source).stem}.dll")
    library = folder / f"{Path(source).stem}.so"
    command("cc", "-shared", "-fPIC", *flags, ROOT / "tests" / source, "-o", library)
    return library


def link(path, target):
    """Windows lets few users make a symbolic link."""
    if not WINDOWS:
        path.symlink_to(target)
    else:
        (shutil.copytree if target.is_dir() else shutil.copy)(target, path)


def cluster(workers=2, **options):
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Even with no dashboard the scheduler serves HTTP, by default on one fixed port.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        **options,
    )


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def command(*arguments, status=0, timeout=280, **options):
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=timeout, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def complaints(done):
    """A process's standard error, without the engines' lines that have no off switch."""
    theirs = "XNNPACK delegate for CPU", "Failed to create DXGI factory"
    return [line for line in done.stderr.splitlines() if not any(each in line for each in theirs)]


def script(code, *flags, **options):
    """Run code in a process of its own, with tenure, NumPy and this module's names."""
    prelude = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n"
    prelude += "from support import *\nimport tenure\n"
    options.setdefault("env", {**os.environ, "TF_ENABLE_ONEDNN_OPTS": "0"})  # or it says so
    return command(sys.executable, *flags, "-c", prelude + textwrap.dedent(code), **options)
