"""A Python environment with the real tfgpu_stack, and stand-ins for TensorFlow and CUDA."""

import json
import os
import shutil
import subprocess
import sys
import venv

from rubies import ROOT
from standins import packages

PACKAGE = ROOT / "lib/python/tfgpu_stack"
LIBRARIES = [
    "libcublas.so.12",
    "libcudnn.so.9",
    "libcudart.so.12",
    "libcufft.so.11",
    "libcusolver.so.11",
    "libcusparse.so.12",
]
STACK = {
    "format": 1,
    "id": "2.22.0-cuda12.5",
    "title": "TensorFlow 2.22.0",
    "package": "tensorflow",
    "tensorflow": "2.22.0",
    "cuda": "12.5",
    "cudnn": "9.10",
    "libraries": LIBRARIES,
    "nvidia": {"nvidia-a": "1"},
}
# From the real wheel, whose build info names no CUDA.
NEEDS = """Requires-Dist: protobuf<8.0.0,>=6.31.1
Requires-Dist: numpy>=1.26.0
Requires-Dist: nvidia-cublas-cu12<13.0,>=12.5.3.2; extra == "and-cuda"
Requires-Dist: nvidia-cudnn-cu12<10.0,>=9.10.2.21; extra == "and-cuda"
"""
RTX_3090 = ("NVIDIA GeForce RTX 3090", "8.6")
TFGPU = [sys.executable, "-BIS", ROOT / "lib/python/tfgpu_cli"]


class Environment:
    def __init__(self, folder):
        self.folder = folder
        venv.create(folder, symlinks=True)
        self.site = next(folder.glob("lib/*/site-packages"))

    def add(self, files):
        for name, content in files.items():
            (self.site / name).parent.mkdir(parents=True, exist_ok=True)
            (self.site / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )

    def add_tensorflow(self, release="2.22.0"):
        self.add(packages.tensorflow_files(release, [], "12", "9"))
        self.record("tensorflow", release, NEEDS)

    def record(self, name, version, metadata=""):
        for old in self.site.glob(f"{name}-*.dist-info"):
            shutil.rmtree(old)
        self.add({f"{name}-{version}.dist-info/METADATA": metadata})

    def add_cuda(self):
        files = {f"nvidia/cublas/lib/{name}": packages.library(name) for name in LIBRARIES}
        self.add(files | {"nvidia_a-1.dist-info/RECORD": "".join(f"{name},,\n" for name in files)})

    def add_stack(self):
        shutil.copytree(PACKAGE, self.site / "tfgpu_stack")
        shutil.copy(PACKAGE.with_suffix(".pth"), self.site)
        self.describe()

    def describe(self, **changes):
        self.add({"tfgpu_stack/stack.json": json.dumps(STACK | changes)})

    def run(self, command, gpu, env):
        """`gpu` is how the stand-in TensorFlow's cards behave, and None that it has none."""
        env = {"PATH": os.environ["PATH"], **env}
        if gpu:
            env["HOMEBREW_STANDIN_GPU"] = gpu
        return subprocess.run(command, env=env, cwd=self.folder, capture_output=True, text=True)

    def python(self, code="import tensorflow", **env):
        return self.run([self.folder / "bin/python", "-c", code], None, env)

    def verify(self, *arguments, gpu="works", **env):
        return self.run(
            [self.folder / "bin/python", "-m", "tfgpu_stack", "verify", *arguments], gpu, env
        )

    def brew(self, *arguments, gpu="works", driver="580.95.05", cards=(RTX_3090,), **env):
        """`brew tfgpu`, with the environment activated."""
        smi = packages.nvidia_smi(self.folder / "smi", driver, *cards)
        homebrew = {
            "TFGPU_PROGRAM": "brew tfgpu",
            "HOMEBREW_CELLAR": str(self.folder.parent / "Cellar"),
        }
        return self.run(
            [*TFGPU, *arguments],
            gpu,
            homebrew | env | {"HOMEBREW_PATH": f"{self.folder}/bin:{smi}"},
        )
