"""libtensorflow from stand-in wheels, through the real Homebrew, as a C programmer uses it."""

import ctypes.util
import json
import shutil
import subprocess

import pytest

from rubies import ROOT
from standins import library, packages

MATMUL = (ROOT / "tests/programs/matmul.c").read_text()
OPEN = """#include <dlfcn.h>
#include <stdio.h>
int main(int argc, char **argv) {
  const char *(*version)(void) = dlsym(dlopen(argv[1], RTLD_NOW), "TF_Version");
  puts(version());
}"""
# What a real libpython does: it calls its own functions by their public names.
PYTHON = """#include <stdio.h>
static int started;
void Py_Initialize(void) { started = 1; }
int Py_IsInitialized(void) { return started; }
int PyRun_SimpleString(const char *code) {
  return puts(Py_IsInitialized() ? "python" : "placeholder") < 0;
}"""
SHELL = """#include <stdlib.h>
const char *TF_Version(void);
int main(int argc, char **argv) { return !TF_Version() || system(argv[1]); }"""


@pytest.fixture(scope="module")
def world(new_world):
    world = new_world()
    library.add_stacks(world)
    world.render()
    return world


@pytest.fixture(scope="module")
def brew(homebrew, world):
    homebrew.use(world.tap, world.mirrors)
    homebrew.said = " ".join(
        homebrew("install", "org/tfgpu/libtensorflow", "--with-cc=8.6").output.split()
    )
    return homebrew


@pytest.fixture(scope="module")
def keg(brew):
    return (brew.prefix / "opt/libtensorflow").resolve()


@pytest.fixture(scope="module")
def flags(brew):
    return library.pkg_config(brew.prefix)


@pytest.fixture(scope="module")
def old_keg(brew):
    brew("install", "org/tfgpu/libtensorflow@1.13", "--with-cc=6.1")
    return brew.prefix / "opt/libtensorflow@1.13"


@pytest.fixture
def driver(tmp_path):
    """A machine that has libcuda.so.1 and no libcuda.so."""
    (tmp_path / "libcuda.so.1").write_bytes(
        packages.library("libcuda.so.1", "int cuInit(void) { return 77; }")
    )
    return {"LD_LIBRARY_PATH": str(tmp_path)}


def test_a_program_built_with_pkg_config_alone_computes(flags, tmp_path):
    assert library.compile_and_run(MATMUL, flags, tmp_path) == "2.22.0 [[22, 28], [49, 64]]"


@pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not on PATH")
def test_cmake_finds_it_and_checks_the_version(brew, tmp_path):
    program = library.built_with_cmake(brew.prefix, tmp_path)
    assert subprocess.check_output([program], text=True, env={}) == "2.22.0 [[22, 28], [49, 64]]\n"
    fits = {
        "2.10": True,
        "2.22.0;EXACT": True,
        "1.13...2.22": True,
        "1.13...<2.22": False,
        "2.23": False,
        "1": False,
    }
    assert {
        wanted: library.cmake(brew.prefix, tmp_path, wanted).returncode == 0 for wanted in fits
    } == fits


def test_an_old_wheel_computes_with_no_python_and_only_the_stable_headers(
    old_keg, driver, tmp_path
):
    flags = library.pkg_config(old_keg)
    assert (
        library.compile_and_run(MATMUL, flags, tmp_path, env=driver)
        == "1.13.1 [[22, 28], [49, 64]]"
    )
    assert sorted(path.name for path in old_keg.glob("include/**/*.h")) == [
        "c_api.h",
        "tf_status.h",
    ]


def test_a_python_that_is_loaded_later_keeps_its_own_functions(old_keg, driver, tmp_path):
    (tmp_path / "libpython.so").write_bytes(packages.library("libpython.so", PYTHON))
    flags = [f"-I{library.PROGRAMS}", *library.pkg_config(old_keg), "-ldl"]
    said = library.compile_and_run(
        '#include "beside_python.c"', flags, tmp_path, "libpython.so", env=driver
    )
    assert said.splitlines()[1] == "python"


def test_a_python_that_is_there_already_is_the_one_that_tensorflow_calls(old_keg, driver):
    loaded = f"ctypes.CDLL('{old_keg}/lib/libtensorflow.so', ctypes.RTLD_GLOBAL)"
    code = f"import ctypes; print({loaded}.TF_StandInPyFunc())"
    assert subprocess.check_output([packages.PYTHON, "-c", code], text=True, env=driver) == "1\n"


@pytest.mark.skipif(
    ctypes.util.find_library("cuda") is not None, reason="this machine has a driver"
)
def test_a_release_that_is_linked_to_the_driver_says_so_and_has_no_cpu_edition(
    brew, old_keg, tmp_path
):
    with pytest.raises(AssertionError, match=r"libcuda\.so\.1: cannot open.*needs NVIDIA's driver"):
        library.compile_and_run(MATMUL, library.pkg_config(old_keg), tmp_path)
    assert "1.13" in brew.refuses("tfgpu", "plan", "libtensorflow@1.13", "--without-cuda")


def test_cudnn_finds_the_driver_by_its_bare_name(keg, driver, tmp_path):
    source = OPEN.replace("TF_Version", "cuInit").replace(
        "puts(version())", 'printf("%d", (int)(long)version())'
    )
    beside_cudnn = keg / "libexec/nvidia/cublas/lib/libcuda.so"
    assert library.compile_and_run(source, ["-ldl"], tmp_path, beside_cudnn, env=driver) == "77"
    assert list(keg.rglob("libcuda.so.*")) == []


def test_a_cuda_library_with_no_search_path_finds_what_lies_beside_it(flags, tmp_path):
    source = """#include <dlfcn.h>
    const char *TF_Version(void);
    int main(void) { return !TF_Version() || !dlopen("libnvrtc-builtins.so", RTLD_NOW); }"""
    library.compile_and_run(source, [*flags, "-ldl"], tmp_path)


def test_the_drivers_cache_is_large_unless_the_user_has_set_it(flags, tmp_path):
    for env, size in (({}, str(4 * 1024**3)), ({"CUDA_CACHE_MAXSIZE": "1"}, "1")):
        assert (
            library.compile_and_run(SHELL, flags, tmp_path, "echo $CUDA_CACHE_MAXSIZE", env=env)
            == size
        )


def test_every_argument_survives_the_first_call(flags, tmp_path):
    source = """#include <stdio.h>
    double TF_StandInSum(int, int, int, int, int, int, int, double, double);
    int main(void) {
      for (int i = 0; i < 2; i++) printf("%g ", TF_StandInSum(1, 2, 3, 4, 5, 6, 7, 0.75, 0.25));
    }"""
    assert library.compile_and_run(source, flags, tmp_path) == "140.5 140.5"


def test_it_opens_through_homebrews_symlink_and_through_a_lone_one(brew, tmp_path):
    (tmp_path / "lone.so").symlink_to(brew.prefix / "lib/libtensorflow.so")
    for path in (brew.prefix / "lib/libtensorflow.so", tmp_path / "lone.so"):
        assert library.compile_and_run(OPEN, ["-ldl"], tmp_path, path) == "2.22.0"


def test_the_keg_has_the_c_headers_and_the_licence_but_no_python(keg):
    assert sorted(path.name for path in keg.glob("include/**/*.h")) == ["c_api.h", "tf_status.h"]
    assert list(keg.glob("libexec/licenses/*LICENSE"))
    assert [path for path in keg.rglob("*") if path.suffix == ".py" or "python" in path.name] == []


def test_a_system_ptxas_and_libdevice_do_not_take_over(keg, flags, tmp_path):
    (tmp_path / "ptxas").write_text("#!/bin/sh\necho system")
    (tmp_path / "ptxas").chmod(0o755)
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin", "XLA_FLAGS": "--xla_dump_to=x"}
    said = library.compile_and_run(SHELL, flags, tmp_path, 'ptxas; echo "$XLA_FLAGS"', env=env)
    assert said.splitlines() == [
        "keg",
        f'--xla_dump_to=x --xla_gpu_cuda_data_dir="{keg}/libexec/cuda"',
    ]


def test_ld_library_path_replaces_neither_cudnn_nor_tensorflow(keg, flags, tmp_path):
    for name in ("libcudnn.so.9", "libnvrtc.so", "libtensorflow_framework.so.2"):
        (tmp_path / name).write_bytes(packages.library(name))
    opening = 'dlopen("libcudnn.so.9", RTLD_NOW); dlopen("libnvrtc.so", RTLD_NOW); return'
    source = "#include <dlfcn.h>\n" + SHELL.replace("return", opening)
    env = {"LD_LIBRARY_PATH": str(tmp_path)}
    maps = library.compile_and_run(
        source, [*flags, "-ldl"], tmp_path, "cat /proc/$PPID/maps", env=env
    )
    assert f"{keg}/libexec/cuda/lib/libcudnn.so.9" in maps and f"{tmp_path}/lib" not in maps


def test_a_system_cudnn_of_our_own_version_is_not_loaded_by_its_full_name(keg, flags, tmp_path):
    (tmp_path / "libcudnn_graph.so.9.10.2").write_bytes(packages.library("libcudnn_graph.so.9"))
    source = "#include <dlfcn.h>\n" + SHELL.replace(
        "return", 'dlopen("libcudnn_graph.so.9.10.2", RTLD_NOW); return'
    )
    env = {"LD_LIBRARY_PATH": str(tmp_path)}
    maps = library.compile_and_run(
        source, [*flags, "-ldl"], tmp_path, "cat /proc/$PPID/maps", env=env
    )
    assert f"{keg}/libexec/cuda/lib/libcudnn_graph.so.9" in maps and f"{tmp_path}/lib" not in maps


def test_brew_test_compiles_the_probe_and_finds_cuda_in_the_keg(brew):
    said = brew("test", "org/tfgpu/libtensorflow", env={"HOMEBREW_STANDIN_GPU": "works"}).output
    assert (
        "ok      CUDA libraries load from the keg" in said and "Every check ran on the GPU" in said
    )


@pytest.mark.install
def test_without_cuda_fetches_what_it_announces_and_nothing_of_nvidias(brew, world):
    brew("reinstall", "org/tfgpu/libtensorflow", "--without-cuda")
    keg = (brew.prefix / "opt/libtensorflow").resolve()
    lock = json.loads((world.matrix / "locks/2.22.0-cuda12.5.json").read_text())
    sizes = [
        package["size"]
        for package in lock["conda"] + lock["pip"]
        if package["name"] in ("python", "pip", "tensorflow")
    ]
    assert brew.plan("libtensorflow")["download"]["bytes"] == sum(sizes)
    assert list(keg.rglob("libcu*")) == []
    assert "this keg is for the CPU alone" in brew("tfgpu", "verify", "libtensorflow").output
