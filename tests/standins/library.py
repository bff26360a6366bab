"""Stand-ins for TensorFlow's C library: as a wheel holds it, and as a source build packs it."""

import functools
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import fatbins
from standins import packages
from standins.server import tarball

PROGRAMS = Path(__file__).parents[1] / "programs"
PYTHON_MODULE = "_pywrap_tensorflow_internal.so"
SOURCES = Path(__file__).with_name("c_api")
HEADERS = {
    f"include/tensorflow/c/{name}": (SOURCES / name).read_text()
    for name in ("c_api.h", "tf_status.h")
}


@functools.cache
def api(soname, version, *flags, kernels=b""):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in HEADERS.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        flags = (
            f"-I{folder}/include",
            f'-DVERSION="{version}"',
            "-Wl,--enable-new-dtags,-rpath,$ORIGIN",
            *flags,
        )
        return packages.library(soname, (SOURCES / "api.c").read_text(), *flags, kernels=kernels)


def archive(version):
    """What //tensorflow/tools/lib_package:libtensorflow makes."""
    return tarball({"lib/libtensorflow.so": api("libtensorflow.so", version), **HEADERS})


def wheel_files(version, sm, cublas, cudnn):
    kernels = fatbins.containers([{"sm": sm}])
    return {
        **packages.tensorflow_files(version, [{"sm": sm}], cublas, cudnn),
        **{f"tensorflow/{name}": text for name, text in HEADERS.items()},
        "tensorflow/libtensorflow_cc.so.2": api("libtensorflow_cc.so.2", version, kernels=kernels),
        "tensorflow/include/tensorflow/core/framework/op.h": "#error C++",
        "tensorflow/include/LICENSE": "Apache",
    }


def old_wheel_files(version):
    """As in 1.13.1: no C header, and the C API in a Python module that is linked to the driver."""
    files = packages.tensorflow_files(version, [], "12", "9")
    del files["tensorflow/libtensorflow_cc.so.2"]
    with tempfile.NamedTemporaryFile(suffix=".so") as driver:
        Path(driver.name).write_bytes(packages.library("libcuda.so.1"))
        flags = ("-DIN_PYTHON_MODULE", "-Wl,-z,now,--no-as-needed", "-x", "none", driver.name)
        module = api(PYTHON_MODULE, version, *flags, kernels=fatbins.containers([{"sm": [60, 70]}]))
    return {**files, f"tensorflow/python/{PYTHON_MODULE}": module}


def old_nvrtc_files():
    """As up to CUDA 11.0: the first has no search path, and the second is not named by soname."""
    return {
        "nvidia/cuda_nvrtc/lib/libnvrtc.so.10.0": packages.library("libnvrtc.so.10.0"),
        "nvidia/cuda_nvrtc/lib/libnvrtc-builtins.so": packages.library("libnvrtc-builtins.so.10.0"),
    }


def add_stacks(world):
    """Add 2.22.0 for 6.0 to 9.0, and 1.13.1, whose C headers come from a later wheel."""
    world.add_nvidia_packages()
    world.server.add_wheel(
        "tensorflow", "2.22.0", wheel_files("2.22.0", [60, 70, 80, 90], "12", "9"), ["six"]
    )
    world.server.add_wheel("tensorflow-gpu", "1.13.1", old_wheel_files("1.13.1"), ["six"])
    # Any of NVIDIA's packages will do to bring a part of cuDNN.
    part = {"nvidia/cuda_nvrtc/lib/libcudnn_graph.so.9": packages.library("libcudnn_graph.so.9")}
    world.server.add_wheel("nvidia-cuda-nvrtc", "10.0", old_nvrtc_files() | part)
    later_headers = {**HEADERS, "include/tensorflow/c/eager/c_api.h": "#error of another release"}
    world.server.add_wheel(
        "tensorflow-cpu",
        "2.3.4",
        {f"tensorflow/{name}": text for name, text in later_headers.items()},
    )
    stack = {"cuda": "12.5", "cudnn": "9", "python": packages.PYTHON_VERSION, "c_library": "true"}
    stack["pip"] = "nvidia-cuda-nvrtc"
    world.write(
        "wheels.yaml",
        tensorflow={
            "2.22.0": {"source": "measured"},
            "1.13.1": {"source": "measured", "package": "tensorflow-gpu", "needs_cuda": "true"},
        },
        stacks={
            "2.22.0-cuda12.5": {**stack, "tensorflow": "2.22.0"},
            "1.13.1-cuda12.5": {
                **stack,
                "tensorflow": "1.13.1",
                "c_headers": "tensorflow-cpu==2.3.4",
            },
        },
    )


def driver_if_linked(keg, folder):
    """Return variables for a driver that answers "no device", if TensorFlow is linked to one."""
    listing = subprocess.check_output(
        ["nm", "-Du", *keg.glob("libexec/tensorflow/libtensorflow_fr*")], text=True
    )
    source = "".join(
        f"int {name}(void) {{ return 100; }}" for name in re.findall(r" U (cu[A-Z]\w+)", listing)
    )
    (folder / "libcuda.so.1").write_bytes(packages.library("libcuda.so.1", source))
    if not source:
        return {}
    return {"LD_LIBRARY_PATH": str(folder)}


def cmake(prefix, folder, wanted=""):
    """Configures tests/programs in `folder`."""
    command = [
        "cmake",
        "-S",
        PROGRAMS,
        "-B",
        folder,
        f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DWANTED={wanted}",
    ]
    return subprocess.run(command, capture_output=True, text=True)


def built_with_cmake(prefix, folder):
    configured = cmake(prefix, folder)
    assert configured.returncode == 0, configured.stderr
    subprocess.run(["cmake", "--build", folder], check=True)
    return folder / "matmul"


def pkg_config(prefix):
    if not shutil.which("pkg-config", path="/usr/bin:/bin"):
        pytest.skip("pkg-config is not installed")
    env = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "PATH": "/usr/bin:/bin"}
    return subprocess.check_output(
        ["pkg-config", "--cflags", "--libs", "tensorflow"], env=env, text=True
    ).split()


def compile_and_run(source, flags, folder, *arguments, env=None):
    """What a user's C program prints, with an empty environment."""
    subprocess.run(
        ["cc", "-x", "c", "-", "-o", folder / "program", *flags],
        input=source,
        text=True,
        check=True,
    )
    run = subprocess.run(
        [folder / "program", *arguments], capture_output=True, text=True, env=env or {}
    )
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout.strip()
