"""A small matrix of stand-ins on the project's real facts, which the real generator locks."""

import json
import os
import shutil
import subprocess
import sys

from ruamel.yaml import YAML

from rubies import ROOT
from standins import packages
from standins.server import Server


def real(file):
    """A file of the project's matrix, with every scalar as text."""
    return YAML(typ="base").load(ROOT / "matrix" / file)


class World:
    def __init__(self, folder):
        self.folder = folder
        self.server = Server()
        self.matrix = folder / "matrix"
        self.tap = folder / "tap"
        shutil.copytree(ROOT / "matrix/machines", self.matrix / "machines")
        for file in ("tap.yaml", "cards.yaml"):
            shutil.copy(ROOT / "matrix" / file, self.matrix)
        facts = real("cuda.yaml")
        for version, cuda in facts["cuda"].items():
            if "pip" in cuda:
                cuda["pip"] = [f"nvidia-{name}-cu{version[:2]}" for name in ("cublas", "cuda-nvcc")]
        self.write("cuda.yaml", cuda=facts["cuda"], cudnn=facts["cudnn"])
        packages.add_python(self.server)

    @property
    def mirrors(self):
        return {
            "HOMEBREW_PIP_INDEX_URL": self.server.index,
            "HOMEBREW_TFGPU_CONDA_CHANNEL": self.server.channel,
        }

    def write(self, file, **sections):
        (self.matrix / file).write_text(json.dumps({"format": 1, **sections}, indent=1))

    @property
    def environment(self):
        own = {"UV_DEFAULT_INDEX": self.server.index, "XDG_CACHE_HOME": str(self.folder / "cache")}
        own |= {
            "MAMBA_ROOT_PREFIX": str(self.folder / "mamba"),
            "HOME": str(self.folder),
            "MAMBA_USE_SHARDS": "false",
        }
        return {**os.environ, **self.mirrors, **own}

    def command(self, *arguments):
        return [sys.executable, "-m", "tfgpu", *arguments, "--matrix", self.matrix]

    def tfgpu(self, *arguments, check=True):
        run = subprocess.run(
            self.command(*arguments), capture_output=True, text=True, env=self.environment
        )
        assert "Traceback" not in run.stderr and (run.returncode == 0 or not check), (
            run.stdout + run.stderr
        )
        return run

    def render(self):
        self.tfgpu("lock")
        self.tfgpu("render", "--out", self.tap)
        return self.tap

    def add_nvidia_packages(self):
        for cuda, cudnn, sm in (
            ("11", "8.7.0", [35, 50, 60, 70, 80, 90]),
            ("12", "9.10.2", [50, 60, 70, 80, 90]),
        ):
            self.server.add_wheel(
                f"nvidia-cublas-cu{cuda}", f"{cuda}.1", packages.nvidia_files("cublas", cuda, sm)
            )
            self.server.add_wheel(
                f"nvidia-cudnn-cu{cuda}", cudnn, packages.nvidia_files("cudnn", cudnn[0], sm)
            )
            tools = {
                "nvidia/cuda_nvcc/bin/ptxas": "#!/bin/sh\necho keg",
                "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc": "",
            }
            self.server.add_wheel(f"nvidia-cuda-nvcc-cu{cuda}", f"{cuda}.1", tools)
        self.server.add_wheel("six", "1.0", {"six.py": "origin = 'keg'"})

    def add_tensorflow(self, version, sm, cublas, cudnn, package="tensorflow"):
        files = packages.tensorflow_files(version, [{"sm": sm}], cublas, cudnn)
        self.server.add_wheel(package, version, files, ["six"])

    def add_wheel_stacks(self):
        """2.22.0 for 6.0 to 9.0, 2.14.1 from 3.5, and 1.4.1 with NVIDIA's archives for 3.0."""
        self.add_nvidia_packages()
        self.add_tensorflow("2.22.0", [60, 70, 80, 90], "12", "9")
        self.add_tensorflow("2.14.1", [35, 50, 60, 70, 80], "11", "8")
        self.add_tensorflow("1.4.1", [30, 35, 52, 60], "8.0", "6", "tensorflow-gpu")
        python = packages.PYTHON_VERSION
        measured = {"source": "measured"}
        self.write(
            "wheels.yaml",
            tensorflow={
                "2.22.0": measured,
                "2.14.1": measured,
                "1.4.1": {"package": "tensorflow-gpu", "avx": False, **measured},
            },
            archives={
                "cuda-8": self.server.add_archive(
                    "cuda_8.0.61_linux-run", packages.cuda_8_installer()
                ),
                "cudnn-6": self.server.add_archive(
                    "cudnn-8.0-linux-x64-v6.0.tgz", packages.cudnn_archive(6)
                ),
            },
            stacks={
                "2.22.0-cuda12.5": {
                    "tensorflow": "2.22.0",
                    "cuda": "12.5",
                    "cudnn": "9",
                    "python": python,
                },
                "2.14.1-cuda11.8": {
                    "tensorflow": "2.14.1",
                    "cuda": "11.8",
                    "cudnn": "8.7",
                    "python": python,
                },
                "1.4.1-cuda8.0": {
                    "tensorflow": "1.4.1",
                    "cuda": "8.0",
                    "cudnn": "6",
                    "python": python,
                    "libraries": "archives",
                    "archives": {"cuda": "cuda-8", "cudnn": "cudnn-6"},
                },
            },
        )
