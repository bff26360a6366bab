"""A machine without Homebrew: an index of stand-ins for the real stacks' packages, and kegs."""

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
from tfgpu_keg import startup_code
from tfgpu_keg.keg import write_launcher

STACKS = json.loads((ROOT / "lib/data/packages.json").read_text())["stacks"]
NEWEST, OLD = "2.22.1-cuda12.5", "1.15.5-cuda10.0"
# The patch that the newest stack had in the released taps.
RELEASED_PATCH = "2.22.0"
# As in 2.10, nothing tells the loader where NVIDIA's packages are. In a keg, links beside it do.
TENSORFLOW = """import ctypes, os, numpy
__version__ = {version!r}
def cudnn():
    beside = os.path.join(os.path.dirname(__file__), "libcudnn.so.9")
    ctypes.CDLL(beside if os.path.exists(beside) else "libcudnn.so.9")
    mapped = [line for line in open("/proc/self/maps") if "libcudnn.so" in line]
    print(*{{line.split(None, 5)[5].strip() for line in mapped}})
def main():
    print("saved_model_cli of", __version__)
"""
CUDNN = "import tensorflow; tensorflow.cudnn()"
WRITE_PLAN = """
tap, prefix, formula, stack = ARGV
require File.join(tap, "lib/tfgpu/keg/keg")
request = TFGPU::Request.new(formula: "tensorflow-gpu", release: formula[/@(.*)/, 1], os: "linux",
                             capabilities: ["7.5"])
plan = TFGPU::Plan.new(TFGPU::Table.default, TFGPU::Table.default.stack(stack), request)
TFGPU::Keg.new(formula, prefix).write(plan.to_record)
"""
# CLI names the Ruby command of an earlier release.
BREW = """#!/bin/sh
shift
export HOMEBREW_PREFIX={prefix} HOMEBREW_CELLAR={prefix}/Cellar
run='exit TFGPU::CLI.run(ARGV, cellar: ENV["HOMEBREW_CELLAR"])'
[ -z "$CLI" ] || exec {ruby} -r"$CLI" -e "$run" -- "$@"
TFGPU_PROGRAM="brew tfgpu" exec {python} -BIS {root}/lib/python/tfgpu_cli "$@"
"""


def described(stack):
    """Returns a stack's stack.json."""
    return json.loads(STACKS[stack]["files"]["tfgpu_stack/stack.json"])


def index():
    """Returns a server with the newest stack's packages, other TensorFlows, and a few more."""
    server = Server()
    _add_nvidia_packages(server)
    for name, version in (
        ("tensorflow", "2.22.0"),
        ("tensorflow", "2.22.1"),
        ("tensorflow", "2.21.0"),
        ("tensorflow-gpu", "2.9.0"),
        ("tensorflow-gpu", "1.15.5"),
    ):
        _add_tensorflow(server, name, version, has_cuda=True)
    _add_tensorflow(server, "tensorflow-cpu", "2.22.0", has_cuda=False)
    _add_tensorflow(server, "tensorflow", "1.15.5", has_cuda=False)
    for name in ("numpy", "protobuf", "keras"):
        for version in ("0.9", "1.0", "2.0"):
            server.add_wheel(name, version, {f"{name}/__init__.py": f"__version__ = '{version}'"})
    server.add_wheel("keras-hub", "1.0", {"keras_hub.py": "import keras"}, ["keras<2"])

    other_cudnn = library("libcudnn.so.9", "int x[9999]={1};")
    server.add_wheel("nvidia-cudnn-cu13", "9.20", {"nvidia/cudnn/lib/libcudnn.so.9": other_cudnn})
    server.add_wheel("torch", "2.0", {"torch.py": ""}, ["nvidia-cudnn-cu13"])
    script = "[console_scripts]\nsaved_model_cli = viewer:x"
    files = {"viewer.py": "", "viewer-1.0.dist-info/entry_points.txt": script}
    server.add_wheel("viewer", "1.0", files)
    return server


def _add_nvidia_packages(server):
    stack = described(NEWEST)
    for name, version in stack["nvidia"].items():
        part = name.split("-")[-2].replace("runtime", "cudart")
        files = {"nvidia/__init__.py": ""}
        for soname in stack["libraries"]:
            if soname.lower().startswith(f"lib{part}"):
                files[f"nvidia/{part}/lib/{soname}"] = library(soname)
        if part == "nvcc":
            files["nvidia/nvcc/bin/ptxas"] = "#!/bin/sh\necho the stack"
        server.add_wheel(name, version, files)


def _add_tensorflow(server, name, version, has_cuda):
    folder = "tensorflow"
    build_info = f"build_info = [('is_cuda_build', {has_cuda})]"
    if version.startswith("1."):
        folder = "tensorflow_core"
        build_info = f"is_cuda_build = {has_cuda}"
    metadata = f"{name.replace('-', '_')}-{version}.dist-info"
    files = {
        "tensorflow/__init__.py": TENSORFLOW.format(version=version),
        f"{folder}/python/platform/build_info.py": build_info,
        f"{metadata}/entry_points.txt": "[console_scripts]\nsaved_model_cli = tensorflow:main",
    }
    server.add_wheel(name, version, files, ["numpy>=1", "protobuf>=1", "keras"])


def contents(folder):
    """Returns all that could be changed in a folder."""
    found = {}
    for path in folder.rglob("*"):
        if path.is_symlink():
            found[path] = os.readlink(path)
        else:
            found[path] = path.is_file() and hashlib.sha256(path.read_bytes()).digest()
    return found


class Machine:
    """`brew` on its PATH is the tap's command alone."""

    def __init__(self, folder, server):
        self.folder = folder
        self.server = server
        self.project = folder / "my project"
        self.venv = self.project / ".venv"
        self.cellar = folder / "brew/Cellar"
        tools = folder / "bin"
        for path in (self.project, self.cellar, folder / "brew/opt", tools):
            path.mkdir(parents=True)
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

    def install_keg(self, stack=NEWEST, formula="tensorflow-gpu", version="1", patch=None):
        """With `patch`, it is the keg from when the stack was locked at that release."""
        keg = self.cellar / formula / version
        shutil.rmtree(keg.parent, ignore_errors=True)
        locked = described(stack)["tensorflow"]
        patch = patch or locked
        site = self._install_packages(keg, stack, patch)
        (keg / "libexec/cuda/lib").mkdir(parents=True)
        for soname in described(stack)["libraries"]:
            real = next(site.glob(f"nvidia/*/lib/{soname}"), keg / "libexec/lib" / soname)
            real.write_bytes(library(soname))
            for folder in (keg / "libexec/cuda/lib", site / "tensorflow"):
                (folder / soname).symlink_to(real)
        description = STACKS[stack]["files"]["tfgpu_stack/stack.json"]
        startup_code.write(site, description.replace(locked, patch))
        shutil.copy(ROOT / "lib/python/sitecustomize.py", site.parent)
        write_launcher(keg, keg / "libexec/bin/python")

        self(self.ruby, "-e", WRITE_PLAN, ROOT, keg, formula, stack)
        plan = json.loads((keg / "tfgpu-plan.json").read_text().replace(locked, patch))
        plan["python"] = site.parent.name.removeprefix("python")
        (keg / "tfgpu-plan.json").write_text(json.dumps(plan))
        (keg / "INSTALL_RECEIPT.json").write_text("{}")
        opt_link = self.folder / "brew/opt" / formula
        opt_link.unlink(missing_ok=True)
        opt_link.symlink_to(keg)
        return keg

    def _install_packages(self, keg, stack, patch):
        """Fills the keg's libexec with a Python, pip and the stack. Returns its site-packages."""
        facts = described(stack)
        versions = {facts["package"]: patch, **facts["nvidia"]}
        if stack == OLD:
            versions["numpy"] = "1.0"
        pins = [f"{name}=={version}" for name, version in versions.items()]
        self(sys.executable, "-m", "venv", "--without-pip", keg / "libexec")
        self("uv", "pip", "install", "--python", keg / "libexec", *pins)

        site = next(keg.glob("libexec/lib/*/site-packages"))
        own_pip = Path(pip.__file__).parent
        for folder in (own_pip, *own_pip.parent.glob("pip-*.dist-info")):
            shutil.copytree(folder, site / folder.name)
        return site


def commit(folder, date):
    """Commits all that is in a folder, on that day."""
    when = f"{date}T12:00:00Z"
    variables = os.environ | {"GIT_AUTHOR_DATE": when, "GIT_COMMITTER_DATE": when}
    git = ["git", "-C", folder, "-c", "user.name=tests", "-c", "user.email=tests@example.com"]
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", date]):
        subprocess.run([*git, *arguments], env=variables, check=True)
