"""Measures unpacked packages: the kernels that they hold, and the CUDA libraries they load."""

import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from tfgpu.errors import ClientError
from tfgpu.files import assets
from tfgpu.measuring import kernels
from tfgpu.model.capability import Capability
from tfgpu.model.facts import Sha256
from tfgpu.model.lockfile import AdaptedFile, InstalledPath, Kernels, Ptx, Word
from tfgpu_keg import cuda_links
from tfgpu_keg.checksums import Checksums
from tfgpu_keg.kepler import wheel
from tfgpu_keg.kepler.elf import UnexpectedError

_MAIN_LIBRARIES = ("libtensorflow_cc.so.2", "_pywrap_tensorflow_internal.so")
_NVIDIA_LIBRARIES = {"cuDNN": "libcudnn*.so*", "cuBLAS": "libcublas*.so*"}
_TOOLKIT_NAMES = "cudart|cublas|cublasLt|cudnn|cufft|cupti|curand|cusolver|cusparse|nccl|nvrtc"
_TOOLKIT_LIBRARY = rf"lib(?:{_TOOLKIT_NAMES})\.so[0-9.]*"

# From 1.14 TensorFlow builds the libraries' names at run time, and only once it has seen a GPU. So
# this calls its loader's functions directly. Each returns a status through its first argument.
_CALL_THE_LOADER = """
import ctypes, os, sys
library = ctypes.CDLL(sys.argv[1], os.RTLD_LAZY)
parts = "CudaRuntime Cublas CublasLt Cudnn Cufft Cupti Curand Cusolver Cusparse Nccl Nvrtc"
for part in parts.split():
    name = f"Get{part}DsoHandle"
    for namespace in ("3tsl", "15stream_executor"):
        mangled = f"_ZN{namespace}8internal9DsoLoader{len(name)}{name}Ev"
        if function := getattr(library, mangled, None):
            function(ctypes.create_string_buffer(256))
os._exit(0)
"""


def tensorflow_kernels(folder: Path) -> tuple[Kernels, ...]:
    """Return the kernels of the wheel in `folder`, group by group.

    Only the main library counts, since a side library can hold a target that the rest lacks.
    """
    libraries = _libraries(folder, *_MAIN_LIBRARIES)
    if not libraries:
        raise ClientError(
            "The wheel has no GPU kernels. Name the package that has them, such as tensorflow-gpu."
        )
    main = max(libraries, key=lambda library: library.containers)
    return tuple(sorted({_as_part("TensorFlow", [group]) for group in main.groups}))


def nvidia_kernels(folder: Path) -> tuple[Kernels, ...]:
    """Return the kernels of cuDNN and cuBLAS in `folder`, library by library.

    A library's containers are alternatives for different cards, but every library is needed.
    """
    parts = {
        _as_part(package, library.groups)
        for package, pattern in _NVIDIA_LIBRARIES.items()
        for library in _libraries(folder, pattern)
    }
    return tuple(sorted(parts))


def loaded_libraries(folder: Path) -> tuple[Word, ...]:
    """Return the CUDA libraries that the Linux wheel in `folder` is linked to, or opens."""
    _require_linux()
    names: set[str] = set()
    for path in _files(folder, *_MAIN_LIBRARIES):
        names.update(_linked_libraries(path))
    for path in _files(folder, "libtensorflow_framework.so.?"):
        names.update(_opened_libraries(path))
    if not names:
        raise ClientError(
            "The wheel's loader named no CUDA library. "
            "If upstream has changed it, adapt inspection.py."
        )
    # The loader tries the bare name when the versioned one is missing.
    fallbacks = {name for name in names if any(other.startswith(f"{name}.") for other in names)}
    return tuple(Word(name) for name in sorted(names - fallbacks))


def _linked_libraries(library: Path) -> list[str]:
    listing = subprocess.run(["ldd", library], capture_output=True, text=True).stdout
    return re.findall(rf"^\s*({_TOOLKIT_LIBRARY}) =>", listing, re.MULTILINE)


def _opened_libraries(framework: Path) -> list[str]:
    """Return what TensorFlow's loader asks for, from the dynamic linker's log."""
    run = subprocess.run(
        [sys.executable, "-c", _CALL_THE_LOADER, str(framework)],
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, "LD_DEBUG": "files"},
    )
    opener = re.escape(str(framework))
    entry = rf"file=({_TOOLKIT_LIBRARY}) \[0\];\s+dynamically loaded by {opener}"
    return re.findall(entry, run.stderr)


def missing_libraries(names: Iterable[str], folder: Path) -> list[str]:
    """Return those of `names` that a keg with the libraries in `folder` would lack."""
    present = {path.name for path in folder.rglob("lib*.so*")}
    # A keg links a bare name such as libnvrtc.so to the versioned file.
    present |= {name.partition(".so")[0] + ".so" for name in present}
    return [name for name in names if name not in present]


def link_libraries(roots: Iterable[Path], folder: Path) -> None:
    """Gather the CUDA libraries side by side in a new `folder`, as in a keg."""
    cuda_links.link(f"{folder}.cuda", *map(str, roots))
    folder.mkdir()
    cuda_links.expose(f"{folder}.cuda", str(folder))


def first_use_faults(folder: Path, python: Path) -> list[str]:
    """Call the real cuBLAS and cuDNN in `folder`, as `brew test` does, and return what fails.

    It needs no GPU.
    """
    _require_linux()
    probes = assets.ROOT / "lib/python/tfgpu_stack/probes"
    command = [str(python), "-B", str(probes), "first_use", str(folder)]
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    run = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment)
    if not run.stdout:
        raise ClientError(f"The libraries could not be tried.\n{run.stderr.strip()}")
    libraries = json.loads(run.stdout)["libraries"]
    return [f"{library['name']}: {library['fault']}" for library in libraries if library["fault"]]


def adapt(site: Path, conda: Path) -> tuple[AdaptedFile, ...]:
    """Adapt the wheel in `site` as an install does, and return the checksums of what changed.

    `conda` is the prefix that has the stack's conda packages.
    """
    try:
        pins = wheel.adapt(site, conda, Checksums())
    except UnexpectedError as error:
        raise ClientError(
            f"The wheel cannot be adapted: {error}. "
            "Remove `adapted` from the stack, or extend the adaptation."
        ) from error
    return tuple(
        AdaptedFile(InstalledPath(pin["file"]), Sha256(pin["original"]), Sha256(pin["sha256"]))
        for pin in pins
    )


def _require_linux() -> None:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise ClientError("Locking a Linux stack runs its libraries, so do it on x86_64 Linux.")


def _files(folder: Path, *patterns: str) -> list[Path]:
    return sorted({path.resolve() for pattern in patterns for path in folder.rglob(pattern)})


def _libraries(folder: Path, *patterns: str) -> list[kernels.Library]:
    return [library for path in _files(folder, *patterns) for library in kernels.read(path)]


def _as_part(package: str, groups: Iterable[kernels.Group]) -> Kernels:
    """Return all the targets of these groups, as a lock holds them."""
    sm: set[Capability] = set()
    exact_sm: set[Capability] = set()
    ptx: set[Ptx] = set()
    for group in groups:
        sm |= set(group.sm) - set(group.exact_sm)
        exact_sm |= set(group.exact_sm)
        ptx |= {Ptx(code.capability, code.version, code.exact) for code in group.ptx}
    return Kernels(
        package=Word(package),
        sm=tuple(sorted(sm)),
        ptx=tuple(sorted(ptx)),
        exact_sm=tuple(sorted(exact_sm - sm)),
    )
