"""Measures unpacked packages: the kernels that they hold, and the CUDA libraries that get loaded."""

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from tfgpu.errors import ClientError
from tfgpu.files import assets
from tfgpu.measuring import kernels
from tfgpu.model.facts import Sha256
from tfgpu.model.lockfile import AdaptedFile, InstalledPath, Kernels, Ptx, Word
from tfgpu_keg import cuda_links

_MAIN_LIBRARIES = ("libtensorflow_cc.so.2", "_pywrap_tensorflow_internal.so")
_NVIDIA_LIBRARIES = {"cuDNN": "libcudnn*.so*", "cuBLAS": "libcublas*.so*"}
_TOOLKIT = r"lib(?:cudart|cublas|cublasLt|cudnn|cufft|cupti|curand|cusolver|cusparse|nccl|nvrtc)\.so[0-9.]*"

# From 1.14 TensorFlow builds the libraries' names at run time, and only once it has seen a GPU. So this calls its
# loader's functions directly, while the dynamic linker logs. Each returns a status through its first argument.
_ASK_THE_LOADER = """
import ctypes, os, sys
library = ctypes.CDLL(sys.argv[1], os.RTLD_LAZY)
for name in "CudaRuntime Cublas CublasLt Cudnn Cufft Cupti Curand Cusolver Cusparse Nccl Nvrtc".split():
    name = f"Get{name}DsoHandle"
    for space in ("3tsl", "15stream_executor"):
        if function := getattr(library, f"_ZN{space}8internal9DsoLoader{len(name)}{name}Ev", None):
            function(ctypes.create_string_buffer(256))
os._exit(0)
"""


def tensorflow_kernels(folder: Path) -> tuple[Kernels, ...]:
    """Group by group, and from the main library alone: a side library can hold a target that the rest lacks."""
    libraries = [
        library for path in _files(folder, *_MAIN_LIBRARIES) for library in kernels.read(path)
    ]
    if not libraries:
        raise ClientError(
            "The wheel has no GPU kernels. Name the package that has them, such as tensorflow-gpu."
        )
    main = max(libraries, key=lambda library: library.containers)
    return _distinct(_part("TensorFlow", [group]) for group in main.groups)


def nvidia_kernels(folder: Path) -> tuple[Kernels, ...]:
    """Library by library: their containers are alternatives for different cards, but every library is needed."""
    return _distinct(
        _part(package, library.groups)
        for package, pattern in _NVIDIA_LIBRARIES.items()
        for path in _files(folder, pattern)
        for library in kernels.read(path)
    )


def loaded_libraries(folder: Path) -> tuple[Word, ...]:
    """The CUDA libraries that the Linux wheel in `folder` is linked to, or opens."""
    _require_linux()
    names: set[str] = set()
    for path in _files(folder, *_MAIN_LIBRARIES):
        listing = subprocess.run(["ldd", path], capture_output=True, text=True).stdout
        names |= set(re.findall(rf"^\s*({_TOOLKIT}) =>", listing, re.MULTILINE))
    for path in _files(folder, "libtensorflow_framework.so.?"):
        environment = {**os.environ, "LD_DEBUG": "files"}
        command = [sys.executable, "-c", _ASK_THE_LOADER, str(path)]
        log = subprocess.run(
            command, capture_output=True, text=True, errors="replace", env=environment
        ).stderr
        names |= set(
            re.findall(
                rf"file=({_TOOLKIT}) \[0\];\s+dynamically loaded by {re.escape(str(path))}", log
            )
        )
    if not names:
        raise ClientError(
            "The wheel's loader named no CUDA library. If upstream has changed it, adapt inspection.py."
        )
    # The loader tries the bare name when the versioned one is missing.
    return tuple(
        Word(name)
        for name in sorted(names)
        if not any(other.startswith(f"{name}.") for other in names)
    )


def missing_libraries(names: Iterable[str], *folders: Path) -> list[str]:
    """The keg links a bare name such as libnvrtc.so to the versioned file."""
    present = {path.name for folder in folders for path in folder.rglob("lib*.so*")}
    present |= {name.partition(".so")[0] + ".so" for name in present}
    return [name for name in names if name not in present]


def link_libraries(roots: Iterable[Path], folder: Path) -> None:
    """Gather the CUDA libraries side by side in a new `folder`, as in a keg."""
    cuda_links.link(f"{folder}.cuda", *map(str, roots))
    folder.mkdir()
    cuda_links.expose(f"{folder}.cuda", str(folder))


def first_use_faults(folder: Path, python: Path) -> list[str]:
    """Call the real cuBLAS and cuDNN in `folder`, with the probe that `brew test` uses. It needs no GPU."""
    _require_linux()
    command = [
        str(python),
        "-B",
        str(assets.ROOT / "lib/python/tfgpu_stack/probes/first_use.py"),
        str(folder),
    ]
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    run = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment)
    if not run.stdout:
        raise ClientError(f"The libraries could not be tried.\n{run.stderr.strip()}")
    return [
        f"{each['name']}: {each['fault']}"
        for each in json.loads(run.stdout)["libraries"]
        if each["fault"]
    ]


def adapt(python: Path, site: Path) -> tuple[AdaptedFile, ...]:
    """Adapts the wheel in `site` as an install does. `python` is that of the stack's conda packages."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [
            str(python),
            "-B",
            "-S",
            "-m",
            "tfgpu_keg",
            "adapt",
            f"{scratch}/memo",
            "-",
            str(site),
        ]
        run = subprocess.run(
            command, capture_output=True, text=True, env={}, cwd=assets.ROOT / "lib/python"
        )
    if run.returncode:
        raise ClientError(
            f"{run.stderr.strip()} Remove `adapted` from the stack, or extend the adaptation."
        )
    return tuple(
        AdaptedFile(InstalledPath(pin["file"]), Sha256(pin["original"]), Sha256(pin["sha256"]))
        for pin in json.loads(run.stdout)
    )


def _require_linux() -> None:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise ClientError("Locking a Linux stack runs its libraries, so do it on x86_64 Linux.")


def _files(folder: Path, *patterns: str) -> list[Path]:
    return sorted({path.resolve() for pattern in patterns for path in folder.rglob(pattern)})


def _part(package: str, groups: Iterable[kernels.Group]) -> Kernels:
    groups = list(groups)
    sm = {each for group in groups for each in group.sm if each not in group.exact_sm}
    exact_sm = {each for group in groups for each in group.exact_sm} - sm
    ptx = {Ptx(each.capability, each.version, each.exact) for group in groups for each in group.ptx}
    return Kernels(Word(package), tuple(sorted(sm)), tuple(sorted(ptx)), tuple(sorted(exact_sm)))


def _distinct(parts: Iterable[Kernels]) -> tuple[Kernels, ...]:
    return tuple(sorted(set(parts)))
