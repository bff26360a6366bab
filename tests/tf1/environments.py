"""Makes the two environments that are compared, with no CUDA, from the project's own locks."""

import json
import subprocess
import sys
from pathlib import Path

from rubies import ROOT
from tfgpu_keg import runtime

REAL_LOCK = ROOT / "matrix/locks/1.15.5-cuda10.0.json"
RUNTIME = "tensorflow==2.5.3"
KERAS = "keras==2.2.4"
UV = Path(sys.executable).with_name("uv")

# Stands for the stack's start-up code, which also looks for CUDA.
HOOK = """
import sys
from importlib.machinery import PathFinder

class Finder:
    def find_spec(self, name, path=None, target=None):
        if name == "tensorflow":
            from tfgpu_stack import tf1
            spec = PathFinder.find_spec(name)
            spec.loader.exec_module = tf1.execute
            return spec

sys.meta_path.insert(0, Finder())
"""


def make(folder):
    """Returns the Python of the official TensorFlow 1, and the one of ours."""
    lock = json.loads(REAL_LOCK.read_text())
    base = folder / "python"
    python_pin = f"python={lock['inputs']['python']}"
    _run("micromamba", "create", "-qy", "-p", base, "-c", "conda-forge", python_pin)

    pins = [f"{package['name']}=={package['version']}" for package in lock["pip"]]
    real = _environment(folder / "real", base, [*pins, KERAS])
    ours = _environment(folder / "ours", base, [*pins, KERAS])
    (site_packages,) = (folder / "ours").glob("lib/python*/site-packages")
    metadata = runtime.make_way(site_packages)
    _run(UV, "pip", "install", "-q", "-p", ours, "--no-deps", RUNTIME)
    runtime.merge(site_packages, metadata, "tensorflow")
    (site_packages / "tfgpu_stack").symlink_to(ROOT / "lib/python/tfgpu_stack")
    (site_packages / "tf1_hook.py").write_text(HOOK)
    (site_packages / "tf1_hook.pth").write_text("import tf1_hook\n")
    return real, ours


def _environment(folder, base, pins):
    _run(UV, "venv", "-q", "-p", base / "bin/python", folder)
    _run(UV, "pip", "install", "-q", "-p", folder, *pins)
    return folder / "bin/python"


def _run(*command):
    subprocess.run(command, check=True)
