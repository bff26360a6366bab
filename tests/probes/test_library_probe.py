"""lib/c/probes/placement.c against a stand-in C library that can misbehave in each way that the real one does."""

import io
import json
import subprocess
import tarfile

import pytest

from rubies import ROOT
from standins import library, packages


@pytest.fixture(scope="module")
def keg(tmp_path_factory):
    keg = tmp_path_factory.mktemp("keg")
    with tarfile.open(fileobj=io.BytesIO(library.archive("1.1.0"))) as archive:
        for member in archive:
            (keg / member.name).parent.mkdir(parents=True, exist_ok=True)
            (keg / member.name).write_bytes(archive.extractfile(member).read())
    sources = [ROOT / "lib/c/probes" / name for name in ("placement.c", "libraries.c")]
    flags = [f"-I{keg}/include", f"-L{keg}/lib", f"-Wl,-rpath,{keg}/lib", "-ltensorflow", "-ldl", "-lm"]
    subprocess.run(
        ["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-o", keg / "probe", *sources, *flags], check=True
    )
    return keg


@pytest.fixture
def probe(keg):
    def run(*arguments, gpu=None, **env):
        env |= {"HOMEBREW_STANDIN_GPU": gpu} if gpu else {}
        done = subprocess.run([keg / "probe", f"--keg={keg}", *arguments], env=env, capture_output=True, text=True)
        report = json.loads(done.stdout)
        return done.returncode, [check["fault"] for device in report["devices"] for check in device["checks"]], report

    return run


def test_it_passes_when_every_card_computes(probe):
    code, faults, report = probe(gpu="two")
    assert (code, faults) == (0, [None] * 6)
    assert [device["device"] for device in report["devices"]] == ["GPU:0", "GPU:1"]


def test_it_fails_when_an_op_lands_on_the_cpu(probe):
    assert probe(gpu="falls-back")[:2] == (1, ["it ran on CPU:0, not on GPU:0"] * 3)


def test_it_fails_when_a_value_is_wrong(probe):
    assert probe(gpu="wrong")[:2] == (1, [f"it gave 0, not {right}, as value 2" for right in (28, 4, 47)])


def test_it_fails_with_no_gpu_unless_told_to_use_the_cpu(probe):
    assert probe()[:2] == (1, [])
    assert probe("--cpu")[:2] == (0, [None] * 3)


def test_a_card_with_little_memory_is_enough(probe):
    assert probe(gpu="small")[:2] == (0, [None] * 3)


def test_a_driver_that_fails_is_quoted_and_not_taken_for_a_missing_card(probe):
    code, _, report = probe(gpu="broken")
    assert (code, report["error"]) == (1, 'cudaGetDevice() failed:\n"driver" is\\too old')


def test_a_library_has_to_be_found_by_tensorflow_and_inside_the_keg(probe, keg, tmp_path):
    def fault(**env):
        code, _, report = probe("--cpu", "--library=libcudnn.so.9", **env)
        assert bool(code) == bool(report["libraries"][0]["fault"])
        return report["libraries"][0]["fault"]

    assert fault() == "it is in none of the folders that TensorFlow searches"
    (keg / "lib/libcudnn.so.9").write_bytes(b"damaged")
    assert fault().startswith("it does not load")
    for folder in (keg / "lib", tmp_path):
        (folder / "libcudnn.so.9").write_bytes(packages.library("libcudnn.so.9"))
    assert fault() is None
    assert fault(LD_LIBRARY_PATH=str(tmp_path)) == f"it comes from {tmp_path}/libcudnn.so.9, outside the keg"
