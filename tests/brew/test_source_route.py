"""Source builds through the real Homebrew, with stand-ins for the sources, Bazel, GCC and CUDA."""

import os
import shutil
import signal

import pytest

from standins import source

FORMULAE = {"tensorflow-gpu": "tensorflow-gpu", "libtensorflow": "org/tfgpu/libtensorflow"}


@pytest.fixture
def world(new_world):
    world = source.new_source_world(new_world)
    yield world
    world.mode.write_text("")


@pytest.fixture
def brew(homebrew, world):
    homebrew.use(world.tap, {**world.mirrors, "HOMEBREW_TFGPU_JOBS": "1"})
    for folder in [*homebrew.folder.glob("cache/tfgpu--built-*"), *homebrew.folder.glob("logs/*")]:
        shutil.rmtree(folder)
    return homebrew


@pytest.mark.parametrize("formula", FORMULAE)
def test_a_3_0_card_gets_2_3_4_and_configure_gets_every_variable(brew, formula):
    said = brew("install", FORMULAE[formula], "--build-from-source", "--with-cc=3.0").output
    report = source.report(brew.prefix / "opt" / formula)
    work = f"{brew.folder}/cache/tfgpu--work-2.3.4-cuda10.1-source"
    expected = {
        "TF_NEED_CUDA": "1",
        "TF_CUDA_COMPUTE_CAPABILITIES": "3.0",
        "TF_CUDA_VERSION": "10.1",
        "TF_CUDNN_VERSION": "7",
        "TF_CUDA_PATHS": f"{work}/cuda,{work}/cudnn/cuda",
        "TF_CUDA_CLANG": "0",
        "TF_ENABLE_XLA": "0",
        "GCC_HOST_COMPILER_PATH": f"{work}/toolchain/bin/x86_64-conda-linux-gnu-gcc",
        "CC_OPT_FLAGS": "-march=native",
    }
    assert {name: report["configure"].get(name) for name in expected} == expected
    assert "shims" not in str(report["configure"])
    assert "--copt=-DTF_EXTRA_CUDA_CAPABILITIES=3.0" in report["arguments"]
    assert "TF_CUDA_COMPUTE_CAPABILITIES=3.0" in said and "4000 of 4000 actions" in said
    brew("test", FORMULAE[formula], env={"HOMEBREW_TFGPU_NO_GPU": "1"})


def test_a_compile_has_to_be_asked_for_and_the_second_install_comes_from_the_cache(brew, world):
    said = brew.refuses("install", "tensorflow-gpu", "--with-cc=12.0")
    assert (
        "a compile starts only if you ask for it" in said
        and "--with-cc=12.0 --build-from-source" in said
    )
    brew("install", "tensorflow-gpu", "--build-from-source", "--with-cc=12.0")
    world.mode.write_text("fails")
    assert "Using the finished build" in brew("reinstall", "tensorflow-gpu").output
    assert brew.python("import tensorflow as tf; print(tf.__version__)") == "2.21.0"


@pytest.mark.install
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_killed_build_leaves_no_keg_and_no_process_and_is_resumed(brew, world, how):
    world.mode.write_text("hangs")
    command = ("install", "tensorflow-gpu", "--build-from-source", "--with-cc=3.0")
    process = brew.start_on_a_terminal(*command)
    pids = source.hanging(brew.folder / "logs", process)
    process.ctrl_c() if how == signal.SIGINT else os.killpg(process.pid, how)
    process.wait(120)
    source.wait_until(lambda: not any(map(source.running, pids)) and not brew.kegs())
    world.mode.write_text("")
    brew(*command)
    assert source.report(brew.prefix / "opt/tensorflow-gpu")["resumed"]


@pytest.mark.install
def test_a_result_with_the_wrong_kernels_is_refused(brew, world):
    world.mode.write_text("wrong-kernels")
    said = brew.refuses("install", "tensorflow-gpu", "--build-from-source", "--with-cc=3.0")
    assert "no kernels for 3.0" in said and "3.5, 5.2" in said
    assert (brew.kegs(), list(brew.folder.glob("cache/tfgpu--built-*"))) == ([], [])


@pytest.mark.install
@pytest.mark.parametrize("formula", FORMULAE)
@pytest.mark.parametrize("era", source.ERAS)
def test_each_era_installs_both_formulae(brew, open_folder, era, formula):
    stack, card = source.ERAS[era]
    name = f"{formula}@{stack.rpartition('-cuda')[0].rpartition('.')[0]}"
    env = {"HOMEBREW_TFGPU_HOST_COMPILER": source.program(open_folder() / "gcc", source.gcc("5.4"))}
    brew("install", f"org/tfgpu/{name}", "--build-from-source", f"--with-cc={card}", env=env)
    assert brew.plan(name)["stack"] == stack
    brew("test", f"org/tfgpu/{name}", env={"HOMEBREW_TFGPU_NO_GPU": "1"})
