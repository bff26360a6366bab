"""The table of names: what it answers, how it is measured and stored, and that it is true."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import uv
from hypothesis import given, settings
from hypothesis import strategies as st

from rubies import ROOT
from tfgpu.measuring.names.modules import Modules
from tfgpu.measuring.names.namespace import Namespace
from tfgpu.model import names
from tfgpu_cli import data
from tfgpu_cli.errors import InputError
from tfgpu_cli.main import main
from tfgpu_cli.setup.code.api import has


@pytest.mark.parametrize(
    ("name", "with_it", "without"),
    [
        ("tensorflow.placeholder", "1.15", "2.0"),
        ("tensorflow.contrib", "1.15", "2.0"),
        ("tensorflow.contrib.slim.conv2d", "1.13", "2.0"),
        ("tensorflow.app.flags.FLAGS.batch_size", "1.14", "2.1"),
        ("tensorflow.estimator.Estimator", "2.15", "2.16"),
        ("tensorflow.compat.v1.layers.dense", "2.15", "2.16"),
        ("tensorflow.compat.v2.compat.v1.estimator", "2.15", "2.16"),
        ("tensorflow.keras.optimizers.legacy.Adam", "2.15", "2.16"),
        ("tensorflow.keras.layers.experimental.preprocessing", "2.15", "2.21"),
        ("tensorflow.keras.optimizers.AdamW", "2.21", "2.10"),
        ("tensorflow.experimental.numpy", "2.4", "2.3"),
        ("keras.ops.matmul", "2.16", "2.15"),
        ("keras.engine.topology", "1.15", "2.6"),
    ],
)
def test_a_name_is_in_some_series_and_not_in_others(name, with_it, without):
    assert has(with_it, name) is True
    assert has(without, name) is False


@pytest.mark.parametrize("series", data.load("names")["series"])
def test_every_series_has_what_tensorflow_has_always_kept(series):
    kept = [
        "tensorflow.compat.v1.losses.sparse_softmax_cross_entropy",
        "tensorflow.compat.v1.initializers.global_variables",
        "tensorflow.compat.v1.app.flags",
        "tensorflow.keras.optimizers.Adam",
        "tensorflow.summary.scalar",
        "keras.layers.Dense",
    ]
    assert [name for name in kept if has(series, name) is not True] == []
    assert has(series, "tensorflow.keras.layers.NoSuchLayer") is False


def test_tf_keras_stands_for_both_kerases():
    for name in ("tensorflow.keras.layers.experimental", "keras.backend.mean", "keras.engine"):
        assert (has("2.17", name), has("2.17", name, keras_2=True)) == (False, True)
    assert has("2.17", "keras.ops", keras_2=True) is False


@pytest.mark.parametrize(
    ("series", "name"),
    [
        ("2.8", "tensorflow.python.ops.math_ops.add"),
        ("2.8", "tensorflow.nn._private"),
        ("2.8", "numpy.float"),
        ("0.9", "tensorflow.add"),
    ],
)
def test_what_was_not_measured_is_not_known(series, name):
    assert has(series, name) is None


def test_names_are_read_from_the_files_of_wheels():
    files = {
        "tensorflow/__init__.py": "from ._api.v2 import nn\nfrom tensorflow.python.ops import add\n"
        "_keras = 'keras.api._v2.keras'",
        "tensorflow/_api/v2/nn/__init__.py": "from tensorflow.python.ops import *",
        "tensorflow/python/ops.py": "def add():\n  local = 1\nclass A:\n  inner = 1\nb = c = 2",
        "keras/__init__.py": "from elsewhere import *",
        "keras/api/_v2/keras/__init__.py": "from keras.engine import Model",
    }
    modules = Modules({path: text.encode() for path, text in files.items()})
    table = Namespace(modules, keras_2=False).names()
    assert {"nn", "add", "keras", "python"} <= table["tensorflow"]
    assert table["tensorflow.nn"] == {"__name__", "add", "A", "b", "c"}
    assert table["tensorflow.keras"] == {"__name__", "Model"}
    assert table["tensorflow.python"] == {"__name__", "ops?"}
    assert "*" in table["keras"]


MODULES = st.dictionaries(
    st.sampled_from(["a", "a.b"]), st.frozensets(st.sampled_from("xyz"), min_size=1)
)


@settings(max_examples=30)
@given(st.dictionaries(st.sampled_from(["1.15", "2.0", "2.9", "2.10", "2.11"]), MODULES))
def test_the_table_gives_back_what_was_measured(tmp_path_factory, by_series):
    folder = tmp_path_factory.mktemp("names")
    measured = {
        series: names.Measurement(("a==1",), modules, {}) for series, modules in by_series.items()
    }
    names.save(folder, measured)
    assert names.load(folder).measurements() == measured


@pytest.mark.parametrize("text", ["{", '{"format": 2}', '{"modules": {"a": {"new": "b"}}}'])
def test_a_damaged_table_is_named(tmp_path, text):
    (tmp_path / "names.json").write_text(text)
    with pytest.raises(InputError, match=r"names\.json is damaged, or in a later format"):
        names.load(tmp_path)


def test_check_fails_for_a_series_without_names(tmp_path, capsys):
    matrix = shutil.copytree(ROOT / "matrix", tmp_path / "matrix")
    table = json.loads((matrix / "names.json").read_text())
    del table["wheels"]["2.8"]
    (matrix / "names.json").write_text(json.dumps(table))
    assert main(["check", "--matrix", str(matrix)]) == 1
    assert "Run: tfgpu names 2.8\n" in capsys.readouterr().err


def test_every_series_that_setup_serves_has_its_names():
    served = {".".join(number.split(".")[:2]) for number in data.load("releases")["releases"]}
    assert served == set(data.load("names")["series"])


def disagreements(python, series, keras_2):
    """Returns the real names that the table denies, its names that are not real, and how many."""
    table = names.load(ROOT / "matrix")
    claimed = {
        f"{module}.{name}"
        for module, rows in [*table.with_keras_2.items(), *table.modules.items()]
        if module.startswith("tensorflow") and ".python" not in module
        for name in " ".join(rows.values()).split()
        if name.isidentifier() and has(series, f"{module}.{name}", keras_2)
    }
    environment = {**os.environ, "TF_USE_LEGACY_KERAS": str(int(keras_2))}
    command = [python, Path(__file__).with_name("real_names.py")]
    asked = json.dumps(sorted(claimed)).encode()
    output = subprocess.check_output(command, input=asked, env=environment)
    real = json.loads(output.splitlines()[-1])
    # Only tfgpu's start-up code makes `import keras` give tf-keras.
    public = [name for name in real["public"] if not (keras_2 and name.startswith("keras"))]
    denied = sorted({name for name in public if has(series, name, keras_2) is False})
    return denied, sorted(claimed - set(real["present"])), len(claimed)


@pytest.mark.install
@pytest.mark.parametrize(("series", "keras_2"), [("2.12", False), ("2.20", False), ("2.20", True)])
def test_the_table_agrees_with_a_real_import(tmp_path, series, keras_2):
    wheels = names.load(ROOT / "matrix").wheels[series].replace("-cpu", "").split()
    (tmp_path / "unwanted.txt").write_text("jax\n")
    program = uv.find_uv_bin()
    subprocess.run([program, "venv", "--python", sys.executable, tmp_path / "env"], check=True)
    install = [program, "pip", "install", "--python", tmp_path / "env", *wheels]
    try:
        subprocess.run([*install, "--excludes", tmp_path / "unwanted.txt"], check=True)
        denied, unreal, claimed = disagreements(tmp_path / "env/bin/python", series, keras_2)
    finally:
        shutil.rmtree(tmp_path / "env")
    print(f"{series}: of {claimed} names, {len(unreal)} are not real: {unreal[:60]}")
    # Keras 3 has these only to raise an error that names tf-keras.
    assert not [name for name in denied if ".optimizers.legacy." not in name]
    assert claimed > 5_000
    assert len(unreal) < claimed / 100
