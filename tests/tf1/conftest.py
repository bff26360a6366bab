import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from tf1 import environments

PROGRAMS = Path(__file__).with_name("programs")


class Python(NamedTuple):
    executable: Path

    def run(self, program, *arguments):
        """Runs a file of `programs/`, and returns what it printed."""
        variables = {**os.environ, "PYTHONHASHSEED": "0", "CUDA_VISIBLE_DEVICES": ""}
        for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
            variables.pop(name, None)
        command = [self.executable, PROGRAMS / program, *arguments]
        finished = subprocess.run(command, env=variables, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stderr[-4000:]
        return finished.stdout


class Pythons(NamedTuple):
    real: Python
    ours: Python


@pytest.fixture(scope="session")
def pythons(tmp_path_factory):
    """The official TensorFlow 1, and the same on the later runtime. Both also have Keras.

    TFGPU_TEST_TF1_REAL and TFGPU_TEST_TF1_OURS name the Pythons of environments that exist already.
    """
    named = [os.environ.get(f"TFGPU_TEST_TF1_{name}") for name in ("REAL", "OURS")]
    if all(named):
        yield Pythons(*(Python(Path(path)) for path in named))
        return
    folder = tmp_path_factory.mktemp("tf1")
    yield Pythons(*map(Python, environments.make(folder)))
    shutil.rmtree(folder)
