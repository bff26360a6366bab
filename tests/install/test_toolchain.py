"""Whole source installs with plain Ruby, on stand-ins: each era, and each way to go wrong."""

import os
import signal

import pytest

from rubies import RUBIES, on_every_ruby
from standins import packages, source
from standins.server import tarball

pytestmark = pytest.mark.skipif(
    not RUBIES, reason="TFGPU_TEST_RUBIES names no Ruby; run `make test`"
)

STACK = "2.3.4-cuda10.1-source"


@pytest.fixture
def world(new_world):
    world = source.new_source_world(new_world)
    yield world
    world.mode.write_text("")


@pytest.fixture
def installer(world, tmp_path):
    return source.Installer(world.tap, tmp_path, world.mirrors)


@pytest.fixture
def install(world, installer):
    def run(stack=STACK, cards="3.0", **options):
        return installer.run(stack, cards, source.served(world, stack), **options)

    return run


@on_every_ruby
def test_the_shell_era_uses_the_users_gcc_and_keeps_its_work_through_configures_clean(
    world, installer, install, ruby
):
    installer.ruby = ruby
    gcc = source.program(installer.folder / "real/gcc-5", source.gcc("5.4"))
    (installer.folder / "opt").symlink_to("real")
    options = {
        "stack": "1.1.0-cuda8.0-source",
        "env": {"HOMEBREW_TFGPU_HOST_COMPILER": installer.folder / "opt/gcc-5"},
    }
    world.mode.write_text("fails")
    install(fails=True, **options)
    header = next(installer.cache.glob("tfgpu--work-*/cuda/include/host_defines.h")).read_text()
    world.mode.write_text("")
    install(**options)
    report = source.report(installer.keg)
    assert (report["configure"]["GCC_HOST_COMPILER_PATH"], report["resumed"]) == (str(gcc), True)
    assert "--disk_cache" not in report["bazelrc"], "Bazel 0.4.2 has no such flag"
    assert report["grpc"] == "static long grpc_thread_number(void) { return syscall(__NR_gettid); }"
    assert "#define _BITS_FLOATN_H" in header


def test_the_toolkit_path_era_is_patched_and_builds_the_library(installer, install):
    install("1.13.1-cuda10.0-source", "3.0 6.1", formula="libtensorflow")
    report = source.report(installer.keg)
    assert report["configure"]["TF_CUDA_COMPUTE_CAPABILITIES"] == "3.0,6.1"
    assert "--config=nonccl" in report["arguments"]
    assert (
        "/x86_64-conda-linux-gnu/bin"
        in (installer.tree / "third_party/gpus/cuda_configure.bzl").read_text()
    )


def test_the_hermetic_era_says_whose_compiler_it_uses_and_joins_the_librarys_archives(
    installer, install
):
    assert "a Clang that Bazel downloads" in install(
        "2.21.0-cuda12.9-source", "12.0", formula="libtensorflow"
    )
    assert (
        source.report(installer.keg)["configure"]["HERMETIC_CUDA_COMPUTE_CAPABILITIES"]
        == "compute_120"
    )
    assert (installer.keg / "lib/libtensorflow.so").exists()


def test_without_cuda_no_part_of_cuda_is_used(installer, install):
    assert "Unpacking CUDA" not in install(cards="", formula="libtensorflow")
    report = source.report(installer.keg)
    assert report["configure"]["TF_NEED_CUDA"] == "0"
    assert "--config=cuda" not in report["arguments"]
    assert report["configure"]["CC"].endswith("-gcc")
    assert not (installer.keg / "libexec/cuda").exists()


def test_the_users_own_parts_reach_configure_and_bazel(installer, install):
    own = installer.folder / "own"
    files, _ = source.toolkit("10.1")
    for name, text in files.items():
        source.program(own / name, text if isinstance(text, str) else "")
    (own / "cudnn.tgz").write_bytes(packages.cudnn_archive(7, 7))
    (own / "lab.bazelrc").write_text("build --jobs=200\n")
    names = {
        "CUDA_HOME": own,
        "CUDNN_ARCHIVE": own / "cudnn.tgz",
        "BAZELRC": own / "lab.bazelrc",
        "OPT_FLAGS": "-mavx",
    }
    install(env={f"HOMEBREW_TFGPU_{name}": value for name, value in names.items()})
    report = source.report(installer.keg)
    assert report["configure"]["TF_CUDA_PATHS"].startswith(f"{own},")
    assert report["configure"]["CC_OPT_FLAGS"] == "-mavx"
    assert "TFGPU_CPU" not in report["bazelrc"]
    word, path = report["bazelrc"].splitlines()[-1].split()
    with open(path) as imported:
        assert (word, imported.read()) == ("import", "build --jobs=200\n")
    assert (installer.keg / "libexec/cuda/lib/libcudnn.so.7.7.21").exists()


def test_a_failure_shows_the_first_error_and_then_nothing_is_done_twice(world, installer, install):
    world.mode.write_text("fails")
    said = install(formula="libtensorflow", fails=True)
    assert "error: 'numeric_limits' is not a member of 'std'" in said
    assert f"Its log is {installer.logs}/" in said
    world.mode.write_text("")
    assert "Unpacking CUDA" not in install(formula="libtensorflow")
    report = source.report(installer.keg)
    assert report["resumed"]
    assert all(
        flag in report["bazelrc"]
        for flag in ("--jobs=3", f"--disk_cache={installer.cache}/", "TFGPU_CPU=")
    )
    assert not list(installer.cache.glob("tfgpu--work-*"))
    assert "Using the finished build" in install(formula="libtensorflow", compile=False)
    assert "starts only if you ask for it" in install(
        cards="3.5", formula="libtensorflow", compile=False, fails=True
    )


def test_a_result_with_the_wrong_kernels_is_refused_and_not_kept(world, installer, install):
    world.mode.write_text("wrong-kernels")
    said = install(cards="3.0 3.7", fails=True)
    assert "no kernels for 3.0, so it was not installed: it has them for 3.5, 5.2" in said
    assert not list(installer.cache.glob("tfgpu--built-*"))


def test_a_question_stops_configure(installer, install):
    assert "configure asked a question (Please specify TF_CUDA_PATHS" in install(
        drop="TF_CUDA_PATHS", fails=True
    )
    assert not list(installer.logs.glob("*.bazel.log"))


def test_a_configure_that_chooses_other_cards_is_caught(world, install):
    world.mode.write_text("configure-chooses")
    assert 'lacks:\n  build --action_env TF_CUDA_COMPUTE_CAPABILITIES="3.0"' in install(fails=True)


def test_a_compiler_that_nvcc_cannot_use_is_found_before_configure(installer, install):
    gcc = source.program(
        installer.folder / "gcc",
        source.gcc("8.3", "echo 'floatn.h: __float128 is undefined'; false"),
    )
    said = install(env={"HOMEBREW_TFGPU_HOST_COMPILER": gcc}, fails=True)
    assert "__float128" in said
    assert "this machine's C headers" in said
    assert "./configure" not in said


def test_a_patch_that_does_not_fit_is_an_error(world, installer):
    stack = "1.13.1-cuda10.0-source"
    files = source.served(world, stack) | {
        "source": tarball({"tensorflow-1/configure.py": "changed"})
    }
    assert "The patch nccl-question does not fit configure.py" in installer.run(
        stack, "3.0", files, fails=True
    )


def test_a_build_keeps_a_second_one_out_and_when_killed_leaves_nothing(world, installer):
    world.mode.write_text("hangs")
    files = source.served(world, STACK)
    process = installer.start(STACK, "3.0", files)
    pids = source.hanging(installer.logs, process)
    second = source.Installer(world.tap, installer.folder, world.mirrors)
    second.keg = installer.folder / "other/keg"
    second.logs = installer.folder / "other/logs"
    said = second.run(STACK, "3.0", files, formula="libtensorflow", fails=True)
    os.kill(process.pid, signal.SIGKILL)
    process.communicate()
    source.wait_until(
        lambda: not any(map(source.running, pids)) and not installer.keg.parent.exists()
    )
    assert "Another install is building" in said
