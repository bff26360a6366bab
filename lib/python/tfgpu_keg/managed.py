"""Keeps pip from changing the keg, where one other NumPy is enough to stop TensorFlow from importing."""

import os
import sysconfig

from tfgpu_stack.packages import text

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
        write(
            f"{stdlib}/EXTERNALLY-MANAGED",
            "[externally-managed]\nError=" + advice.replace("\n", "\n "),
        )
    knows_pep_668 = "ExternallyManagedEnvironment" in text(f"{site}/pip/_internal/exceptions.py")
    if not (own_python and knows_pep_668):
        write(
            f"{site}/tfgpu_managed.py",
            text(os.path.join(os.path.dirname(__file__), "pip_guard.py")),
        )
        write(f"{site}/tfgpu_managed.pth", f"import tfgpu_managed; tfgpu_managed.guard({advice!r})")


def write(path: str, content: str) -> None:
    """Never through a hard link into the cache."""
    with open(f"{path}.new", "w", encoding="utf-8") as file:
        file.write(content + "\n")
    os.replace(f"{path}.new", path)
