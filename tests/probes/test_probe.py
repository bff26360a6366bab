"""The placement probe, against a stand-in TensorFlow that misbehaves as the real one can."""

import json
import subprocess
import sys

import pytest

from rubies import ROOT
from standins import packages


class Probe:
    """Runs the probe over a stand-in TensorFlow of one release, which lies in `keg`."""

    def __init__(self, release, keg):
        self._keg = keg
        for name, content in packages.tensorflow_files(release, [], "12", "9").items():
            if isinstance(content, str):
                content = content.encode()
            (keg / name).parent.mkdir(parents=True, exist_ok=True)
            (keg / name).write_bytes(content)
        # Only the newest release has the check of XLA.
        self.checks = 4 if release == "2.22.0" else 3
        # The folder in which this release looks for CUDA.
        self.searched = keg / "nvidia/cublas/lib"
        if release.startswith("1."):
            self.searched = keg / "tensorflow"

    def __call__(self, *arguments, gpu=None, **env):
        """Returns the exit status, each check's fault, and the report."""
        env["PYTHONPATH"] = str(self._keg)
        if gpu:
            env["HOMEBREW_STANDIN_GPU"] = gpu
        probes = ROOT / "lib/python/tfgpu_stack/probes"
        command = [sys.executable, "-B", probes, "placement", f"--keg={self._keg}", *arguments]
        run = subprocess.run(command, env=env, capture_output=True, text=True)
        report = json.loads(run.stdout)
        faults = [check["fault"] for device in report["devices"] for check in device["checks"]]
        return run.returncode, faults, report


@pytest.fixture(params=["1.4.1", "2.0.4", "2.22.0"])
def probe(request, tmp_path):
    return Probe(request.param, tmp_path / "keg")


def test_it_passes_when_every_card_computes(probe):
    assert probe(gpu="two")[:2] == (0, [None] * probe.checks * 2)


def test_it_fails_when_an_op_lands_on_the_cpu(probe):
    assert probe(gpu="falls-back")[:2] == (1, ["it ran on CPU:0, not on GPU:0"] * probe.checks)


def test_it_fails_when_a_value_is_wrong(probe):
    code, faults, _ = probe(gpu="wrong")
    assert (code, faults[0]) == (1, "it gave 23, not 22, as value 1")
    assert all(faults)


def test_it_fails_with_no_gpu_unless_told_to_use_the_cpu(probe):
    assert probe()[:2] == (1, [])
    assert probe("--cpu")[:2] == (0, [None] * probe.checks)


def test_cudnn_and_cublas_are_named_only_for_work_on_a_gpu(probe):
    def names(*arguments):
        return [
            check["name"] for check in probe(*arguments, gpu="works")[2]["devices"][0]["checks"][:3]
        ]

    assert names("--cpu") == ["MatMul", "element-wise product", "convolution"]
    assert names() == [
        "MatMul (cuBLAS)",
        "element-wise product (TensorFlow's kernels)",
        "convolution (cuDNN)",
    ]


ADAPTED = {
    "Sum": "large sum",
    "RowSum": "row reduction",
    "TopKV2": "top_k",
    "Where": "where",
    "HistogramFixedWidth": "histogram",
    "DynamicPartition": "dynamic_partition",
    "Conv2DBackpropFilter": "gradient step",
    "Multinomial-int32": "multinomial, int32",
    "Multinomial-int64": "multinomial, int64",
}


@pytest.mark.parametrize("probe", ["1.15.5", "2.2.3", "2.22.0"], indirect=True)
def test_an_adapted_wheel_gets_more_checks_and_none_of_xla(probe):
    code, _, report = probe("--adapted", gpu="works")
    names = [check["name"].partition(" (")[0] for check in report["devices"][0]["checks"]]
    assert (code, names[3:]) == (0, list(ADAPTED.values()))


@pytest.mark.parametrize(("op", "name"), ADAPTED.items())
@pytest.mark.parametrize("probe", ["2.2.3"], indirect=True)
def test_each_check_of_an_adapted_wheel_fails_on_one_wrong_value(probe, op, name):
    code, _, report = probe("--adapted", gpu=f"wrong:{op}")
    (failed,) = [check for check in report["devices"][0]["checks"] if check["fault"]]
    assert code == 1 and failed["name"].startswith(name) and failed["fault"].startswith("it gave")


def test_a_library_has_to_be_found_by_tensorflow_and_inside_the_keg(probe, tmp_path):
    def fault(**env):
        code, _, report = probe("--cpu", "--library=libcudnn.so.9", **env)
        assert bool(code) == bool(report["libraries"][0]["fault"])
        return report["libraries"][0]["fault"]

    assert fault() == "it is in none of the folders that TensorFlow searches"
    probe.searched.mkdir(parents=True, exist_ok=True)
    (probe.searched / "libcudnn.so.9").write_bytes(b"damaged")
    assert fault().startswith("it does not load")
    for folder in (probe.searched, tmp_path):
        (folder / "libcudnn.so.9").write_bytes(packages.library("libcudnn.so.9"))
    assert fault() is None
    assert (
        fault(LD_LIBRARY_PATH=str(tmp_path))
        == f"it comes from {tmp_path}/libcudnn.so.9, outside the keg"
    )
