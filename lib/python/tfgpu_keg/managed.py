"""Keeps pip from changing a keg, where one other NumPy stops TensorFlow from importing."""

import sysconfig
from pathlib import Path

from tfgpu_stack.packages import text

from .startup_code import replace_file

_ADVICE = (
    "This Python belongs to the Homebrew formula {formula}, "
    "whose packages are pinned to fit each other.\n"
    "For packages of your own, make an environment that sees its TensorFlow:\n"
    "brew tfgpu venv DIR --formula {formula}"
)


def manage(libexec: Path, site: Path, formula: str) -> None:
    """Mark the running Python, which is the keg's, as externally managed.

    PEP 668 does not reach a pip from before it, nor a keg that is itself a virtual environment,
    as on a Mac. Those get pip_guard.py.
    """
    advice = _ADVICE.format(formula=formula)
    stdlib = Path(sysconfig.get_path("stdlib"))
    has_own_python = libexec.resolve() in stdlib.resolve().parents
    if has_own_python:
        indented = advice.replace("\n", "\n ")
        marker = f"[externally-managed]\nError={indented}\n"
        replace_file(stdlib / "EXTERNALLY-MANAGED", marker.encode())

    pip_exceptions = text(f"{site}/pip/_internal/exceptions.py")
    if has_own_python and "ExternallyManagedEnvironment" in pip_exceptions:
        return
    replace_file(site / "tfgpu_managed.py", Path(__file__).with_name("pip_guard.py").read_bytes())
    hook = f"import tfgpu_managed; tfgpu_managed.guard({advice!r})\n"
    replace_file(site / "tfgpu_managed.pth", hook.encode())
