"""Runs the tenure.exe in $TENURE_BUILD."""

import json
import os
import subprocess
from pathlib import Path

import command
from command import BUILD, ROOT

RUN = ROOT / "scripts/windows/run"
EXE = BUILD / "tenure.exe"
TOOLS = Path(os.environ["WINDOWS_TOOLS"])
ODD = "模型 größe & 100% (x=1); it's"


def on_drive(path):
    return "Z:" + str(path).replace("/", "\\")


def deep_in(folder):
    """A folder whose path is odd, and longer than 260 characters."""
    return folder.joinpath(ODD, *["long" * 20] * 3)


def tenure(*arguments, program=EXE, **options):
    return command.tenure(program, *arguments, program=RUN, **options)


def as_json(*arguments, **options):
    return json.loads(tenure(*arguments, "--json", **options).stdout)


def failure(*arguments, **options):
    done = tenure(*arguments, status=1, **options)
    assert done.stdout == ""
    return done.stderr


def compile_program(source, program, *options):
    line = [ROOT / "scripts/windows/cc", "-Wall", "-Werror", source, *options, "-o", program]
    subprocess.run(line, check=True)
    return program
