"""Reads TensorFlow's real wheels. Set TFGPU_TEST_WHEELS to a folder to keep them between runs."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tfgpu.measuring import kernels

pytestmark = pytest.mark.install

# By file: its SHA-256, its main library, and that library's groups as (containers, machine code,
# PTX). The figures were measured apart from this reader, and leave out __nv_relfatbin as cuobjdump
# does.
WHEELS = {
    "tensorflow_gpu-1.1.0-cp36-cp36m-macosx_10_11_x86_64.whl": (
        "0d95436c98ef29aedf71ef731fe01809f2dfed3080a3bcb7ecc704fed1c78b6c",
        "tensorflow/python/_pywrap_tensorflow_internal.so",
        [(130, [30, 35, 52], [30, 35, 52])],
    ),
    "tensorflow_gpu-1.1.0-cp36-cp36m-manylinux1_x86_64.whl": (
        "707e2f5aad075a364840aa5ebbbf8b786bc1eecb40d3c32c72584192910068b3",
        "tensorflow/python/_pywrap_tensorflow_internal.so",
        [(130, [30, 35, 52], [30, 35, 52])],
    ),
    "tensorflow_gpu-1.4.1-cp36-cp36m-manylinux1_x86_64.whl": (
        "989232612b97c5fb3e50942a587bcbdcdcac029d47f4cf940f782f36923ceae5",
        "tensorflow/python/_pywrap_tensorflow_internal.so",
        [(157, [30, 35, 37, 52, 60, 61], [30, 35, 37, 52, 60, 61])],
    ),
    "tensorflow_gpu-1.13.1-cp37-cp37m-manylinux1_x86_64.whl": (
        "931c7d49b1757a0a6f3c577ab465cc53d0c4984ef766122f4f48159f5acdec81",
        "tensorflow/python/_pywrap_tensorflow_internal.so",
        [
            (209, [35, 37, 52, 60, 61, 70], [35, 37, 52, 60, 61, 70]),
            (1, [35, 37, 52, 60, 61, 70], []),
        ],
    ),
    "tensorflow_gpu-1.15.5-cp37-cp37m-manylinux2010_x86_64.whl": (
        "d0f9afbdc4d3d66870e626462733ac0ea92757b0c2c92279305d13b12a2f84e8",
        "tensorflow_core/python/_pywrap_tensorflow_internal.so",
        [
            (228, [35, 37, 52, 60, 61, 70], [35, 37, 52, 60, 61, 70]),
            (1, [35, 37, 52, 60, 61, 70], []),
        ],
    ),
    "tensorflow-2.3.4-cp38-cp38-manylinux2010_x86_64.whl": (
        "348090e6a86eee4b75eef5f72786da440c5fbf7b31bbd189758436025c0a23a9",
        "tensorflow/python/_pywrap_tensorflow_internal.so",
        [(240, [35, 37, 52, 60, 61, 70], [70]), (1, [35, 37, 52, 60, 61, 70], [])],
    ),
    "tensorflow-2.13.1-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl": (
        "c2f109daa5d0cbabb3df5fdebcde0ca895d891e18d03e08cb6742c96a6be7012",
        "tensorflow/libtensorflow_cc.so.2",
        [
            (1887, [35, 50, 60, 70, 75], [80]),
            (244, [35, 50, 60, 70, 75, 80], [80]),
            (1, [35, 50, 60, 70, 75, 80], []),
        ],
    ),
    "tensorflow-2.14.1-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl": (
        "c9aa05a98450fa5bc4efd529383b7d15c10ec12b0238a6744baa1508c4bfa4d5",
        "tensorflow/libtensorflow_cc.so.2",
        [
            (1149, [35, 50, 60, 70, 75], [80]),
            (244, [35, 50, 60, 70, 75, 80], [80]),
            (1, [35, 50, 60, 70, 75, 80], []),
        ],
    ),
    "tensorflow-2.16.2-cp312-cp312-manylinux_2_17_x86_64.manylinux2014_x86_64.whl": (
        "5badc6744672a3181c012b6ab2815975be34d0573db3b561383634acc0d46a55",
        "tensorflow/libtensorflow_cc.so.2",
        [
            (1149, [50, 60, 70, 80], [90]),
            (272, [50, 60, 70, 80, 90], [90]),
            (1, [50, 60, 70, 80, 90], []),
        ],
    ),
    "tensorflow-2.17.1-cp312-cp312-manylinux_2_17_x86_64.manylinux2014_x86_64.whl": (
        "0c3452ab09940cbc3be896641b256855ba92154b79a90c864c5b2be79db78a64",
        "tensorflow/libtensorflow_cc.so.2",
        [
            (1149, [60, 70, 80, 89], [90]),
            (273, [60, 70, 80, 89, 90], [90]),
            (1, [60, 70, 80, 89, 90], []),
        ],
    ),
    "tensorflow-2.22.0-cp312-cp312-manylinux_2_27_x86_64.whl": (
        "f27fe0cc44131c88943ab59a1b3f9339c0be7c9b83b8540b547387c8900c7dae",
        "tensorflow/libtensorflow_cc.so.2",
        [(1149, [60, 70, 80, 89], [90]), (244, [60, 70, 80, 89, 90], [90])],
    ),
}
# By release: the PTX of the generated kernels, then of the others, as (version, exact).
PTX = {
    "2.14.1": [("7.1", False), ("7.8", False)],
    "2.16.2": [("8.0", True), ("8.1", False)],
    "2.22.0": [("8.5", False), ("8.3", False)],
}


def download(name, folder):
    if not (folder / name).exists():
        project, version, python, abi, platforms = name.removesuffix(".whl").split("-")
        options = [
            f"--python-version={python[2:]}",
            f"--abi={abi}",
            f"--platform={platforms.split('.')[0]}",
        ]
        pip = [sys.executable, "-m", "pip", "download", "--quiet"]
        options += ["--no-deps", "--only-binary=:all:"]
        subprocess.run([*pip, *options, f"--dest={folder}", f"{project}=={version}"], check=True)
    return folder / name


def figures(group):
    machine_code = [sm.number for sm in group.sm]
    return group.containers, machine_code, [ptx.capability.number for ptx in group.ptx]


@pytest.mark.parametrize("name", WHEELS)
def test_a_real_wheel_has_the_kernels_on_record(tmp_path, name):
    sha256, main_library, expected = WHEELS[name]
    path = download(name, Path(os.environ.get("TFGPU_TEST_WHEELS") or tmp_path))
    with path.open("rb") as file:
        assert hashlib.file_digest(file, "sha256").hexdigest() == sha256

    (groups,) = [
        library.groups for library in kernels.read(path) if library.name.endswith(main_library)
    ]
    assert [figures(group) for group in groups] == expected
    if versions := PTX.get(name.split("-")[1]):
        assert [(str(ptx.version), ptx.exact) for group in groups for ptx in group.ptx] == versions
