"""The macOS stacks against TensorFlow's real wheel, which is not run, and configure scripts."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from rubies import ROOT
from standins import macos
from tfgpu.files.yaml_tree import Problems
from tfgpu.measuring import clients
from tfgpu.model import matrix

pytestmark = pytest.mark.install

STACK = "1.1.0-cuda8.0-macos"


@pytest.fixture(scope="module")
def otool(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("llvm") / "env"
    subprocess.run(
        ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "llvm-tools"], check=True
    )

    def read(file, command):
        listing = subprocess.check_output([prefix / "bin/llvm-otool", "-l", file], text=True)
        return re.findall(rf"cmd {command}\n.*\n +(?:name|path) (.+) \(offset", listing)

    return read


def test_every_cuda_library_of_the_wheel_is_found_through_its_rpath(homebrew, otool, tmp_path):
    facts = matrix.load(ROOT / "matrix", Problems())
    lock = matrix.load_locks(ROOT / "matrix", facts, Problems())[STACK]
    mac = macos.Mac(tmp_path, macos.ruby_macho(homebrew))
    lib = mac.keg / "libexec/cuda/lib"
    with clients.unpacked(
        facts.stacks[STACK], [package for package in lock.pip if package.name == "tensorflow-gpu"]
    ) as folder:
        main = folder / "tensorflow/python/_pywrap_tensorflow_internal.so"
        assert otool(main, "LC_RPATH")[0].startswith("$ORIGIN/")
        code = main.read_bytes()[1 << 16 :]
        mac.install(
            STACK,
            "tensorflow-gpu",
            {"cudnn": macos.cudnn_archive(5)},
            step="link",
            folder=str(folder),
        )

        assert main.read_bytes()[1 << 16 :] == code
        linked = {file: otool(file, "LC_LOAD_DYLIB") for file in folder.rglob("*.so")}
        needs = {
            file: [name[7:] for name in names if name.startswith("@rpath/")]
            for file, names in linked.items()
        }
        assert {file.name: len(names) for file, names in needs.items() if names} == {main.name: 5}
        for file, names in needs.items():
            assert otool(file, "LC_RPATH") == [str(lib)] * bool(names)
            assert all((lib / name).exists() for name in names)


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("python") / "env"
    packages = ["python=3.6", "numpy", "swig"]
    subprocess.run(
        ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages], check=True
    )
    return {"HOMEBREW_TFGPU_PYTHON": str(prefix / "bin/python")}


@pytest.mark.parametrize(
    ("stack", "cudnn", "bazel", "file", "line"),
    [
        (
            "1.1.0-cuda8.0-macos-source",
            5,
            "0.4.2",
            ".tfgpu/configure/environment",
            "CAPABILITIES=3.0,5.2\n",
        ),
        (
            "1.1.0-cuda7.5-macos-source",
            4,
            "0.4.2",
            ".tfgpu/configure/environment",
            "TF_CUDNN_VERSION=4\n",
        ),
        (
            "0.9.0-cuda7.5-macos-source",
            2,
            "0.2.0",
            "tensorflow/core/common_runtime/gpu/gpu_device.cc",
            '{CudaVersion("3.0"), CudaVersion("5.2"),}',
        ),
    ],
)
def test_the_releases_own_configure_takes_the_recipe(
    homebrew, python, tmp_path, stack, cudnn, bazel, file, line
):
    """With uname and sed faked, and stand-ins for CUDA and Bazel."""
    tree = Path(os.environ.get("TFGPU_TEST_UPSTREAM", "/nowhere"), stack.partition("-")[0])
    if not tree.is_dir():
        pytest.skip(f"TFGPU_TEST_UPSTREAM names no folder that holds the source of {tree.name}")
    mac = macos.Mac(tmp_path, macos.ruby_macho(homebrew))
    shutil.copytree(tree, mac.tree, symlinks=True, dirs_exist_ok=True)
    archives = {"cudnn": macos.cudnn_archive(cudnn), "bazel-source": macos.bazel_source(bazel, {})}
    mac.install(
        stack, "libtensorflow", archives, env=python, step="configure", cards=["3.0", "5.2"]
    )
    assert line in (mac.tree / file).read_text()
