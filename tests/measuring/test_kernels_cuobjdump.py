"""Compiles libraries with nvcc and compares the reader with NVIDIA's own.

TFGPU_TEST_CUOBJDUMP names cuobjdump, and TFGPU_TEST_NVCC one or more compilers.
"""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from tfgpu.measuring import kernels

CUOBJDUMP = os.environ.get("TFGPU_TEST_CUOBJDUMP")
COMPILERS = [path for path in os.environ.get("TFGPU_TEST_NVCC", "").split(os.pathsep) if path]
SOURCE = Path(__file__).parents[1] / "samples" / "kernels" / "twice.cu"

# Each source file becomes a container. The family target takes nvcc 12.9 or later.
TARGETS = {
    "both": [
        "compute_75,code=[sm_75,compute_75]",
        "compute_86,code=sm_86",
        "compute_120,code=[sm_120,compute_120]",
    ],
    "ptx_only": ["compute_90,code=compute_90"],
    "suffixed": [
        "compute_90a,code=[sm_90a,compute_90a]",
        "compute_100f,code=[sm_100f,compute_100f]",
    ],
}
FLAGS = {
    "default": [],
    "uncompressed": ["--no-compress"],
    "lz4": ["-Xfatbin=-compress-all", "--compress-mode=speed"],
    "zstd": ["-Xfatbin=-compress-all", "--compress-mode=size"],
    "device link": ["-rdc=true"],
}

pytestmark = pytest.mark.skipif(
    not (CUOBJDUMP and COMPILERS), reason="set TFGPU_TEST_CUOBJDUMP and TFGPU_TEST_NVCC"
)


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compile_library(nvcc, flags, folder):
    compiler = [nvcc, "-ccbin=g++", "-Xcompiler=-fPIC"]
    links_on_device = "-rdc=true" in flags
    for name, targets in TARGETS.items():
        if links_on_device:
            targets = TARGETS["both"]  # A device link takes objects with the same targets.
        gencode = [f"-gencode=arch={target}" for target in targets]
        files = ["-c", SOURCE, "-o", folder / f"{name}.o"]
        run(*compiler, *flags, *gencode, f"-Dtwice={name}", *files)
    if links_on_device:
        files = [*folder.glob("*.o"), "-o", folder / "link.o"]
        run(*compiler, *gencode, "-dlink", "-cudadevrt=none", *files)
    run("g++", "-shared", *sorted(folder.glob("*.o")), "-o", folder / "library.so")
    return folder / "library.so"


def by_cuobjdump(library):
    found = Counter()
    for entry in run(CUOBJDUMP, "--dump-elf", "--dump-ptx", library).split("\nFatbin ")[1:]:
        target = re.search(r"^arch = sm_(\w+)", entry, re.MULTILINE)[1]
        if entry.startswith("ptx"):
            found["ptx", target, re.search(r"^\.version (\S+)", entry, re.MULTILINE)[1]] += 1
        else:
            # Machine code for a family runs on the same cards as plain machine code.
            found["sm", target.removesuffix("f")] += 1
    return found


def by_reader(library):
    found = Counter()
    for group in kernels.read(library)[0].groups:
        for sm in group.sm:
            suffix = "a" if sm in group.exact_sm else ""
            found["sm", f"{sm.number}{suffix}"] += group.containers
        for ptx in group.ptx:
            target = f"{ptx.capability.number}{ptx.suffix}"
            found["ptx", target, str(ptx.version)] += group.containers
    return found


@pytest.mark.parametrize("flags", FLAGS)
@pytest.mark.parametrize("nvcc", COMPILERS)
def test_the_reader_agrees_with_cuobjdump(tmp_path, nvcc, flags):
    library = compile_library(nvcc, FLAGS[flags], tmp_path)
    expected = by_cuobjdump(library)
    assert ("sm", "86") in expected
    assert by_reader(library) == expected
