"""Builds the packages of those platforms, or of all, into a folder.

Each is what the language's own tool makes of the checkout, with the binaries added.
"""

import argparse
import json
import re
import shutil
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

from binaries import HERE, PLATFORMS, ROOT, Platform, run

VERSION = re.findall(r'#define TN_VERSION "(.+)"', (ROOT / "include/tenure.h").read_text())[0]


def copy(files: Iterable[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copy(file, folder)


def archives(platforms: list[Platform], work: Path, out: Path) -> None:
    for platform in platforms:
        platform.build()
        name = f"tenure-{VERSION}-{platform.name}"
        run("cmake", "--install", platform.folder / "core", "--prefix", work / name)
        if platform.archive == "zip":
            shutil.make_archive(str(out / name), "zip", work, name)
        else:
            run("tar", "-czf", out / f"{name}.tar.gz", "--owner=0", "--group=0", name, cwd=work)


def wheels(platforms: list[Platform], work: Path, out: Path) -> None:
    for platform in platforms:
        platform.build("_native")
        added = work / platform.name
        copy([*platform.core, platform.folder / "python" / platform.python_module], added)
        settings = {
            "wheel.cmake": "false",
            "wheel.platlib": "true",
            "wheel.tags": f"cp311-abi3-{platform.wheel}",
            f"wheel.force-include.{added}": "tenure",
        }
        options = [f"--config-settings={name}={value}" for name, value in settings.items()]
        run("pip", "wheel", "-q", "--no-build-isolation", "--no-deps", "-w", out, ".", *options)


def npm(platforms: list[Platform], work: Path, out: Path) -> None:
    """It keeps the sources, for React Native and for systems that it has no binaries for."""
    with tarfile.open(work / run("npm", "pack", "-s", "--pack-destination", work).strip()) as tar:
        tar.extractall(work, filter="data")
    package = work / "package"
    for platform in platforms:
        platform.build("tenure_node")
        folder = package / "bindings/node/prebuilt" / platform.node
        copy([*platform.core, platform.folder / "node/tenure.node"], folder)
    manifest = json.loads((package / "package.json").read_text())
    manifest["files"].append("/bindings/node/prebuilt")
    del manifest["scripts"], manifest["dependencies"]["node-api-headers"]
    (package / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
    run("npm", "pack", "-s", "--pack-destination", out, cwd=package)


def nuget(platforms: list[Platform], work: Path, out: Path) -> None:
    for platform in platforms:
        platform.build()
        copy(platform.core, work / "runtimes" / platform.dotnet / "native")
    dotnet = ROOT / "bindings/dotnet/dev", "dotnet"
    options = "-m:1", "--artifacts-path", work / "artifacts", f"-p:TenureRuntimes={work}/runtimes"
    run(*dotnet, "pack", "bindings/dotnet/Tenure", *options, "-o", out)


def gems(platforms: list[Platform], work: Path, out: Path) -> None:
    # For other platforms, and for Rubies newer than those of the table.
    run("gem", "build", "--silent", "tenure.gemspec", "-o", out / f"tenure-{VERSION}.gem")
    for platform in platforms:
        if not platform.gem:
            continue
        platform.build(*(f"ruby_{ruby}" for ruby in platform.rubies))
        folder = work / platform.name
        if platform.rubies:
            library = folder / "bindings/ruby/lib/tenure"
            copy(platform.core, library / "native")
            for ruby in platform.rubies:
                copy([platform.folder / "ruby" / ruby / "native.so"], library / ruby)
        else:
            copy(platform.core, folder / "bindings/ruby/ext/tenure/prebuilt")
        run("ruby", HERE / "gem.rb", out, platform.gem, *platform.rubies, cwd=folder)


KINDS = {pack.__name__: pack for pack in (archives, wheels, npm, nuget, gems)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("platforms", nargs="*")
    parser.add_argument("--only", action="append", choices=KINDS, help="a kind of package")
    arguments = parser.parse_args()
    if unknown := set(arguments.platforms) - PLATFORMS.keys():
        parser.error(f"{', '.join(unknown)}: the platforms are {', '.join(PLATFORMS)}.")
    platforms = [PLATFORMS[name] for name in arguments.platforms or PLATFORMS]
    for platform in platforms:
        platform.configure()
    out = arguments.folder.resolve()
    out.mkdir(parents=True, exist_ok=True)
    for kind in arguments.only or KINDS:
        with tempfile.TemporaryDirectory() as work:
            KINDS[kind](platforms, Path(work), out)
    print(*sorted(out.iterdir()), sep="\n")


if __name__ == "__main__":
    main()
