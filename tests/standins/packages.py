"""Stand-ins for Python, TensorFlow's wheels, NVIDIA's packages and NVIDIA's archives."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import fatbins
from standins.server import tarball

# Homebrew may run as a user who cannot read this interpreter's folder.
PYTHON = os.path.realpath(shutil.which("python3", path="/usr/bin") or sys.executable)
PYTHON_VERSION = subprocess.check_output(
    [PYTHON, "-c", "import sys; print(*sys.version_info[:2], sep='.')"], text=True
).strip()

LOADER = """
#include <dlfcn.h>
void _ZN3tsl8internal9DsoLoader17GetCudnnDsoHandleEv(void *status) {
  dlopen("libcudnn.so.CUDNN", RTLD_NOW);
}
void _ZN3tsl8internal9DsoLoader18GetCublasDsoHandleEv(void *status) {
  dlopen("libcublas.so.CUBLAS", RTLD_NOW);
}
"""


@functools.cache
def library(soname, source="", *flags, kernels=b""):
    """A real shared library, with these made-up kernels in it."""
    with tempfile.TemporaryDirectory() as folder:
        if kernels:
            source += '__attribute__((section(".nv_fatbin"), used, aligned(8))) '
            source += "static const char kernels[] = {" + ",".join(map(str, kernels)) + "};"
        command = [
            "cc",
            "-shared",
            "-fPIC",
            f"-Wl,-soname,{soname}",
            "-o",
            f"{folder}/lib",
            "-x",
            "c",
            "-",
            *flags,
        ]
        subprocess.run(command, input=source, text=True, check=True)
        return Path(folder, "lib").read_bytes()


def tensorflow_module(version):
    return (
        Path(__file__)
        .with_name("tensorflow_module.py")
        .read_text()
        .replace('"VERSION"', repr(version))
    )


def tensorflow_files(version, groups, cublas, cudnn):
    """As in the real wheels from 2.14, the loader searches cuBLAS's folder and misses cuDNN's."""
    loader = LOADER.replace("CUDNN", cudnn).replace("CUBLAS", cublas)
    search = "-Wl,--enable-new-dtags,-rpath,$ORIGIN/"
    if not version.startswith("1."):
        search += "../nvidia/cublas/lib"
    return {
        "tensorflow/__init__.py": tensorflow_module(version),
        "tensorflow/libtensorflow_framework.so.2": library(
            "libtensorflow_framework.so.2", loader, search, "-ldl"
        ),
        "tensorflow/libtensorflow_cc.so.2": fatbins.elf_library(groups),
    }


def nvidia_files(name, major, sm, ptx=()):
    soname = f"lib{name}.so.{major}"
    kernels = fatbins.containers([{"sm": sm, "ptx": ptx}])
    return {f"nvidia/{name}/lib/{soname}": library(soname, kernels=kernels)}


def add_python(server):
    """The machine's own Python, made into an environment of its own by a pyvenv.cfg."""
    files = {
        "pyvenv.cfg": f"home = {os.path.dirname(PYTHON)}\ninclude-system-site-packages = false\n",
        f"lib/python{PYTHON_VERSION}/site-packages/README": "stand-in",
    }
    server.add_conda("python", f"{PYTHON_VERSION}.0", files, {"bin/python": PYTHON})
    server.add_conda("pip", "1.0", {"share/pip": "stand-in"})


def self_extracting(files, links=None):
    """As makeself writes them. Its installer fails, as the real one does without root."""
    script = """#!/bin/sh
case " $* " in *" --noexec "*) ;; *) echo "Can't locate InstallUtils.pm" >&2; exit 1 ;; esac
while [ "$1" != --target ]; do shift; done
mkdir -p "$2" && tail -n +6 "$0" | tar -xzf - -C "$2"
exit
"""
    return script.encode() + tarball(files, links)


def toolkit_files(version, libraries):
    """`libraries` are sonames. Returns the files and the links."""
    major, minor = map(int, version.split("."))
    files = {
        "include/cuda.h": f"#define CUDA_VERSION {major * 1000 + minor * 10}\n",
        "lib64/stubs/libcuda.so": library("libcuda.so.1"),
        **{f"lib64/{soname}.61": library(soname) for soname in libraries},
    }
    return files, {f"lib64/{soname}": f"{soname}.61" for soname in libraries}


def cuda_8_installer(libraries=("libcublas.so.8.0",)):
    toolkit = self_extracting(*toolkit_files("8.0", libraries))
    return self_extracting(
        {"run_files/cuda-linux64-rel-8.0.61.run": toolkit, "cuda-installer.pl": "die"}
    )


def cudnn_archive(major, minor=0):
    soname = f"libcudnn.so.{major}"
    header = (
        f"#define CUDNN_MAJOR {major}\n#define CUDNN_MINOR {minor}\n#define CUDNN_PATCHLEVEL 21\n"
    )
    files = {"cuda/include/cudnn.h": header, f"cuda/lib64/{soname}.{minor}.21": library(soname)}
    return tarball(files, {f"cuda/lib64/{soname}": f"{soname}.{minor}.21"})


def nvidia_smi(folder, driver, *cards):
    """Write an nvidia-smi into `folder`. `cards` are pairs of a name and a capability.

    Like the real one, it lacks compute_cap up to driver 470.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "nvidia-smi").write_text(f"""#!{PYTHON}
import sys
fields = sys.argv[1].partition("=")[2].split(",")
if "compute_cap" in fields and {int(driver.split(".")[0])} <= 470:
    print('Field "compute_cap" is not a valid field to query.')
    sys.exit(2)
for name, capability in {cards!r}:
    known = {{"name": name, "compute_cap": capability, "driver_version": {driver!r}}}
    print(", ".join(known.get(field, "[N/A]") for field in fields))
""")
    (folder / "nvidia-smi").chmod(0o755)
    return folder
