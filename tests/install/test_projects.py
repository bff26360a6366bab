"""The recipes of docs/projects.md with the real packages: gigabytes each."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import uv

from rubies import ROOT
from tfgpu.measuring import rehearsal
from tfgpu.model.capability import Capability

pytestmark = pytest.mark.install

UV = uv.find_uv_bin()
VERSIONS = "import numpy, sys; print(*sys.version_info[:2], sep='.'); print(numpy.__version__)"
TRAIN = """
import numpy, tensorflow as tf
model = tf.keras.Sequential([tf.keras.Input([1]), tf.keras.layers.Dense(1)])
model.compile(tf.keras.optimizers.SGD(0.2), "mse")
fitted = model.fit(numpy.ones([4, 1]), numpy.full([4, 1], 3.0), epochs=20, verbose=0)
assert fitted.history["loss"][-1] < 1e-3
"""


@pytest.fixture
def project(open_folder):
    folder = open_folder() / "my project"
    folder.mkdir()
    folder.chmod(0o777)
    yield folder
    shutil.rmtree(folder)


def run(project, *command, **env):
    environment = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"} | env
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def install_python(project, version):
    script = ROOT / "scripts/conda_install.py"
    run(project, sys.executable, script, project / "python", f"python {version}.*")


def add_with_uv(project, python, numpy):
    run(project, UV, "init", "--bare", "--name", "mine", "--python", python)
    run(project, UV, "add", "--python", python, "./tfgpu-stack", f"numpy=={numpy}")
    run(project, UV, "sync")


def add_with_pip(project, python, numpy):
    run(project, python, "-m", "venv", ".venv")
    run(project, ".venv/bin/pip", "install", "--no-compile", "./tfgpu-stack", f"numpy=={numpy}")


def add_with_poetry(project, python, numpy, upper_bound=""):
    def poetry(*arguments):
        settings = {
            "POETRY_VIRTUALENVS_IN_PROJECT": "true",
            "POETRY_CACHE_DIR": str(project / "cache"),
        }
        run(project, UV, "tool", "run", "poetry", *arguments, **settings)

    version = run(
        project, python, "-c", "import sys; print(*sys.version_info[:2], sep='.')"
    ).stdout.strip()
    poetry("init", "--no-interaction", "--name", "mine", "--python", f">={version}{upper_bound}")
    poetry("env", "use", python)
    poetry("add", "./tfgpu-stack", f"numpy=={numpy}")
    poetry("sync", "--no-root")


def add_with_poetry_below_3_12(project, python, numpy):
    add_with_poetry(project, python, numpy, ",<3.12")


@pytest.mark.parametrize(
    ("add", "release", "python", "numpy"),
    [
        (add_with_uv, "2.22", "3.11", "2.1.3"),
        (add_with_uv, "2.21", "3.13", "2.2.6"),
        (add_with_uv, "2.14", "3.10", "1.24.4"),
        (add_with_pip, "2.14", "3.10", "1.25.2"),
        (add_with_poetry, "2.22", "3.11", "2.1.3"),
        (add_with_poetry_below_3_12, "2.14", "3.10", "1.25.2"),
    ],
)
def test_a_project_on_its_own_python_and_numpy_gets_a_working_stack(
    project, add, release, python, numpy
):
    install_python(project, python)
    export = ["export", "tfgpu-stack", "--cc", "8.6", "--tensorflow", release]
    run(project, sys.executable, "-m", "tfgpu", *export)
    add(project, project / "python/bin/python", numpy)

    own = project / ".venv/bin/python"
    assert run(project, own, "-c", VERSIONS).stdout.split() == [python, numpy]
    verify = run(project, own, "-m", "tfgpu_stack", "verify", "--json", HOMEBREW_TFGPU_NO_GPU="1")
    report = json.loads(verify.stdout)
    assert report["passed"]
    assert report["libraries"]
    assert report["tensorflow"].startswith(release)
    outcome = rehearsal.rehearse_python(own, Capability(8, 6))
    assert outcome.passed, outcome.log


@pytest.mark.parametrize("release", ["2.22", "2.21", "2.20"])
def test_an_export_works_with_the_newest_packages(project, release):
    """These releases leave NumPy and Keras open, so a new one may need a bound in the matrix."""
    install_python(project, "3.13")
    export = ["export", "tfgpu-stack", "--cc", "8.6", "--tensorflow", release, "--cuda-extra"]
    run(project, sys.executable, "-m", "tfgpu", *export)
    run(project, UV, "init", "--bare", "--name", "mine", "--python", "python/bin/python")
    run(project, UV, "add", "--python", "python/bin/python", "./tfgpu-stack")
    run(project, ".venv/bin/python", "-c", TRAIN, KERAS_HOME=str(project / "keras"))


def test_a_venv_takes_other_packages_leaves_the_keg_alone_and_outlives_a_reinstall(
    homebrew, project
):
    def state():
        return {
            path: path.lstat().st_mtime_ns
            for path in (homebrew.cellar / "tensorflow-gpu").rglob("*")
        }

    def python(code):
        return run(project, ".venv/bin/python", "-c", code)

    homebrew.use(ROOT)
    homebrew("install", "tensorflow-gpu", "--with-cc=8.6")
    before = state()
    homebrew("tfgpu", "venv", project / ".venv")
    pip = [".venv/bin/pip", "install", "--no-compile"]
    run(
        project,
        *pip,
        "requests==2.32.3",
        "numpy<2.3",
        "keras-hub",
        "keras<3.16",
        "tensorflow-datasets",
        "tf-keras",
    )
    for package in ("mediapipe", "apache-beam"):
        run(project, *pip, "--dry-run", package)
    # This TensorFlow requires a later Keras.
    too_old = subprocess.run([*pip, "keras==3.10.0"], cwd=project, capture_output=True, text=True)
    assert "ResolutionImpossible" in too_old.stderr
    assert "tfgpu:" not in python("import keras_hub, tensorflow_datasets, tf_keras").stderr
    assert state() == before

    pythons_folder = next(project.glob(".venv/lib/python*")).name
    stray = project / f"home/.local/lib/{pythons_folder}/site-packages/numpy.py"
    stray.parent.mkdir(parents=True)
    stray.write_text("raise SystemExit('the stray NumPy')")
    child = (
        "import subprocess, sys; subprocess.run([sys.executable, '-c', 'import numpy'], check=True)"
    )
    run(
        project,
        Path(homebrew.prefix, "bin/tf-python"),
        "-B",
        "-c",
        child,
        HOME=str(project / "home"),
    )

    homebrew.own(homebrew.cellar / "tensorflow-gpu")
    homebrew("reinstall", "tensorflow-gpu", "--with-cc=3.5")
    assert "Run: brew tfgpu venv" in python("pass").stderr
    homebrew.own(project)
    assert "install your packages again" in homebrew("tfgpu", "venv", project / ".venv").stdout
    after = python("import tensorflow as tf; print(tf.__version__)")
    assert after.stdout == "2.14.1\n"
    assert "tfgpu:" not in after.stderr
