"""Someone outside the checkout, with no compiler, no CMake and no engine."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
from binaries import DEV, ROOT

DIST = ROOT / "build/dist/packages"
APPS = Path(__file__).parent / "apps"
MODEL = DEV / "models/ocr_cls.onnx"
INPUT = (np.arange(3 * 48 * 192, dtype=np.float32) % 16 / 16).reshape(1, 3, 48, 192)
LONG = os.environ.get("TENURE_LONG") == "1"


def package(pattern):
    (found,) = DIST.glob(pattern)
    return found


@functools.cache
def expected():
    return onnxruntime.InferenceSession(MODEL).run(None, {"x": INPUT})[0].ravel()


def assert_answer(numbers):
    np.testing.assert_allclose(np.array(numbers, np.float32), expected(), rtol=1e-3)


class User:
    def __init__(self, home):
        self.home = home
        self.bin = home / "bin"
        self.bin.mkdir(parents=True)
        self.env = {"HOME": str(home), "PATH": str(self.bin)}
        shutil.copytree(APPS, home, dirs_exist_ok=True)
        self.has("sh", "unzip")

    def has(self, *programs):
        """Nothing else is on the path."""
        for program in programs:
            (self.bin / Path(program).name).symlink_to(shutil.which(program))

    def script(self, name, *words):
        """A program that runs these words, followed by its own arguments."""
        path = self.bin / name
        path.write_text("#!/bin/sh\nexec " + " ".join(f"'{word}'" for word in words) + ' "$@"\n')
        path.chmod(0o755)
        return path

    def run(self, *command, status=0):
        """Gives its output, or its errors if it is to fail."""
        done = subprocess.run(
            command, cwd=self.home, env=self.env, capture_output=True, text=True, timeout=900
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    def follows_the_messages_to_an_engine(self, *failing):
        (advice,) = set(re.findall("Run `(.*)`", self.run(*failing, status=1)))
        (file,) = re.findall("`--from (.*)`", self.run("sh", "-c", advice, status=1))
        self.run("sh", "-c", f"{advice} --from '{DEV}/wheels/{file}'")

    def runs_the_model(self, *app):
        lines = [line.split() for line in self.run(*app, MODEL).lower().splitlines()]
        how = [line[:2] for line in lines]  # prepared, and isolated
        assert how == [["false", "false"], ["true", "false"], ["true", "true"]]
        for line in lines:
            assert_answer(line[2:])
