"""`tfgpu setup` against uv, from nothing to the first MatMul of tensorflow[and-cuda].

uv is given the stack's Python from conda-forge and its bounds, such as that on NumPy, and runs `uv
venv` and `uv pip install`. setup is given a requirements.txt, and installs that Python itself. It
finds one card through a stand-in for nvidia-smi, and so leaves out NCCL; --cc names the card
instead, as on a login node. Each side has a cache of its own, which is empty for "cold" and left by
the cold run for "warm". Both end with the same program in a new process, so setup's own `verify` is
left out unless --verify is given.
"""

import argparse
import os
import shutil
from pathlib import Path

from install import (
    CARD,
    TFGPU,
    Rival,
    Samples,
    measure_installs,
    planned_stack,
    report,
    scratch_folder,
    timed,
    use_plain_settings,
)

NVIDIA_SMI = f"#!/bin/sh\necho 'NVIDIA GeForce RTX 3090, {CARD}, 580.65.06, 24576 MiB'\n"


class Setup:
    """`tfgpu setup` in a new project."""

    name = "tap"

    def __init__(self, folder: Path, verify: bool, names_card: bool) -> None:
        self.cache = folder / "setup-cache"
        self._project = folder / "project"
        self.target = self._project / ".venv"
        self.python = self.target / "bin/python"
        self._command = [*TFGPU, "setup", str(self._project)]
        self._path = os.environ["PATH"]
        if names_card:
            self._command += ["--cc", CARD]
        else:
            (folder / "bin").mkdir()
            (folder / "bin/nvidia-smi").write_text(NVIDIA_SMI)
            (folder / "bin/nvidia-smi").chmod(0o755)
            self._path = f"{folder}/bin:{self._path}"
        if not verify:
            self._command.append("--no-verify")
        self.second_runs: list[float] = []

    def install(self) -> float:
        self._project.mkdir()
        (self._project / "requirements.txt").write_text("tensorflow[and-cuda]\n")
        return self._run()

    def remove(self) -> None:
        """Remove the project, after timing a setup that has nothing to do."""
        if self._project.exists():
            self.second_runs.append(self._run())
            shutil.rmtree(self._project)

    def _run(self) -> float:
        caches = {"XDG_CACHE_HOME": str(self.cache), "UV_CACHE_DIR": str(self.cache / "uv")}
        return timed(*self._command, PATH=self._path, **caches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--verify", action="store_true", help="count setup's own verify as well")
    parser.add_argument("--cc", action="store_true", help="name the card, which keeps NCCL")
    arguments = parser.parse_args()
    use_plain_settings()
    # setup would follow pip's further indexes, which uv does not ask.
    os.environ["PIP_CONFIG_FILE"] = os.devnull
    os.environ.pop("PIP_FIND_LINKS", None)
    samples: Samples = {}
    with scratch_folder() as folder:
        stack = planned_stack(folder)
        setup = Setup(folder, arguments.verify, arguments.cc)
        measure_installs([Rival("uv", folder, stack), setup], arguments.rounds, samples)
    samples["second run, s", setup.name] = setup.second_runs
    print(f"TensorFlow {stack.release}, on {os.cpu_count()} cores")
    report(samples)


if __name__ == "__main__":
    main()
