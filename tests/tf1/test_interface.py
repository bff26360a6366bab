"""Names, saved files, standalone Keras's updates and a project's own operations."""

import json
import shutil

import pytest

pytestmark = pytest.mark.install

# Each public name that does not resolve, with its reason.
MISSING_OUTSIDE_CONTRIB = {}
MISSING_IN_CONTRIB = {}
# Earlier releases had these, and the official 1.15 has not.
RESTORED = {
    "tf.contrib.estimator.InMemoryEvaluatorHook",
    "tf.contrib.estimator.stop_if_no_increase_hook",
}


def test_every_public_name_resolves_or_is_listed(pythons, tmp_path):
    pythons.real.run("names.py", tmp_path / "real")
    pythons.ours.run("names.py", tmp_path / "ours")
    real = set(json.loads((tmp_path / "real").read_text()))
    ours = set(json.loads((tmp_path / "ours").read_text()))
    missing = real - ours
    in_contrib = {name for name in real if name.startswith("tf.contrib.")}

    assert {"tf.train.Saver", "tf.keras.layers.LSTM", "tf.contrib.slim.conv2d"} <= real
    assert missing - in_contrib == set(MISSING_OUTSIDE_CONTRIB)
    assert missing & in_contrib == set(MISSING_IN_CONTRIB)
    assert ours - real >= RESTORED


@pytest.mark.parametrize(("writer", "reader"), [("real", "ours"), ("ours", "real")])
def test_checkpoints_saved_models_and_hdf5_files_pass_both_ways(pythons, tmp_path, writer, reader):
    getattr(pythons, writer).run("saved_files.py", "write", tmp_path)
    checked = getattr(pythons, reader).run("saved_files.py", "read", tmp_path)
    assert checked.count("checked") == 4


def test_standalone_keras_updates_as_its_algorithms_define(pythons):
    errors = json.loads(pythons.ours.run("keras_updates.py").splitlines()[-1])
    assert errors["SGD"] < 1e-4
    assert errors["Adam"] < 1e-4


def test_what_we_add_to_a_graph_has_gpu_kernels_and_tf32_is_off(pythons):
    report = json.loads(pythons.ours.run("gpu_kernels.py").splitlines()[-1])
    assert report["checked"] > 100
    assert report["without_kernel"] == []
    assert report["tf32"] is False
    assert report["kept_on_cpu"] == ["SegmentMax", "SegmentMin"]


@pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not on PATH")
def test_a_project_compiles_and_loads_its_own_operation(pythons, tmp_path):
    printed = pythons.ours.run("custom_op.py", tmp_path)
    assert printed.splitlines() == ["[1.0, 0.0, 0.0]", "[1.0, 2.0, 0.0]"]
