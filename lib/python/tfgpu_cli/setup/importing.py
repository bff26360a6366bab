"""Tries imports in an environment. Nothing is imported from the project's folder."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from tfgpu_cli.setup import import_probe, settings
from tfgpu_keg.programs import Programs

# The oldest wheels import only where there is a driver.
NO_DRIVER = "ImportError: libcuda.so"
_SHOWN_LINES = 12
_PROBE_SECONDS = 600
VARIABLES = {
    # Keras would write its settings into the home folder.
    "KERAS_HOME": os.devnull,
    # The environment may be for another machine's card.
    "CUDA_VISIBLE_DEVICES": "",
    "TFGPU_SKIP_CHECKS": "1",
    # There may be no display.
    "MPLBACKEND": "Agg",
}

# The `error` of a name that does not work, and the module that is `missing` if that is the cause.
Failure = dict[str, str]


def failure(folder: Path, module: str) -> str:
    """Returns what a failed import printed, or an empty string if it worked."""
    try:
        run = subprocess.run(
            [folder / "bin/python", "-I", "-c", f"import {module}"],
            cwd="/",
            env=settings.plain_variables() | VARIABLES,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
    except OSError as error:
        return str(error)
    if run.returncode == 0:
        return ""
    return run.stderr.strip() or f"It ended with status {run.returncode}."


def failures(folder: Path, is_import: Mapping[str, bool]) -> dict[str, Failure]:
    """Tries dotted names, each as an import or as an attribute, and returns those that fail."""
    failed: dict[str, Failure] = {}
    waiting = list(is_import)
    while waiting:
        result = Programs().run(
            [folder / "bin/python", "-I", import_probe.__file__],
            settings.plain_variables() | VARIABLES,
            stdin=json.dumps([(name, is_import[name]) for name in waiting]),
            timeout=_PROBE_SECONDS,
        )
        lines = result.output.splitlines()
        answers = [line for line in lines if line.startswith(import_probe.MARK)]
        outcomes = [json.loads(line.removeprefix(import_probe.MARK)) for line in answers]
        failed |= {name: found for name, found in zip(waiting, outcomes, strict=False) if found}
        waiting = waiting[len(outcomes) :]
        if waiting:
            # Python crashed or hung on this name, and would on the rest of its package.
            package = waiting[0].partition(".")[0]
            same = [name for name in waiting if name.partition(".")[0] == package]
            crash = {"error": f"Python ended with status {result.status} as it loaded {package}"}
            failed |= dict.fromkeys(same, crash)
            waiting = [name for name in waiting if name not in same]
    return failed


def ending(output: str) -> str:
    """Returns the last lines of a traceback, which have its cause."""
    return "\n".join(output.splitlines()[-_SHOWN_LINES:])
