"""Lays out a stack's CUDA folder: every library in lib/, ptxas in bin/ and libdevice in nvvm/."""

import os
import re
import shutil
from pathlib import Path
from typing import Callable, Iterable, Iterator, List, Tuple

from tfgpu_stack import packages

# Never libcuda, which is the driver's. cuDNN is linked to zlib.
_LIBRARY = re.compile(
    r"lib(cu(dart|blas|dnn|fft|pti|rand|solver|sparse)|nccl|nvJitLink|nvrtc)[\w-]*\.so[\d.]*"
    r"|libz\.so\.1"
)
_LIBRARY_FOLDERS = (
    "",
    "lib",
    "lib64",
    "lib/x86_64-linux-gnu",
    "extras/CUPTI/lib64",
    "targets/x86_64-linux/lib",
)
# Where each of XLA's tools may be found, and the folder that it belongs in.
_TOOLS = {
    "bin/nvlink": "bin",
    "bin/ptxas": "bin",
    "nvvm/libdevice/libdevice*.bc": "nvvm/libdevice",
    "lib/libdevice*.bc": "nvvm/libdevice",
}
# The folders of site-packages in which TensorFlow looks for CUDA.
_SEARCHED = ("tensorflow", "tensorflow_core", "nvidia/cublas/lib")


def link_python(cuda: str, site: str, *prefixes: str) -> None:
    """Link the CUDA of `site` and of the conda `prefixes` for the TensorFlow in `site`."""
    # NVIDIA's packages come first, so that libdevice is the one that goes with their ptxas.
    link(cuda, *map(str, _nvidia_packages(site)), *prefixes)
    _add_cudnn_names(cuda, site)
    expose(cuda, *(os.path.join(site, folder) for folder in _SEARCHED))


def link(cuda: str, *roots: str) -> None:
    """Link to NVIDIA's Python packages, or to conda environments, that stay where they are."""
    for file, folder in _contents(map(Path, roots)):
        _link(file, Path(cuda, folder, file.name))


def move_packages(cuda: str, site: str) -> None:
    """Move CUDA out of NVIDIA's Python packages in a `site` that is thrown away afterwards."""
    _take(cuda, _nvidia_packages(site), os.replace)
    _add_cudnn_names(cuda, site)


def copy(cuda: str, *toolkits: str) -> None:
    """Copy CUDA from toolkits or conda environments that the stack does not keep."""
    _take(cuda, map(Path, toolkits), shutil.copy2)


def expose(cuda: str, *folders: str) -> None:
    """Link every library into those of the `folders` that exist.

    TensorFlow's search path has gaps, and a library that it cannot find hides the GPU with no
    error. In a folder that it does search, each library also finds the others beside itself.
    """
    lib = Path(cuda, "lib")
    # cuDNN and cuBLAS open these by a name without a number, which NVIDIA's Python packages lack.
    # No other library gets one: TensorFlow would take it in place of a release that is missing.
    for file in sorted([*lib.glob("libnvrtc.so.*"), *lib.glob("libcudnn_*.so.*")]):
        _link(file, lib / (file.name.partition(".so")[0] + ".so"))
    for folder in filter(os.path.isdir, folders):
        for file in lib.glob("*"):
            _link(file, Path(folder, file.name))


def _nvidia_packages(site: str) -> List[Path]:
    return sorted(Path(site).glob("nvidia/*"))


def _add_cudnn_names(cuda: str, site: str) -> None:
    """Give cuDNN's parts their longest names.

    cuDNN tries those first. Its Python package lacks them, so a system's copy would win.
    """
    for package in packages.in_folder(site).values():
        if package.name.startswith("nvidia-cudnn-"):
            major, minor, patch = package.version.split(".")[:3]
            for file in list(Path(cuda, "lib").glob(f"libcudnn_*.so.{major}")):
                _link(file, Path(f"{file}.{minor}"))
                _link(file, Path(f"{file}.{minor}.{patch}"))


def _take(cuda: str, roots: Iterable[Path], transfer: Callable[[str, str], object]) -> None:
    """Transfer each file once. A library's other names become links to that one copy."""
    # All links are followed before any file is moved.
    found = [(file.resolve(), Path(cuda, folder, file.name)) for file, folder in _contents(roots)]
    for original, name in found:
        kept = name.with_name(original.name)
        kept.parent.mkdir(parents=True, exist_ok=True)
        if not kept.exists():
            transfer(str(original), str(kept))
        _link(kept, name)


def _contents(roots: Iterable[Path]) -> Iterator[Tuple[Path, str]]:
    """Yield each file of CUDA under the `roots`, with the folder that it belongs in."""
    for root in roots:
        for pattern, folder in _TOOLS.items():
            for file in sorted(root.glob(pattern)):
                if file.is_file():
                    yield file, folder
        for folder in _LIBRARY_FOLDERS:
            for file in sorted((root / folder).glob("lib*.so*")):
                if _LIBRARY.fullmatch(file.name) and file.is_file():
                    yield file, "lib"


def _link(file: Path, name: Path) -> None:
    """Link `name` to `file`, unless it exists. The link is relative, so the stack can be moved."""
    if not name.exists():
        name.parent.mkdir(parents=True, exist_ok=True)
        name.symlink_to(os.path.relpath(file.resolve(), name.parent.resolve()))
