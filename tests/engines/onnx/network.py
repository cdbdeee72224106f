"""Starting the engine, loading, running and exiting ask for no socket.

The traced process is refused every socket, so even a failure of this test sends nothing.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

USE = """
import os, sys, time, pathlib, numpy, libtenure
model = pathlib.Path(os.environ["TENURE_DEV"], "made/batch.onnx")
[y] = libtenure.Tenure(sys.argv[1]).run(model, {"x": numpy.ones((1, 3), "float32")}, 1, threads=2)
assert y.tolist() == [[3, 3, 3]]
time.sleep(1)
"""


def sockets_asked_for(program):
    with tempfile.TemporaryDirectory() as home:
        log = Path(home, "trace")
        # Nothing here switches telemetry off, as the marks of a CI machine would.
        environment = {"HOME": home, "PYTHONDONTWRITEBYTECODE": "1"}
        environment |= {k: os.environ[k] for k in ("PATH", "TENURE_DEV", "TENURE_ONNXRUNTIME")}
        strace = [
            "strace",
            "-f",
            "-o",
            log,
            "-e",
            "trace=socket",
            "-e",
            "inject=socket:error=EACCES",
        ]
        command = [*strace, sys.executable, "-c", program, Path(sys.argv[1]).resolve()]
        subprocess.run(command, env=environment, cwd=Path(__file__).parent, check=True)
        assert os.listdir(home) == ["trace"], (
            f"files were left in the home folder: {os.listdir(home)}"
        )
        return [line for line in log.read_text().splitlines() if "socket(" in line]


assert sockets_asked_for("import ctypes; ctypes.CDLL(None).socket(2, 1, 0)"), "strace sees nothing"
asked = sockets_asked_for(USE)
assert not asked, asked
