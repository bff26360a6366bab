"""The facts in matrix/bindings/julia.yaml, against TensorFlow's real binaries."""

import subprocess

import pytest

from rubies import ROOT
from tfgpu.files.yaml_tree import Problems
from tfgpu.measuring import clients
from tfgpu.model import matrix

pytestmark = pytest.mark.install

CALLED = set(
    (ROOT / "tests/programs/tensorflow_jl_symbols.txt").read_text().partition("\n")[2].split()
)


def exported(name):
    """What the stack's official wheel exports. Its C API is that of the release's libtensorflow."""
    facts = matrix.load(ROOT / "matrix", Problems())
    lock = matrix.load_locks(ROOT / "matrix", facts, Problems())[name]
    wheel = [package for package in lock.pip if package.name in ("tensorflow", "tensorflow-gpu")]
    with clients.unpacked(facts.stacks[name], wheel) as folder:
        files = [
            *folder.glob("tensorflow/libtensorflow*.so*"),
            *folder.rglob("_pywrap_tensorflow_internal.so"),
        ]
        listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", *files], text=True)
    return {line.split()[-1].partition("@")[0] for line in listing.splitlines() if line}


def test_1_13_1_has_every_function_that_tensorflow_jl_calls():
    assert len(CALLED) == 122
    assert CALLED - exported("1.13.1-cuda10.0") == set()


def test_a_later_release_lacks_those_for_string_tensors():
    missing = CALLED - exported("2.12.1-cuda11.8")
    assert missing >= {
        "TF_StringEncode",
        "TF_StringDecode",
        "TF_StringEncodedSize",
        "TFE_OpSetXLACompilation",
    }
