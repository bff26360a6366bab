"""benchmarks/repositories.py counts what happened. setup is a stand-in; uv is real and offline."""

import json
import os
import shlex
import subprocess
import sys
import zipfile

import pytest

from rubies import ROOT

PYTHON = "{}.{}".format(*sys.version_info)
# It acts as the project's file `behaviour` says.
SETUP = """
import json, pathlib, sys, time, venv

behaviour = pathlib.Path("behaviour").read_text()
if behaviour == "hangs":
    time.sleep(600)
if behaviour == "refuses" or (behaviour == "needs nearest" and "--nearest" not in sys.argv):
    print(json.dumps({"error": "It cannot run on this card."}))
    sys.exit(1)
venv.create(".venv", symlinks=True)
print(json.dumps({"tensorflow": "2.15.1"}))
sys.exit(behaviour == "fails and keeps")
"""


class Benchmark:
    def __init__(self, folder):
        self.folder = folder
        (folder / "setup.py").write_text(SETUP)

    def add(self, name, check, behaviour="ready", files=None):
        clone = self.clone(name)
        clone.mkdir(parents=True)
        for file, text in {"behaviour": behaviour, **(files or {})}.items():
            (clone / file).write_text(text)
        git = ["git", "-C", clone, "-c", "user.name=A", "-c", "user.email=a@example.org"]
        subprocess.run([*git, "init", "-q"], check=True)
        subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
        with (self.folder / "checks.toml").open("a") as checks:
            checks.write(f"[{name}]\nrun = {json.dumps(check)}\n")

    def clone(self, name):
        return self.folder / "clones" / name

    def add_python(self, version):
        """Put this Python where conda-forge's of that version would be installed."""
        python = self.folder / "results/pythons" / version / "bin/python"
        python.parent.mkdir(parents=True)
        python.symlink_to(os.path.realpath(sys.executable))

    def run(self, *options):
        setup = shlex.join([sys.executable, str(self.folder / "setup.py")])
        command = [sys.executable, ROOT / "benchmarks/repositories.py"]
        command += ["clones", "checks.toml", "results", "--tfgpu", setup, "--python", PYTHON]
        variables = {"UV_OFFLINE": "1", "UV_CACHE_DIR": str(self.folder / "cache")}
        return subprocess.run(
            [*command, *options],
            cwd=self.folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )

    def results(self):
        lines = (self.folder / "results/results.jsonl").read_text().splitlines()
        return {result["name"]: result for result in map(json.loads, lines)}

    def log(self, name):
        return (self.folder / "results" / self.results()[name]["log"]).read_text()


@pytest.fixture
def benchmark(tmp_path):
    return Benchmark(tmp_path)


def write_wheel(folder):
    with zipfile.ZipFile(folder / "tensorflow-2.9.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tensorflow.py", "")
        metadata = "tensorflow-2.9.0.dist-info"
        wheel.writestr(
            f"{metadata}/METADATA", "Metadata-Version: 2.1\nName: tensorflow\nVersion: 2.9.0\n"
        )
        wheel.writestr(f"{metadata}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{metadata}/RECORD", "")


def test_a_failing_check_and_a_false_ready_are_counted(benchmark):
    benchmark.add("runs", 'test "$(command -v python)" = "$PWD/.venv/bin/python"; git log')
    benchmark.add("moved", "true", "needs nearest")
    benchmark.add("misled", "python -c 'import absent' | cat; true")
    benchmark.add("refused", "true", "refuses")
    benchmark.add("warned", "false", "fails and keeps")
    benchmark.add("alarmed", "true", "fails and keeps")

    printed = benchmark.run("--side", "tfgpu").stdout

    assert 'tfgpu: 3 of 6 ran; 1 false "ready"; 1 ran although setup failed' in printed
    outcomes = {
        name: (result["ready"], result["nearest"], result["check_status"])
        for name, result in benchmark.results().items()
    }
    assert outcomes == {
        "runs": (True, False, 0),
        "moved": (True, True, 0),
        "misled": (True, False, 1),
        "refused": (False, True, None),
        "warned": (False, False, 1),
        "alarmed": (False, False, 0),
    }
    assert "No module named 'absent'" in benchmark.log("misled")


def test_uv_gets_the_repositorys_own_list_and_python(benchmark):
    write_wheel(benchmark.folder)
    listed = {"requirements.txt": f"--no-index\n-f {benchmark.folder}\ntensorflow\n"}
    old = {"requirements.txt": "", "setup.py": 'setup(python_requires=">=3.6.0, <3.9.0")'}
    check = "python -c 'import tensorflow'"
    benchmark.add("listed", check, files=listed)
    benchmark.add("old", check, files=old)
    benchmark.add("unlisted", "true")
    benchmark.add_python(PYTHON)
    benchmark.add_python("3.8")

    assert "uv: 1 of 3 ran" in benchmark.run("--side", "uv").stdout
    assert benchmark.results()["listed"]["release"] == "2.9.0"
    assert "pythons/3.8/bin/python" in benchmark.log("old")


def test_a_later_run_repeats_only_when_asked_and_keeps_the_first_try(benchmark):
    benchmark.add("mended", 'touch left-behind; test -e "$CHECKS/mended"')
    benchmark.run("--side", "tfgpu")
    (benchmark.folder / "mended").touch()

    assert "0 of 1 ran;" in benchmark.run("--side", "tfgpu").stdout
    assert "1 of 1 ran (0 at the first try)" in benchmark.run("--side", "tfgpu", "--again").stdout
    assert not (benchmark.clone("mended") / "left-behind").exists()
    assert not list(benchmark.folder.rglob(".venv"))


def test_an_install_that_hangs_is_a_failure(benchmark):
    benchmark.add("stuck", "true", "hangs")

    printed = benchmark.run("--side", "tfgpu", "--install-timeout", "0.1").stdout

    assert "install: timed out" in printed
    assert 'tfgpu: 0 of 1 ran; 0 false "ready"' in printed


def test_a_mistyped_name_is_an_error(benchmark):
    benchmark.add("runs", "true")

    run = benchmark.run("--only", "rnus")

    assert run.returncode == 1
    assert "has no repository or group rnus" in run.stderr
