"""A user with a project, the tap of a stand-in world, and an index that gives upload dates."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rubies import ROOT
from standins import packages
from standins.server import Server, sha256


class Index(Server):
    def __init__(self, world, tls=None):
        super().__init__(tls)
        self.files, self.dates = dict(world.server.files), {}
        for name in {path.split("/")[2] for path in self.files if path.startswith("/wheels/")}:
            self._list(name)
        self.publish("pip", "1.0", "2026-01-01")

    def publish(self, name, version, date="2020-01-01", requires=(), files=None):
        self.add_wheel(
            name,
            version,
            files or {f"{name.replace('-', '_')}.py": f"version = {version!r}"},
            requires,
        )
        self.dates[f"{name.replace('-', '_')}-{version}"] = date
        self._list(name)

    def _list(self, name):
        links = []
        for path in (path for path in self.files if path.startswith(f"/wheels/{name}/")):
            date = self.dates.get(Path(path).name.partition("-py3")[0], "2020-01-01")
            address = f"{path}#sha256={sha256(self.files[path])}"
            links.append(
                f'<a href="{address}" data-upload-time="{date}T12:00:00Z">{Path(path).name}</a>'
            )
        self.files[f"/simple/{name}/"] = "\n".join(links).encode()


class User:
    def __init__(self, tap, world, home):
        self.tap, self.world, self.home, self.index = tap, world, home, Index(world)
        self.project = home / "my project"
        self.project.mkdir()
        self.venv = self.project / ".venv"
        self.variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "PIP_CONFIG_FILE": os.devnull,
            "UV_DEFAULT_INDEX": self.index.index,
            "UV_HTTP_RETRIES": "0",
            "HOMEBREW_TFGPU_CONDA_CHANNEL": self.index.channel,
        }

    def asks(self, *lines):
        (self.project / "requirements.txt").write_text("\n".join(lines))

    def start(self, *options, card="8.6", verify=False, python=(sys.executable,)):
        command = [
            *python,
            self.tap / "lib/python/tfgpu_cli",
            "setup",
            "--json",
            f"--with-cc={card}",
            *options,
        ]
        pipes = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            "start_new_session": True,
        }
        return subprocess.Popen(
            command + ["--no-verify"] * (not verify), cwd=self.project, env=self.variables, **pipes
        )

    def sets_up(self, *options, code=0, **more):
        process = self.start(*options, **more)
        out, self.said = process.communicate()
        assert process.returncode == code and "Traceback" not in self.said.partition("Error:")[0], (
            self.said
        )
        return json.loads(out)

    def runs(self, script):
        """In the activated environment."""
        command = ["bash", "-ec", f". .venv/bin/activate; {script}"]
        run = subprocess.run(
            command, cwd=self.project, env=self.variables, capture_output=True, text=True
        )
        assert (run.returncode, "tfgpu:" in run.stderr) == (0, False), run.stderr
        return run.stdout.strip()

    def version_of(self, module):
        return self.runs(f"python -c 'import tensorflow, {module}; print({module}.version)'")

    def beside(self):
        return sorted(path.name for path in self.project.iterdir())


@pytest.fixture(scope="session")
def dated_tap(wheel_world, tmp_path_factory):
    """In it 2.14.1 was the newest release until the middle of 2021, and needs six 1."""
    tap = tmp_path_factory.mktemp("setup") / "tap"
    shutil.copytree(wheel_world.tap, tap)
    shutil.copy(ROOT / "lib/data/bounds.json", tap / "lib/data")
    release = {
        "package": "tensorflow",
        "pythons": [packages.PYTHON_VERSION],
        "date": "2021-01-01",
        "until": "2021-06-30",
    }
    release |= {"yanked": False, "size": 1, "requires": ["six<2"], "bounds": [], "left_out": None}
    release["stacks"] = {"2.14.1-cuda11.8": {}}
    (tap / "lib/data/releases.json").write_text(
        json.dumps({"format": 1, "releases": {"2.14.1": release}})
    )
    return tap


@pytest.fixture
def new_user(tmp_path):
    users = []

    def make(tap, world):
        users.append(User(tap, world, tmp_path))
        return users[-1]

    yield make
    for each in users:
        each.index.close()


@pytest.fixture
def user(new_user, dated_tap, wheel_world):
    return new_user(dated_tap, wheel_world)
