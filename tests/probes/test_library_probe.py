"""lib/c/probes/placement.c, against a stand-in C library that misbehaves as the real one can."""

import ctypes.util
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
    sources = (ROOT / "lib/c/probes").glob("*.c")
    flags = [
        f"-I{keg}/include",
        f"-L{keg}/lib",
        f"-Wl,-rpath,{keg}/lib",
        "-ltensorflow",
        "-ldl",
        "-lm",
    ]
    subprocess.run(
        ["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-o", keg / "probe", *sources, *flags],
        check=True,
    )
    return keg


@pytest.fixture
def probe(keg):
    def run(*arguments, gpu=None, **env):
        env |= {"HOMEBREW_STANDIN_GPU": gpu} if gpu else {}
        done = subprocess.run(
            [keg / "probe", f"--keg={keg}", *arguments], env=env, capture_output=True, text=True
        )
        report = json.loads(done.stdout)
        return (
            done.returncode,
            [check["fault"] for device in report["devices"] for check in device["checks"]],
            report,
        )

    return run


def test_it_passes_when_every_card_computes(probe):
    code, faults, report = probe(gpu="two")
    assert (code, faults) == (0, [None] * 6)
    assert [device["device"] for device in report["devices"]] == ["GPU:0", "GPU:1"]


def test_it_fails_when_an_op_lands_on_the_cpu(probe):
    assert probe(gpu="falls-back")[:2] == (1, ["it ran on CPU:0, not on GPU:0"] * 3)


def test_it_fails_when_a_value_is_wrong(probe):
    assert probe(gpu="wrong")[:2] == (
        1,
        [f"it gave 0, not {right}, as value 2" for right in (28, 4, 47)],
    )


def test_it_fails_with_no_gpu_unless_told_to_use_the_cpu(probe):
    assert probe()[:2] == (1, [])
    assert probe("--cpu")[:2] == (0, [None] * 3)


def test_cudnn_and_cublas_are_named_only_for_work_on_a_gpu(probe):
    reports = [probe(*arguments, gpu="works")[2] for arguments in ([], ["--cpu"])]
    assert [report["devices"][0]["checks"][2]["name"] for report in reports] == [
        "convolution (cuDNN)",
        "convolution",
    ]


def test_it_turns_on_no_memory_growth_that_the_users_program_would_lack(probe):
    code, _, report = probe(gpu="small")
    assert (code, report["error"]) == (1, "CUDA_ERROR_OUT_OF_MEMORY")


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
    assert (
        fault(LD_LIBRARY_PATH=str(tmp_path))
        == f"it comes from {tmp_path}/libcudnn.so.9, outside the keg"
    )


# As cuDNN 8 does, it opens a library at first use and aborts without it.
CUDNN = """#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
int cudnnCnnInferVersionCheck(void) { return getenv("MISMATCH") ? 14 : 0; }
int cudnnCreateConvolutionDescriptor(void *descriptor) {
  if (!dlopen("libnvrtc.so", RTLD_NOW)) printf("Error: %s\\n", dlerror()), abort();
  return 0;
}"""
NVRTC = """#include <stdlib.h>
int nvrtcCreateProgram(void) { return 0; }
int nvrtcCompileProgram(void) { return getenv("NO_BUILTINS") ? 7 : 0; }
const char *nvrtcGetErrorString(void) { return "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE"; }"""
DRIVER = "int cuInit(void) { return 0; }"


@pytest.fixture
def first_use(probe, keg):
    files = {
        keg / "lib/libcudnn.so.8": packages.library(
            "libcudnn.so.8", CUDNN, "-Wl,--enable-new-dtags,-rpath,$ORIGIN"
        ),
        keg / "lib/libnvrtc.so": packages.library("libnvrtc.so.11.2", NVRTC),
    }
    for file, content in files.items():
        file.write_bytes(content)

    def fault(**env):
        code, checks, report = probe("--cpu", "--library=libcudnn.so.8", **env)
        loading, use = report["libraries"]
        assert (loading["fault"], use["name"], checks) == (None, "cuDNN at first use", [None] * 3)
        assert bool(code) == bool(use["fault"])
        return use["fault"]

    yield fault
    for file in files:
        file.unlink(missing_ok=True)


def test_it_survives_a_cudnn_that_aborts_at_first_use_and_quotes_it(first_use, keg):
    assert first_use() is None
    (keg / "lib/libnvrtc.so").unlink()
    assert first_use().startswith("it stops the process (Aborted): Error: libnvrtc.so: cannot open")


def test_what_cudnn_opens_has_to_be_the_kegs_and_to_work(first_use, keg, tmp_path):
    assert first_use(MISMATCH="1").startswith("cudnnCnnInferVersionCheck gave status 14")
    assert (
        first_use(NO_BUILTINS="1") == "NVRTC cannot compile: NVRTC_ERROR_BUILTIN_OPERATION_FAILURE"
    )
    (tmp_path / "libnvrtc.so").write_bytes((keg / "lib/libnvrtc.so").read_bytes())
    assert (
        first_use(LD_LIBRARY_PATH=str(tmp_path))
        == f"it opens {tmp_path}/libnvrtc.so, outside the keg"
    )


def test_nvrtc_need_not_compile_for_a_cudnn_that_does_not_use_it(first_use, keg):
    (keg / "lib/libcudnn.so.8").write_bytes(packages.library("libcudnn.so.8"))
    assert first_use(NO_BUILTINS="1") is None


@pytest.mark.skipif(
    ctypes.util.find_library("cuda") is not None, reason="this machine has a driver"
)
def test_the_drivers_bare_name_has_to_lead_to_the_driver(first_use, tmp_path):
    (tmp_path / "libcuda.so.1").write_bytes(packages.library("libcuda.so.1", DRIVER))
    assert first_use(LD_LIBRARY_PATH=str(tmp_path)).startswith("libcuda.so: cannot open")
    (tmp_path / "libcuda.so").write_bytes(packages.library("libcuda.so.1", DRIVER + " int stub;"))
    assert (
        first_use(LD_LIBRARY_PATH=str(tmp_path))
        == "libcuda.so is not the driver, but perhaps a stub"
    )
    (tmp_path / "libcuda.so").unlink()
    (tmp_path / "libcuda.so").symlink_to("libcuda.so.1")
    assert first_use(LD_LIBRARY_PATH=str(tmp_path)) is None
