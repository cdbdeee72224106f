"""The table of platforms, and each one's binaries, which zig builds in build/dist."""

import os
import subprocess
import sys
import sysconfig
import tomllib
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
    gem: str
    rubies: list[str]

    @property
    def folder(self) -> Path:
        return ROOT / "build/dist" / self.name

    @property
    def core(self) -> list[Path]:
        """What every package carries, side by side."""
        return [self.folder / "core" / name for name in (self.library, "tenure", "tenure-worker")]

    def numpy_headers(self) -> Path:
        """Those of NumPy's wheel for this platform, at the version that the tests use."""
        site = DEV / f"numpy/{version('numpy')}-{self.name}"
        if not (site / "numpy").exists():
            options = "--no-compile", "--only-binary=:all:", "--platform", self.wheel
            run("pip", "install", "-q", *options, "--target", site, f"numpy=={version('numpy')}")
        return site / "numpy/_core/include"

    def build(self) -> None:
        settings = {
            "CMAKE_TOOLCHAIN_FILE": ROOT / "cmake/zig.cmake",
            "ZIG_TARGET": self.zig,
            "CMAKE_C_COMPILER_LAUNCHER": "",  # zig has a cache of its own
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_INSTALL_LIBDIR": "lib",
            "Python_EXECUTABLE": sys.executable,
            # The stable ABI is the same wherever a long has 64 bits.
            "Python_INCLUDE_DIR": sysconfig.get_path("include"),
            "Python_NumPy_INCLUDE_DIR": self.numpy_headers(),
            "NODE_API_INCLUDE": DEV / "npm/node-api-headers/include",
            "RUBIES": ";".join(self.rubies),
            "RUBY_PREFIX": DEV / "conda/ruby-",
        }
        defines = [f"-D{name}={value}" for name, value in settings.items()]
        run("cmake", "-S", HERE, "-B", self.folder, "-G", "Ninja", *defines)
        run("cmake", "--build", self.folder, "-j", str(os.cpu_count()))


PLATFORMS = {
    name: Platform(name, **row)
    for name, row in tomllib.loads((HERE / "platforms.toml").read_text()).items()
}
