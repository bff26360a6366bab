"""The macOS stacks of the committed tap, on a stand-in Mac. Plain Ruby stands in for Homebrew."""

import json
import subprocess
import sys

import pytest

from rubies import ROOT
from standins import macos
from standins.server import Server, sha256, tarball

PYTHON = "{}.{}".format(*sys.version_info)
CUDA = [
    "@rpath/libcudart.8.0.dylib",
    "@rpath/libcudnn.5.dylib",
    "/usr/local/cuda/lib/libcuda.dylib",
]
ORIGIN = ["$ORIGIN/../../_solib_darwin/cudart", "../local_config_cuda/cuda/lib"]
CUDNN = {"cudnn": macos.cudnn_archive(5)}


@pytest.fixture(scope="module")
def new_mac(homebrew, tmp_path_factory):
    return lambda: macos.Mac(tmp_path_factory.mktemp("mac").resolve(), macos.ruby_macho(homebrew))


@pytest.fixture(scope="module")
def index():
    server = Server()
    main = macos.dylib("bazel-out/_pywrap.so", CUDA, ORIGIN)
    server.add_wheel(
        "tensorflow-gpu",
        "1.1.0",
        {"tensorflow/python/_pywrap.so": main, "numpy.py": "origin = 'keg'"},
    )
    wheel = next(data for path, data in server.files.items() if path.endswith(".whl"))
    pip = [
        {"name": "tensorflow-gpu", "version": "1.1.0", "sha256": sha256(wheel), "size": len(wheel)}
    ]
    yield {"env": {"HOMEBREW_PIP_INDEX_URL": server.index}, "pip": pip, "python": PYTHON}
    server.close()


@pytest.fixture(scope="module")
def wheel_mac(new_mac, index):
    mac = new_mac()
    mac.install("1.1.0-cuda8.0-macos", "tensorflow-gpu", CUDNN, **index)
    return mac


@pytest.fixture(scope="module")
def source_mac(new_mac, index):
    """libtensorflow@1.1, by the real recipe, with a stand-in tree and Bazel."""
    mac = new_mac()
    patch = (ROOT / "lib/patches/protobuf-pin-1.1.yaml").read_text()
    macos.write(
        mac.tree,
        {
            "configure": '#!/bin/sh\nenv > "$HOME/env"; bazel fetch',
            "tensorflow/workspace.bzl": patch,
        },
    )
    files = {
        "lib/libtensorflow.so": macos.dylib("bazel-out/libtensorflow.so", CUDA, ORIGIN),
        "include/c_api.h": "",
    }
    bazel = macos.bazel_source(
        "0.4.2", {"tensorflow/tools/lib_package/libtensorflow.tar.gz": tarball(files)}
    )
    mac.install(
        "1.1.0-cuda8.0-macos-source", "libtensorflow", CUDNN | {"bazel-source": bazel}, **index
    )
    return mac


def test_cuda_is_found_by_an_rpath_since_sip_drops_dyld_library_path(wheel_mac):
    library = next(wheel_mac.keg.rglob("_pywrap.so"))
    lib = wheel_mac.keg / "libexec/cuda/lib"
    assert macos.names_in(library, macos.RPATH) == [str(lib)]
    assert (
        lib / "libcudart.8.0.dylib"
    ).resolve() == wheel_mac.root / "Developer/NVIDIA/CUDA-8.0/lib/libcudart.8.0.dylib"


def test_the_driver_also_has_the_name_that_tensorflow_opens(wheel_mac):
    assert (wheel_mac.keg / "libexec/cuda/lib/libcuda.1.dylib").read_text() == "driver"


def test_cudnn_is_in_the_keg_under_each_of_its_names(wheel_mac):
    lib = wheel_mac.keg / "libexec/cuda/lib"
    found = {
        (lib / name).resolve(strict=True)
        for name in ("libcudnn5.dylib", "libcudnn.5.dylib", "libcudnn.5")
    }
    assert found == {lib / "libcudnn.5.dylib"}


def test_the_systems_numpy_does_not_replace_the_kegs(wheel_mac, tmp_path):
    macos.write(tmp_path, {"numpy.py": "origin = 'system'"})
    command = [wheel_mac.keg / "bin/tf-python", "-c", "import numpy; print(numpy.origin)"]
    assert subprocess.check_output(command, env={"PYTHONPATH": str(tmp_path)}, text=True) == "keg\n"
    assert (
        "include-system-site-packages = false" in (wheel_mac.keg / "libexec/pyvenv.cfg").read_text()
    )


def test_a_cuda_library_that_is_missing_stops_the_install(new_mac):
    mac = new_mac()
    macos.write(mac.tree, {"a.so": macos.dylib("a.so", ["@rpath/libcusolver.8.0.dylib"])})
    said = mac.install(
        "1.1.0-cuda8.0-macos",
        "tensorflow-gpu",
        CUDNN,
        fails=True,
        step="link",
        folder=str(mac.tree),
    )
    assert "lack libcusolver.8.0.dylib" in said


def test_configure_is_given_apples_gcc_and_the_casks_toolkit(source_mac):
    env = (source_mac.home / "env").read_text().splitlines()
    assert "GCC_HOST_COMPILER_PATH=/usr/bin/gcc" in env
    assert f"CUDA_TOOLKIT_PATH={source_mac.root}/Developer/NVIDIA/CUDA-8.0" in env


def test_the_builds_own_programs_get_an_rpath(source_mac):
    assert (
        f"-Wl,-rpath,{source_mac.root}/Developer/NVIDIA/CUDA-8.0/lib,"
        in (source_mac.home / "bazel-build").read_text()
    )


def test_the_c_library_has_its_installed_name_and_finds_cuda(source_mac):
    library = source_mac.keg / "lib/libtensorflow.dylib"
    assert macos.names_in(library, macos.ID_DYLIB) == [
        f"{source_mac.root}/opt/lib/libtensorflow.so"
    ]
    assert macos.names_in(library, macos.RPATH) == [f"{source_mac.keg}/libexec/cuda/lib"]
    assert json.loads((source_mac.keg / "tfgpu-plan.json").read_text())["os"] == "macos"
    assert not list(source_mac.keg.rglob("python*"))


@pytest.mark.parametrize(("cuda", "releases"), [("7.5", "10.11"), ("8.0", "10.11 10.12 10.13")])
def test_a_mac_needs_no_core_formula_and_gets_a_cask_for_its_release_or_a_reason(
    homebrew, cuda, releases
):
    homebrew.use(ROOT)
    script = """Homebrew::SimulateSystem.with(os: :sonoma, arch: :intel) do
      cask = Cask::CaskLoader.load("org/tfgpu/nvidia-cuda@CUDA")
      names = %w[tensorflow-gpu libtensorflow]
      deps = names.flat_map { |name| Formulary.factory("org/tfgpu/#{name}").deps }
      systems = cask.disable_reason || [*cask.depends_on.macos.version].join(" ")
      puts JSON.generate([deps, systems, cask.caveats])
    end"""
    deps, systems, caveats = json.loads(
        homebrew("ruby", "-e", script.replace("CUDA", cuda)).stdout.splitlines()[-1]
    )
    assert deps == [] and "System Preferences > CUDA" in caveats and "eula" in caveats
    span = releases.replace("10.12", "to")
    assert systems in (releases, f"needs macOS {span}, and so Homebrew 4.6.10")
