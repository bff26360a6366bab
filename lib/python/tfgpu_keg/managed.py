"""Keeps pip from changing the keg, where one other NumPy is enough to stop TensorFlow from importing."""

import glob
import os
import sysconfig

ADVICE = """\
This Python belongs to the Homebrew formula {formula}, whose packages are pinned to fit each other.
For packages of your own, make an environment that sees its TensorFlow:
brew tfgpu venv DIR --formula {formula}"""


def manage(libexec: str, site: str, formula: str) -> None:
    """PEP 668 does not reach a pip from before it, nor a keg that is itself a virtual environment, as on a Mac."""
    advice = ADVICE.format(formula=formula)
    stdlib = sysconfig.get_path("stdlib")
    own_python = os.path.realpath(stdlib).startswith(os.path.realpath(libexec) + os.sep)
    if own_python:
        write(f"{stdlib}/EXTERNALLY-MANAGED", "[externally-managed]\nError=" + advice.replace("\n", "\n "))
    if not own_python or not knows_pep_668(site):
        with open(os.path.join(os.path.dirname(__file__), "pip_guard.py"), encoding="utf-8") as file:
            write(f"{site}/tfgpu_managed.py", file.read())
        write(f"{site}/tfgpu_managed.pth", f"import tfgpu_managed; tfgpu_managed.guard({advice!r})")


def knows_pep_668(site: str) -> bool:
    for path in glob.glob(f"{glob.escape(site)}/pip/_internal/exceptions.py"):
        with open(path, "rb") as file:
            return b"ExternallyManagedEnvironment" in file.read()
    return False


def write(path: str, text: str) -> None:
    """Never through a hard link into the cache."""
    with open(f"{path}.new", "w", encoding="utf-8") as file:
        file.write(text + "\n")
    os.replace(f"{path}.new", path)
