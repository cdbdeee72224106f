"""The table of platforms, and each one's binaries, which zig builds in build/dist."""

import os
import subprocess
import sys
import sysconfig
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
DEV = Path(os.environ["TENURE_DEV"])


def run(*command: str | Path, cwd: Path = ROOT) -> str:
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{command[0]} failed.")
    return done.stdout


@dataclass(frozen=True)
class Platform:
    name: str
    zig: str
    library: str
    wheel: str
    node: str
    dotnet: str
    gem: str | None = None
    rubies: Sequence[str] = ()
    program_suffix: str = ""
    python_module: str = "_native.abi3.so"
    archive: str = "tar.gz"

    @property
    def folder(self) -> Path:
        return ROOT / "build/dist" / self.name

    @property
    def core(self) -> list[Path]:
        """What every package carries, side by side."""
        programs = [name + self.program_suffix for name in ("tenure", "tenure-worker")]
        return [self.folder / "core" / name for name in (self.library, *programs)]

    def python_headers(self) -> Path:
        """The stable ABI is the same wherever a long has 64 bits, which on Windows it has not."""
        windows = "windows" in self.zig
        return DEV / "conda/windows/include" if windows else Path(sysconfig.get_path("include"))

    def numpy_headers(self) -> Path:
        """Those of NumPy's wheel for this platform, at the version that the tests use."""
        site = DEV / f"numpy/{version('numpy')}-{self.name}"
        if not (site / "numpy").exists():
            options = "--no-compile", "--only-binary=:all:", "--platform", self.wheel
            run("pip", "install", "-q", *options, "--target", site, f"numpy=={version('numpy')}")
        return site / "numpy/_core/include"

    def configure(self) -> None:
        settings = {
            "CMAKE_TOOLCHAIN_FILE": ROOT / "cmake/zig.cmake",
            "ZIG_TARGET": self.zig,
            "CMAKE_C_COMPILER_LAUNCHER": "",  # zig has a cache of its own
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_INSTALL_LIBDIR": "lib",
            "Python_INCLUDE_DIRS": self.python_headers(),
            "Python_NumPy_INCLUDE_DIRS": self.numpy_headers(),
            "NODE_API_INCLUDE": DEV / "npm/node-api-headers/include",
            "RUBIES": ";".join(self.rubies),
            "RUBY_PREFIX": DEV / "conda/ruby-",
        }
        defines = [f"-D{name}={value}" for name, value in settings.items()]
        run("cmake", "-S", HERE, "-B", self.folder, "-G", "Ninja", *defines)

    def build(self, *targets: str) -> None:
        """Builds the core, and those extensions."""
        jobs = str(os.cpu_count())
        run("cmake", "--build", self.folder, "-j", jobs, "--target", "core/all", *targets)


PLATFORMS = {
    name: Platform(name, **row)
    for name, row in tomllib.loads((HERE / "platforms.toml").read_text()).items()
}
