"""Tries an import in an environment."""

import os
import subprocess
from pathlib import Path

from tfgpu_cli.setup import settings

# The oldest wheels import only where there is a driver.
NO_DRIVER = "ImportError: libcuda.so"
_SHOWN_LINES = 12
_VARIABLES = {
    # Keras would write its settings into the home folder.
    "KERAS_HOME": os.devnull,
    # The environment may be for another machine's card.
    "CUDA_VISIBLE_DEVICES": "",
    "TFGPU_SKIP_CHECKS": "1",
}


def failure(folder: Path, module: str) -> str:
    """Returns what a failed import printed, or an empty string if it worked.

    Nothing is imported from the current folder, which is the project's as a rule.
    """
    try:
        run = subprocess.run(
            [folder / "bin/python", "-I", "-c", f"import {module}"],
            cwd="/",
            env=settings.plain_variables() | _VARIABLES,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
    except OSError as error:
        return str(error)
    if run.returncode == 0:
        return ""
    return run.stderr.strip() or f"It ended with status {run.returncode}."


def ending(output: str) -> str:
    """Returns the last lines of a traceback, which have its cause."""
    return "\n".join(output.splitlines()[-_SHOWN_LINES:])
