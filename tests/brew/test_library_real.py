"""The committed libtensorflow with the real packages, used from C and from a real Julia."""

import json
import re
import subprocess
import sys
from collections import namedtuple

import pytest

from rubies import ROOT
from standins import driver, library

pytestmark = pytest.mark.install

Keg = namedtuple("Keg", "formula path said env answer")
KEGS = [
    ("libtensorflow", "--with-cc=8.6", "2.22.1"),
    ("libtensorflow", "--with-cc=3.5", "2.14.1"),
    ("libtensorflow", "--with-cc=3.0", "2.2.3"),
    ("libtensorflow", "--without-cuda", "2.22.1"),
    ("libtensorflow@2.10", "--with-cc=6.1", "2.10.1"),
    ("libtensorflow@2.3", "--with-cc=6.1", "2.3.4"),
    ("libtensorflow@1.15", "--with-cc=6.1", "1.15.5"),
    ("libtensorflow@1.14", "--with-cc=6.1", "1.14.0"),
    ("libtensorflow@1.13", "--with-cc=6.1", "1.13.1"),
]
FROM_PYTHON = (
    "import ctypes, sys; ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL).main(); "
    "ctypes.CDLL(None).fflush(0)"
)


@pytest.fixture(scope="module")
def languages(open_folder):
    """A real Julia, and a real Python with its libpython."""
    prefix = open_folder() / "languages"
    command = [
        "micromamba",
        "create",
        "-qy",
        "-p",
        prefix,
        "-c",
        "conda-forge",
        "julia=1.10",
        "python=3.11",
    ]
    subprocess.run(command, check=True)
    return prefix


@pytest.fixture(scope="module", params=KEGS, ids=" ".join)
def keg(homebrew, open_folder, request):
    formula, option, version = request.param
    homebrew.use(ROOT)
    said = homebrew("install", f"org/tfgpu/{formula}", option).output
    assert homebrew.plan(formula)["route"] == "wheel"
    path = homebrew.prefix / "opt" / formula
    env = library.driver_if_linked(path, open_folder())
    return Keg(formula, path, said, env, f"{version} [[22, 28], [49, 64]]")


def output(*command, env):
    run = subprocess.run(command, capture_output=True, text=True, env=env)
    assert run.returncode == 0, run.stderr
    return run.stdout.strip()


def test_a_program_built_with_pkg_config_or_cmake_alone_computes(keg, tmp_path):
    flags = [f"-I{library.PROGRAMS}", *library.pkg_config(keg.path)]
    assert (
        library.compile_and_run('#include "matmul.c"', flags, tmp_path, env=keg.env) == keg.answer
    )
    assert output(library.built_with_cmake(keg.path, tmp_path), env=keg.env) == keg.answer


def test_julia_computes_with_the_path_in_the_caveats(keg, languages, tmp_path):
    path = re.search(r"\S+/lib/libtensorflow\.so", keg.said)[0].strip('"')
    env = {**keg.env, "LIBTENSORFLOW": path, "HOME": str(tmp_path)}
    assert output(languages / "bin/julia", library.PROGRAMS / "matmul.jl", env=env) == keg.answer


def test_it_computes_beside_a_python_that_is_loaded_before_or_after(keg, languages, tmp_path):
    flags = [f"-I{library.PROGRAMS}", *library.pkg_config(keg.path), "-ldl"]
    libpython, env = languages / "lib/libpython3.11.so", {**keg.env, "PYTHONHOME": str(languages)}
    after = library.compile_and_run(
        '#include "beside_python.c"', flags, tmp_path, libpython, env=env
    )
    assert after.splitlines() == [keg.answer, "120", keg.answer]
    module = tmp_path / "matmul.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", library.PROGRAMS / "matmul.c", "-o", module, *flags], check=True
    )
    assert output(languages / "bin/python", "-c", FROM_PYTHON, module, env=keg.env) == keg.answer


def test_the_libraries_load_to_their_first_use_and_the_values_are_right_on_the_cpu(homebrew, keg):
    env = {f"HOMEBREW_TFGPU_{name}": value for name, value in {**keg.env, "NO_GPU": 1}.items()}
    report = json.loads(homebrew("tfgpu", "verify", keg.formula, "--json", env=env).stdout)
    has_xla_check = (keg.path / "include/tensorflow/c/tf_tstring.h").exists()
    assert report["passed"] and len(report["devices"][0]["checks"]) == (
        11 if report["adapted"] else 3 + has_xla_check
    )
    checked = [library["name"] for library in report["libraries"]]
    assert ("cuDNN at first use" in checked) == bool(report["capabilities"])
    assert homebrew("test", f"org/tfgpu/{keg.formula}", env=env).returncode == 0


def test_a_library_for_9_0_tells_of_the_drivers_compile_until_it_is_kept(homebrew, tmp_path):
    homebrew.use(ROOT)
    homebrew("install", "org/tfgpu/libtensorflow@2.10", "--with-cc=9.0")
    path = homebrew.prefix / "opt/libtensorflow@2.10/lib/libtensorflow.so"
    env = {"HOME": str(tmp_path), "LD_LIBRARY_PATH": str(driver.build(tmp_path))}

    def load():
        command = [sys.executable, "-c", f"import ctypes; ctypes.CDLL({str(path)!r})"]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stderr

    assert "First run: for a card of compute capability 9.0" in load()
    (cache,) = tmp_path.glob(".nv/ComputeCache-2.10.1-cuda11.8/*")
    (cache / "kernels").write_bytes(bytes(2 * 10**6))
    assert "First run" not in load()
