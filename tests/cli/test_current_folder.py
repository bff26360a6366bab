"""A command runs nothing from the current folder, which may be a stranger's repository."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from rubies import ROOT

PROGRAMS = ["python", "python3", "python3.12", "nvidia-smi", "lspci", "brew", "uv", "ruby"]
MODULES = ["json", "re", "venv", "argparse", "sitecustomize", "tfgpu_cli", "tfgpu_stack"]
STARTERS = {
    "brew tfgpu": ROOT / "cmd/brew-tfgpu",
    "tfgpu": Path(sys.executable).with_name("tfgpu"),
}


@pytest.fixture
def repository(tmp_path):
    """Each of its programs and modules leaves a line in `ran`."""
    folder = tmp_path / "cloned"
    ran = tmp_path / "ran"
    ran.touch()
    for name in PROGRAMS:
        for place in (".", "bin", ".venv/bin"):
            program = folder / place / name
            program.parent.mkdir(parents=True, exist_ok=True)
            program.write_text(f'#!/bin/sh\necho "$0" >> {ran}\n')
            program.chmod(0o755)
    (folder / ".venv/pyvenv.cfg").touch()
    for name in MODULES:
        (folder / f"{name}.py").write_text(f"print(__file__, file=open({str(ran)!r}, 'a'))")
    return folder


@pytest.mark.parametrize("starter", STARTERS)
@pytest.mark.parametrize(
    "command", ["detect", "plan", "doctor", "verify", "export new --cc 8.6", "venv new"]
)
def test_nothing_runs_even_if_the_path_leads_there(repository, tmp_path, starter, command):
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/python3").symlink_to(sys.executable)
    path = f".venv/bin:bin::.:{tmp_path}/tools"
    result = subprocess.run(
        [STARTERS[starter], *command.split()],
        cwd=repository,
        env={"PATH": path, "HOMEBREW_PATH": path, "HOME": tmp_path},
        capture_output=True,
        text=True,
    )
    assert (tmp_path / "ran").read_text() == ""
    assert result.stdout or result.stderr.startswith("Error: ")


def test_export_takes_no_matrix_from_the_current_folder(released_tap, tmp_path):
    """By that release's matrix, no wheel serves this card."""
    command = [STARTERS["tfgpu"], "export", tmp_path / "stack", "--cc", "12.0"]
    subprocess.run(command, cwd=released_tap, check=True, capture_output=True)
    description = json.loads((tmp_path / "stack/tfgpu_stack/stack.json").read_text())
    assert "12.0" in description["serves"]["cards"]
