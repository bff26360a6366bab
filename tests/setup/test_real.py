"""setup with the real packages and no Homebrew: gigabytes each."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import uv

from rubies import ROOT
from tfgpu.measuring.rehearsal import worker
from tfgpu.model.capability import Capability

pytestmark = pytest.mark.install

TRAIN = """
import numpy, tensorflow as tf
layers = tf.keras.layers
model = tf.keras.Sequential([layers.Conv2D(2, 3), layers.Flatten(), layers.Dense(1)])
model.compile(tf.keras.optimizers.SGD(0.001), "mse")
batch = numpy.ones((4, 6, 6, 1), "float32"), numpy.full((4, 1), 9.0)
first = model.train_on_batch(*batch)
second = model.train_on_batch(*batch)
assert second < first, (first, second)
print(tf.__version__)
"""
COMPANIONS = [
    "tensorflow-addons",
    "tensorflow-probability",
    "tensorflow-hub",
    "tensorflow-datasets",
    "transformers",
]


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project"
    folder.mkdir()
    yield folder
    shutil.rmtree(folder)


def run(project, *command):
    variables = os.environ | {"KERAS_HOME": str(project / "keras")}
    done = subprocess.run(command, cwd=project, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def set_up(project, *options):
    answer = json.loads(run(project, sys.executable, "-m", "tfgpu", "setup", "--json", *options))
    print(
        json.dumps(
            {key: answer[key] for key in ("title", "python", "as_of", "changes", "verified")}
        )
    )
    assert answer["verified"]
    return answer


@pytest.mark.parametrize(
    ("sample", "card", "options", "release", "modules"),
    [
        (
            "frame-interpolation",
            "8.6",
            [],
            "2.6.2",
            "tensorflow_addons, tensorflow_datasets, apache_beam",
        ),
        ("keras-ocr", "8.6", [], "2.4.0", "keras, h5py"),
        ("faceswap", "8.6", ["--nearest"], "2.4.4", "pynvml"),
        ("lipgan", "6.1", [], "1.15.0", "keras, h5py, scipy.signal"),
        # Its SciPy has no wheel for this stack's Python, and few machines can compile it.
        (
            "lipgan",
            "8.9",
            ["--nearest"],
            "1.15.5",
            "keras, h5py, scipy.signal, tensorflow.contrib.slim",
        ),
        (None, "3.0", [], "2.2.3", "h5py"),
    ],
)
def test_a_sample_trains_on_the_cpu_and_passes_the_rehearsal(
    project, sample, card, options, release, modules
):
    if sample:
        shutil.copytree(ROOT / "tests/samples/projects" / sample, project, dirs_exist_ok=True)
    else:
        (project / "requirements.txt").write_text(f"tensorflow=={release}\n")
    assert set_up(project, "--cc", card, *options)["adapted"] == (card == "3.0")
    python = project / ".venv/bin/python"
    assert run(project, python, "-c", f"import {modules}\n{TRAIN}").split()[-1] == release
    compiler = None
    if card == "3.0":
        if not os.environ.get("TFGPU_TEST_DRIVER_COMPILER"):
            pytest.skip("It trains, but the rehearsal on 3.0 needs TFGPU_TEST_DRIVER_COMPILER")
        compiler = Path(os.environ["TFGPU_TEST_DRIVER_COMPILER"])
    with worker.opened(python, driver_compiler=compiler) as stage:
        outcome = stage.rehearse(Capability.parse(card), True)
    assert outcome.passed, outcome.log


def test_a_project_for_keras_2_keeps_it_on_a_card_that_needs_a_later_release(project):
    (project / "requirements.txt").write_text("tensorflow==2.10.1\nkeras==2.10.0\n")
    assert set_up(project, "--cc", "12.0", "--nearest")["tensorflow"] == "2.21.0"
    python = project / ".venv/bin/python"
    same = "assert tf.keras.Model is keras.Model and Dense is tf.keras.layers.Dense"
    for imports in ("keras, tensorflow as tf", "tensorflow as tf, keras"):
        code = f"import {imports}; from keras.layers import Dense; {same}; print(keras.__version__)"
        assert run(project, python, "-c", code).startswith("2.")
    run(project, python, "-c", f"from keras.engine import training\n{TRAIN}")


def test_unpinned_packages_of_an_old_release_import_and_pip_adds_to_them(project):
    (project / "requirements.txt").write_text("\n".join(["tensorflow==2.8.0", *COMPANIONS]))
    assert set_up(project, "--cc", "8.6", "--python", "3.9")["as_of"] == "2022-05-15"
    modules = ", ".join(name.replace("-", "_") for name in COMPANIONS)
    run(project, ".venv/bin/pip", "install", "-q", "cowsay")
    run(project, ".venv/bin/python", "-c", f"import tensorflow, cowsay, {modules}")


def test_matplotlib_fits_itself_to_an_old_release_and_outlasts_a_rebuild(project):
    requirements = project / "requirements.txt"
    requirements.write_text("tensorflow==2.4.4\n")
    set_up(project, "--cc", "8.6")
    check = [".venv/bin/python", "-c", "import tensorflow, matplotlib.pyplot"]
    uv_folder = os.path.dirname(uv.find_uv_bin())
    for install in (
        ".venv/bin/pip install matplotlib",
        ".venv/bin/pip uninstall -y matplotlib; . .venv/bin/activate; uv pip install matplotlib",
    ):
        run(project, "bash", "-ec", f"PATH=$PATH:{uv_folder}; {install}")
        run(project, *check)

    requirements.write_text("tensorflow==2.4.4\ncowsay\n")
    set_up(project)
    run(project, *check)
    assert not list(project.glob(".venv.*"))


def test_the_cuda_of_jax_is_named_as_a_conflict(project):
    (project / "requirements.txt").write_text("tensorflow==2.17.0\njax[cuda12]==0.4.31\n")
    command = [sys.executable, "-m", "tfgpu", "setup", "--cc", "8.6"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    print(done.stderr)
    assert done.returncode == 1
    assert "jax-cuda12-plugin 0.4.31 needs nvidia-cudnn-cu12" in done.stderr


def test_the_known_bounds_make_packages_import_beside_the_newest_release(project):
    names = [
        "tensorflow-hub",
        "transformers",
        "keras-hub",
        "tensorflow-probability",
        "tensorflow-text",
    ]
    (project / "requirements.txt").write_text("\n".join(["tensorflow[and-cuda]", *names]))
    assert set_up(project, "--cc", "8.6")["as_of"] is None
    modules = ", ".join(name.replace("-", "_") for name in names)
    uses = (
        "tensorflow_probability.distributions.Normal(0., 1.).sample(); "
        "transformers.TFBertModel.config_class"
    )
    run(project, ".venv/bin/python", "-c", f"import {modules}; {uses}")


def test_homebrew_supplies_what_setup_needs(homebrew, open_folder):
    folder = shutil.copytree(ROOT / "tests/samples/projects/spleeter", open_folder() / "spleeter")
    homebrew.use(ROOT)
    answer = json.loads(
        homebrew("tfgpu", "setup", folder, "--cc", "8.6", "--dry-run", "--json").stdout
    )
    assert (answer["tensorflow"], answer["source"]) == ("2.12.1", "pyproject.toml:8")
