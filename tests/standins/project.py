"""A user's machine without Homebrew: an index with stand-ins for the real stacks' packages, and kegs made of them."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pip
import uv

from rubies import ROOT, RUBIES
from standins.packages import library
from standins.server import Server

STACKS = json.loads((ROOT / "lib/data/packages.json").read_text())["stacks"]
NEWEST, OLD = "2.22.0-cuda12.5", "1.15.5-cuda10.0"
# As in 2.10, nothing tells the loader where NVIDIA's packages are. As in a keg, links beside it would.
TENSORFLOW = """import ctypes, os, numpy
__version__ = {version!r}
def cudnn():
    beside = os.path.join(os.path.dirname(__file__), "libcudnn.so.9")
    ctypes.CDLL(beside if os.path.exists(beside) else "libcudnn.so.9")
    print(*{{line.split(None, 5)[5].strip() for line in open("/proc/self/maps") if "libcudnn.so" in line}})
def main():
    print("saved_model_cli of", __version__)
"""
CUDNN = "import tensorflow; tensorflow.cudnn()"
FILL_KEG = """
tap, prefix, site, formula, stack = ARGV
%w[keg/keg install/startup].each { |name| require File.join(tap, "lib/tfgpu", name) }
request = TFGPU::Request.new(formula: "tensorflow-gpu", release: formula[/@(.*)/, 1], os: "linux",
                             capabilities: ["7.5"])
plan = TFGPU::Plan.new(TFGPU::Table.default, TFGPU::Table.default.stack(stack), request)
job = Struct.new(:plan, :prefix, :libexec).new(plan, prefix, File.join(prefix, "libexec"))
TFGPU::Keg.new(formula, prefix).write(plan.to_record)
TFGPU::Startup.new(job, File.join(prefix, "libexec/bin/python"), site).tap(&:install).write_launcher
"""
# CLI names the Ruby command of an earlier release.
BREW = """#!/bin/sh
shift
export HOMEBREW_PREFIX={prefix} HOMEBREW_CELLAR={prefix}/Cellar
[ -z "$CLI" ] || exec {ruby} -r"$CLI" -e 'exit TFGPU::CLI.run(ARGV, cellar: ENV["HOMEBREW_CELLAR"])' -- "$@"
TFGPU_PROGRAM="brew tfgpu" exec {python} -BIS {root}/lib/python/tfgpu_cli "$@"
"""


def described(stack):
    return json.loads(STACKS[stack]["files"]["tfgpu_stack/stack.json"])


def index():
    server, stack = Server(), described(NEWEST)
    for name, version in stack["nvidia"].items():
        part = name.split("-")[-2].replace("runtime", "cudart")
        sonames = [each for each in stack["libraries"] if each.lower().startswith(f"lib{part}")]
        files = {f"nvidia/{part}/lib/{soname}": library(soname) for soname in sonames}
        tools = {"nvidia/nvcc/bin/ptxas": "#!/bin/sh\necho the stack"} if part == "nvcc" else {}
        server.add_wheel(name, version, files | tools | {"nvidia/__init__.py": ""})
    for name, version, cuda in (
        ("tensorflow", "2.22.0", True),
        ("tensorflow", "2.22.1", True),
        ("tensorflow", "2.21.0", True),
        ("tensorflow-gpu", "2.9.0", True),
        ("tensorflow-cpu", "2.22.0", False),
        ("tensorflow-gpu", "1.15.5", True),
        ("tensorflow", "1.15.5", False),
    ):
        built = (
            f"is_cuda_build = {cuda}"
            if version < "2"
            else f"build_info = [('is_cuda_build', {cuda})]"
        )
        files = {
            "tensorflow/__init__.py": TENSORFLOW.format(version=version),
            f"tensorflow{'_core' * (version < '2')}/python/platform/build_info.py": built,
            f"{name.replace('-', '_')}-{version}.dist-info/entry_points.txt": (
                "[console_scripts]\nsaved_model_cli = tensorflow:main"
            ),
        }
        server.add_wheel(name, version, files, ["numpy>=1", "protobuf>=1", "keras"])
    for name in ("numpy", "protobuf", "keras"):
        for version in ("0.9", "1.0", "2.0"):
            server.add_wheel(name, version, {f"{name}/__init__.py": f"__version__ = '{version}'"})
    server.add_wheel("keras-hub", "1.0", {"keras_hub.py": "import keras"}, ["keras<2"])
    server.add_wheel(
        "nvidia-cudnn-cu13",
        "9.20",
        {"nvidia/cudnn/lib/libcudnn.so.9": library("libcudnn.so.9", "int x[9999]={1};")},
    )
    script = {
        "viewer.py": "",
        "viewer-1.0.dist-info/entry_points.txt": "[console_scripts]\nsaved_model_cli = viewer:x",
    }
    server.add_wheel("viewer", "1.0", script)
    server.add_wheel("torch", "2.0", {"torch.py": ""}, ["nvidia-cudnn-cu13"])
    return server


def contents(folder):
    """All that could be changed in a folder."""
    return {
        path: os.readlink(path)
        if path.is_symlink()
        else path.is_file() and hashlib.sha256(path.read_bytes()).digest()
        for path in folder.rglob("*")
    }


class Machine:
    """`brew` on its PATH is the tap's command alone."""

    def __init__(self, folder, server):
        self.folder, self.project, self.server = folder, folder / "my project", server
        self.venv, self.cellar, tools = (
            self.project / ".venv",
            folder / "brew/Cellar",
            folder / "bin",
        )
        for each in (self.project, self.cellar, folder / "brew/opt", tools):
            each.mkdir(parents=True)
        self.ruby = RUBIES[-1] if RUBIES else "ruby"
        (tools / "brew").write_text(
            BREW.format(ruby=self.ruby, python=sys.executable, root=ROOT, prefix=folder / "brew")
        )
        (tools / "brew").chmod(0o755)
        (tools / "uv").symlink_to(uv.find_uv_bin())
        self.env = {
            "PATH": f"{self.venv}/bin:{tools}:/usr/bin:/bin",
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "UV_LINK_MODE": "copy",
            **dict.fromkeys(
                ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "HOMEBREW_PIP_INDEX_URL"), server.index
            ),
        }

    def __call__(self, command, *arguments, check=True, cwd=".", **env):
        """A command alone is a line for the shell."""
        run = subprocess.run(
            [command, *arguments] if arguments else command,
            shell=not arguments,
            cwd=self.project / cwd,
            env=self.env | {name: str(value) for name, value in env.items()},
            capture_output=True,
            text=True,
        )
        assert (run.returncode == 0 or not check) and "Traceback" not in run.stderr, (
            run.stdout + run.stderr
        )
        return run

    def python(self, code, **env):
        """What the environment's Python prints. The start-up code must have nothing to say."""
        run = self("python", "-c", code, **env)
        assert not run.stderr
        return run.stdout.strip()

    def complaint(self):
        return self("python", "-c", "import tensorflow").stderr

    def fix(self):
        """Runs the command that the complaint gives."""
        self(self.complaint().splitlines()[0].rpartition("un: ")[2])

    def uv_project(self, *dependencies):
        python = "{}.{}".format(*sys.version_info)
        text = f'[project]\nname = "mine"\nversion = "1"\nrequires-python = ">={python}"\n'
        (self.project / "pyproject.toml").write_text(
            f"{text}dependencies = {json.dumps(dependencies)}\n"
        )

    def install_keg(self, stack=NEWEST, formula="tensorflow-gpu", version="1"):
        facts, keg = described(stack), self.cellar / formula / version
        shutil.rmtree(keg.parent, ignore_errors=True)
        self(sys.executable, "-m", "venv", "--without-pip", keg / "libexec")
        pins = [
            f"{name}=={pin}"
            for name, pin in {facts["package"]: facts["tensorflow"], **facts["nvidia"]}.items()
        ]
        self(
            "uv",
            "pip",
            "install",
            "--python",
            keg / "libexec",
            *pins,
            *["numpy==1.0"] * (stack == OLD),
        )
        site, own = next(keg.glob("libexec/lib/*/site-packages")), Path(pip.__file__).parent
        for each in (own, *own.parent.glob("pip-*.dist-info")):
            shutil.copytree(each, site / each.name)
        (keg / "libexec/cuda/lib").mkdir(parents=True)
        for soname in facts["libraries"]:
            real = next(site.glob(f"nvidia/*/lib/{soname}"), keg / "libexec/lib" / soname)
            real.write_bytes(library(soname))
            for folder in (keg / "libexec/cuda/lib", site / "tensorflow"):
                (folder / soname).symlink_to(real)
        self(self.ruby, "-e", FILL_KEG, ROOT, keg, site, formula, stack)
        plan = json.loads((keg / "tfgpu-plan.json").read_text()) | {
            "python": site.parent.name.removeprefix("python")
        }
        (keg / "tfgpu-plan.json").write_text(json.dumps(plan))
        (keg / "INSTALL_RECEIPT.json").write_text("{}")
        (self.folder / "brew/opt" / formula).unlink(missing_ok=True)
        (self.folder / "brew/opt" / formula).symlink_to(keg)
        return keg
