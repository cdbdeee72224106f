"""What can be seen of every platform's packages without running them."""

import io
import json
import os
import re
import subprocess
import tarfile
import zipfile

import pytest
from binaries import DEV, PLATFORMS, ROOT
from user import package

BUILT = [PLATFORMS[name] for name in os.environ["TENURE_PLATFORMS"].split()]


def files_of(path):
    """Each file's bytes, by its path."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    with tarfile.open(path) as outer:
        is_gem = path.suffix == ".gem"
        inner = io.BytesIO(outer.extractfile("data.tar.gz").read()) if is_gem else None
        archive = tarfile.open(fileobj=inner) if is_gem else outer
        return {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}


@pytest.mark.parametrize("platform", BUILT, ids=lambda platform: platform.name)
def test_every_package_has_the_same_core_and_no_engine(platform):
    places = {
        f"*{platform.name}.{platform.archive}": "/",
        f"*{platform.wheel}.whl": "tenure/",
        "*.tgz": f"/prebuilt/{platform.node}/",
        "*.nupkg": f"runtimes/{platform.dotnet}/native/",
    }
    if platform.gem:
        places[f"*{platform.gem}.gem"] = "/native/" if platform.rubies else "/prebuilt/"
    for pattern, folder in places.items():
        files = files_of(package(pattern))
        for built in platform.core:
            found = [data for name, data in files.items() if name.endswith(folder + built.name)]
            assert found == [built.read_bytes()], (pattern, built.name)
        for name, data in files.items():
            assert len(data) < 4 << 20, name  # the smallest engine has 6 MiB
            assert bytes(ROOT) + b"/" not in data and bytes(DEV) not in data, name
            assert not name.endswith(".pdb"), name


def test_windows_binaries_export_the_header_and_need_only_what_windows_10_has():
    windows = PLATFORMS["win-x64"]
    stock = r"(kernel32|advapi32|api-ms-win-core-synch-l1-2-0|api-ms-win-crt-[a-z]+-l1-1-0)\.dll"
    others = {
        windows.core[0]: set(),
        windows.core[1]: {windows.library},
        windows.core[2]: set(),
        windows.folder / "python/_native.pyd": {windows.library, "python3.dll"},
        windows.folder / "node/tenure.node": {windows.library},
    }
    for file, allowed in others.items():
        headers = subprocess.check_output(["llvm-objdump-14", "-p", file], text=True)
        imports = {name.lower() for name in re.findall("DLL Name: (.*)", headers)}
        assert {name for name in imports if not re.fullmatch(stock, name)} == allowed, file
        assert "api-ms-win-crt-runtime-l1-1-0.dll" in imports, file  # UCRT, as the engines have
        assert b".pdb" not in file.read_bytes(), file
        if file.name == windows.library:
            exports = re.findall(r"0x\w+ +(\w+)$", headers.split("Export Table:")[1], re.M)
            public = (ROOT / "tests/abi/public.txt").read_text()
            assert sorted(exports) == sorted(re.findall(r"^function (\w+)", public, re.M))


@pytest.mark.parametrize("tag", [each.wheel for each in BUILT if "linux" in each.wheel])
def test_auditwheel_accepts_the_wheel(tag):
    report = json.loads(
        subprocess.check_output(["auditwheel", "show", "--json", package(f"*{tag}.whl")])
    )
    _, major, minor, machine = report["overall_tag"].split("_", 3)
    assert (int(major), int(minor)) <= (2, 28) and tag.endswith(machine)
    assert not report["external_libs"]


def test_the_npm_tarball_has_all_that_one_from_source_has():
    listed = subprocess.check_output(["npm", "pack", "--dry-run", "--json", "--offline"], cwd=ROOT)
    sources = {f"package/{file['path']}" for file in json.loads(listed)[0]["files"]}
    assert {name for name in files_of(package("*.tgz")) if "/prebuilt/" not in name} == sources
