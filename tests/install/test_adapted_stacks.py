"""`--with-cc=3.0` through Homebrew, with the real packages.

Run it with `make test-install ARGS='-k test_adapted_stacks'`.
"""

import json
import subprocess

import pytest

from rubies import ROOT
from standins import library
from tfgpu_keg.checksums import checksum

pytestmark = pytest.mark.install

NO_GPU = {"HOMEBREW_TFGPU_NO_GPU": "1"}
# The data follow y = 2a - 3b + 1 exactly, so those are the weights to find.
FIT = """
import numpy as np, tensorflow as tf
x = np.random.RandomState(0).uniform(-1, 1, (512, 2)).astype("float32")
model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=(2,))])
model.compile(tf.keras.optimizers.SGD(0.2), "mse")
model.fit(x, x.dot([2, -3]) + 1, epochs=10, verbose=0)
print(tf.__version__, *("%.3f" % value for layer in model.get_weights() for value in layer.flat))
"""
FITTED = "2.2.3 2.000 -3.000 1.000"
MATMUL = """
import tensorflow as tf
left = tf.placeholder("float32")
product = tf.Session().run(tf.matmul(left, [[1.], [3], [5]]), {left: [[1, 2, 3]]})
print(tf.__version__, product[0][0])
"""


@pytest.fixture
def brew(homebrew):
    homebrew.use(ROOT)
    yield homebrew
    homebrew.remove_kegs()


def assert_has_the_pinned_bytes(brew, formula):
    stack = brew.plan(formula)["stack"]
    pins = json.loads((ROOT / f"matrix/locks/{stack}.json").read_text())["adapted"]
    site = next((brew.prefix / "opt" / formula).glob("libexec/lib/python3.?/site-packages"))
    assert brew.plan(formula)["adapted"] and all(
        checksum(site / pin["file"]) == pin["sha256"] for pin in pins
    )


@pytest.mark.parametrize("cards", ["3.0", "3.0,6.1"])
def test_a_3_0_card_gets_tensorflow_2_from_install_to_uninstall(brew, open_folder, cards):
    said = " ".join(brew("install", "tensorflow-gpu", f"--with-cc={cards}").output.split())
    caveats = said.partition("Caveats")[2]
    assert all(
        text in caveats for text in ("adapted wheel", "XLA and NCCL", "has not run on a real card")
    )
    assert_has_the_pinned_bytes(brew, "tensorflow-gpu")
    assert brew.python(FIT) == FITTED
    assert "CUDA libraries load from the keg" in brew("test", "tensorflow-gpu", env=NO_GPU).output

    venv = open_folder() / "venv"
    brew("tfgpu", "venv", venv)
    assert (
        subprocess.check_output([venv / "bin/python", "-B", "-c", FIT], text=True, env={}).strip()
        == FITTED
    )
    causes = json.loads(brew("tfgpu", "doctor", "--json", check=False).stdout)["causes"]
    assert [cause["id"] for cause in causes] in (["no-gpu"], ["healthy"])

    assert "is damaged" not in brew("reinstall", "tensorflow-gpu").output
    assert brew.plan()["capabilities"] == cards.split(",")
    assert_has_the_pinned_bytes(brew, "tensorflow-gpu")
    brew("uninstall", "tensorflow-gpu")
    assert not brew.racks() and not (brew.prefix / "bin/tf-python").exists()


def test_1_15_computes(brew):
    brew("install", "tensorflow-gpu@1.15", "--with-cc=3.0")
    assert_has_the_pinned_bytes(brew, "tensorflow-gpu@1.15")
    assert brew.python(MATMUL, "tensorflow-gpu@1.15") == "1.15.5 22.0"


def test_the_c_library_computes(brew, tmp_path):
    brew("install", "org/tfgpu/libtensorflow", "--with-cc=3.0")
    keg = brew.prefix / "opt/libtensorflow"
    pins = json.loads((ROOT / "matrix/locks/2.2.3-cuda10.1.json").read_text())["adapted"]
    for pin in pins:
        name = pin["file"].rpartition("/")[2]
        assert checksum(keg / "libexec/tensorflow" / name) == pin["sha256"]
    flags = [f"-I{library.PROGRAMS}", *library.pkg_config(keg)]
    assert (
        library.compile_and_run('#include "matmul.c"', flags, tmp_path)
        == "2.2.3 [[22, 28], [49, 64]]"
    )
