"""A user with a project, the tap of a stand-in world, and an index that gives upload dates."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pip
import pytest
import uv

from rubies import ROOT
from standins import packages
from standins.server import Server, sha256, tarball


class Index(Server):
    def __init__(self, world, tls=None):
        super().__init__(tls)
        self.files = dict(world.server.files)
        self.dates = {}
        for name in {path.split("/")[2] for path in self.files if path.startswith("/wheels/")}:
            self._list(name)
        self.publish("pip", "1.0", "2026-01-01")

    def publish(self, name, version, date="2020-01-01", requires=(), files=None):
        """Adds a wheel. By default it has one module, whose `version` says which it is."""
        module = name.replace("-", "_")
        self.add_wheel(name, version, files or {f"{module}.py": f"version = {version!r}"}, requires)
        self.dates[f"{module}-{version}"] = date
        self._list(name)

    def publish_failing_build(self, name, version):
        """Adds a release that has only a source archive, which does not build."""
        stem = f"{name}-{version}"
        project = f'[project]\nname = "{name}"\nversion = "{version}"\n'
        system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
        files = {
            f"{stem}/pyproject.toml": project + system,
            f"{stem}/backend.py": "raise SystemExit('no compiler')",
        }
        self.files[f"/wheels/{name}/{stem}.tar.gz"] = tarball(files)
        self._list(name)

    def publish_real_pip(self):
        """Adds the pip that runs these tests, in place of the empty one."""
        folder = Path(pip.__file__).parent
        files = {
            str(path.relative_to(folder.parent)): path.read_bytes()
            for path in folder.rglob("*")
            if path.is_file() and path.suffix not in (".pyc", ".exe")
        }
        script = "[console_scripts]\npip = pip._internal.cli.main:main"
        files[f"pip-{pip.__version__}.dist-info/entry_points.txt"] = script
        self.publish("pip", pip.__version__, files=files)

    def withdraw(self, name):
        self.files = {path: data for path, data in self.files.items() if f"/{name}/" not in path}

    def _list(self, name):
        links = []
        for path, content in self.files.items():
            if path.startswith(f"/wheels/{name}/"):
                file = Path(path).name
                date = self.dates.get(file.partition("-py3")[0], "2020-01-01")
                url = f"{path}#sha256={sha256(content)}"
                links.append(f'<a href="{url}" data-upload-time="{date}T12:00:00Z">{file}</a>')
        self.files[f"/simple/{name}/"] = "\n".join(links).encode()


class User:
    """`said` is what the last run of setup printed on standard error."""

    def __init__(self, tap, world, home):
        self.tap = tap
        self.world = world
        self.home = home
        self.index = Index(world)
        self.project = home / "my project"
        self.project.mkdir()
        self.venv = self.project / ".venv"
        self.variables = {
            "PATH": os.pathsep.join([os.environ["PATH"], os.path.dirname(uv.find_uv_bin())]),
            "HOME": str(home),
            "PIP_CONFIG_FILE": os.devnull,
            "UV_DEFAULT_INDEX": self.index.index,
            "UV_HTTP_RETRIES": "0",
            "HOMEBREW_TFGPU_CONDA_CHANNEL": self.index.channel,
        }

    @property
    def site(self):
        return next(self.venv.glob("lib/*/site-packages"))

    def asks(self, *lines):
        (self.project / "requirements.txt").write_text("\n".join(lines))

    def has_card(self, name, capability, driver="580.65.06"):
        packages.nvidia_smi(self.home / "bin", driver, (name, capability))
        self.variables["PATH"] = f"{self.home}/bin:{self.variables['PATH']}"

    def start(self, *options, card="8.6", verify=False, python=(sys.executable,), cwd=None):
        command = [*python, self.tap / "lib/python/tfgpu_cli", "setup", "--json", *options]
        if card:
            command.append(f"--with-cc={card}")
        if not verify:
            command.append("--no-verify")
        return subprocess.Popen(
            command,
            cwd=cwd or self.project,
            env=self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def sets_up(self, *options, code=0, **more):
        """Runs setup, and returns its JSON."""
        process = self.start(*options, **more)
        answer, self.said = process.communicate()
        assert process.returncode == code, self.said
        assert "Traceback" not in self.said.partition("Error:")[0], self.said
        return json.loads(answer)

    def tries(self, script):
        """Runs a shell script in the project's folder, with no environment activated."""
        return subprocess.run(
            ["bash", "-ec", script],
            cwd=self.project,
            env={"PIP_INDEX_URL": self.index.index, **self.variables},
            capture_output=True,
            text=True,
        )

    def runs(self, script):
        """Returns what a script prints in the activated environment. It has to succeed."""
        run = self.tries(f". .venv/bin/activate; {script}")
        assert run.returncode == 0 and "tfgpu:" not in run.stderr, run.stderr
        return run.stdout.strip()

    def version_of(self, module):
        # Two versions have the same size, and may be written in the same second. Python would then
        # take the byte code of one for the other's, so it is given none.
        python = "python -B -X pycache_prefix=/dev/null"
        return self.runs(f"{python} -c 'import tensorflow, {module}; print({module}.version)'")

    def beside(self):
        """Returns the names in the project's folder."""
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
        "yanked": False,
        "size": 1,
        "requires": ["six<2"],
        "bounds": ["six<2"],
        "left_out": None,
        "stacks": {"2.14.1-cuda11.8": {}},
    }
    releases = {"format": 1, "releases": {"2.14.1": release}}
    (tap / "lib/data/releases.json").write_text(json.dumps(releases))
    return tap


@pytest.fixture
def new_user(tmp_path):
    users = []

    def make(tap, world):
        users.append(User(tap, world, tmp_path))
        return users[-1]

    yield make
    for user in users:
        user.index.close()


@pytest.fixture
def user(new_user, dated_tap, wheel_world):
    return new_user(dated_tap, wheel_world)
