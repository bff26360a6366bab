"""`plan` in a stranger's project runs none of its code and asks none of its servers."""

import json
import subprocess
import sys

import pytest

from rubies import ROOT
from standins.server import Server

PROGRAMS = (".venv/bin/python", ".venv/bin/python3", "python3", "nvidia-smi", "lspci", "uv")
MODULES = ("setup.py", "json.py", "argparse.py", "sitecustomize.py", "rich/__init__.py")


@pytest.fixture
def servers():
    """The user's own index, and the project's."""
    started = Server(), Server()
    for server in started:
        server.add_wheel("six", "1.16.0", {"six.py": ""})
        server.add_wheel("tensorflow", "2.22.1", {"tensorflow.py": ""})
    yield started
    for server in started:
        server.close()


@pytest.fixture
def project(open_folder, servers):
    """A project whose every program leaves the file `ran` behind."""
    folder = open_folder()
    marker = folder / "ran"
    files = dict.fromkeys(PROGRAMS, f'#!/bin/sh\necho "$0" >> {marker}\n')
    files |= dict.fromkeys(MODULES, f"open('{marker}', 'a').write(__file__)\n")
    files[".venv/pyvenv.cfg"] = "home = /usr/bin\n"
    files["requirements.txt"] = f"-i {servers[1].index}\ntensorflow==2.22.1\nsix==1.16.0\n"
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
        (folder / name).chmod(0o755)
    return folder


@pytest.mark.parametrize("words", [[], ["."], ["requirements.txt"]], ids=str)
def test_plan_leaves_the_projects_programs_and_its_server_alone(project, servers, words):
    own_index, projects_index = servers
    variables = {
        "PATH": ".:.venv/bin:/usr/bin:/bin",
        "HOME": str(project.parent),
        "UV_DEFAULT_INDEX": own_index.index,
    }
    program = [sys.executable, "-I", ROOT / "lib/python/tfgpu_cli"]
    run = subprocess.run(
        [*program, "plan", "--json", "--with-cc=8.6", *words],
        cwd=project,
        env=variables,
        capture_output=True,
        text=True,
    )
    assert not (project / "ran").exists(), (project / "ran").read_text()
    assert projects_index.requests == []
    assert json.loads(run.stdout).get("capabilities") == ["8.6"], run.stderr


def test_nor_does_it_run_them_through_homebrew(homebrew, project, servers):
    homebrew.use(ROOT)
    said = homebrew("tfgpu", "plan", "--with-cc=8.6", cwd=project).stdout
    assert said.startswith("TensorFlow 2.22.1")
    assert not (project / "ran").exists(), (project / "ran").read_text()
    assert servers[1].requests == []
