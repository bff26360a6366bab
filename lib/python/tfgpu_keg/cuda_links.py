"""A stack's CUDA folder: every library in lib/, and XLA's ptxas and libdevice in bin/ and nvvm/."""

import os
import re
import shutil
from pathlib import Path
from typing import Callable, Iterable, Iterator, Tuple

from tfgpu_stack import packages

# Never libcuda, which is the driver's. cuDNN is linked to zlib.
LIBRARY = r"lib(cu(dart|blas|dnn|fft|pti|rand|solver|sparse)|nccl|nvJitLink|nvrtc)[\w-]*\.so[\d.]*|libz\.so\.1"
LIBRARY_FOLDERS = (
    "",
    "lib",
    "lib64",
    "lib/x86_64-linux-gnu",
    "extras/CUPTI/lib64",
    "targets/x86_64-linux/lib",
)
TOOLS = {
    "bin/nvlink": "bin",
    "bin/ptxas": "bin",
    "nvvm/libdevice/libdevice*.bc": "nvvm/libdevice",
    "lib/libdevice*.bc": "nvvm/libdevice",
}
# The folders of site-packages in which TensorFlow looks for CUDA.
SEARCHED = ("tensorflow", "tensorflow_core", "nvidia/cublas/lib")


def link_python(cuda: str, site: str, *prefixes: str) -> None:
    """For the TensorFlow in `site`. NVIDIA's packages come before conda's, so that libdevice goes with its ptxas."""
    link(cuda, *map(str, sorted(Path(site).glob("nvidia/*"))), *prefixes)
    _add_cudnn_names(cuda, site)
    expose(cuda, *(os.path.join(site, folder) for folder in SEARCHED))


def link(cuda: str, *roots: str) -> None:
    """To NVIDIA's Python packages or conda environments that stay where they are."""
    for file, folder in _contents(map(Path, roots)):
        _link(file, Path(cuda, folder, file.name))


def move_packages(cuda: str, site: str) -> None:
    """From NVIDIA's Python packages in a `site` that is thrown away afterwards."""
    _take(cuda, sorted(Path(site).glob("nvidia/*")), os.replace)
    _add_cudnn_names(cuda, site)


def copy(cuda: str, *toolkits: str) -> None:
    """From toolkits or conda environments that the stack does not keep."""
    _take(cuda, map(Path, toolkits), shutil.copy2)


def expose(cuda: str, *folders: str) -> None:
    """TensorFlow's search path has gaps, and a library that it cannot find hides the GPU with no error.

    So all are linked into folders that it does search; each then finds the others beside itself.
    """
    lib = Path(cuda, "lib")
    # cuDNN and cuBLAS open these by a name without a number, which NVIDIA's Python packages lack. No other library
    # gets one: TensorFlow would take it in place of a release that is missing.
    for file in sorted([*lib.glob("libnvrtc.so.*"), *lib.glob("libcudnn_*.so.*")]):
        _link(file, lib / (file.name.partition(".so")[0] + ".so"))
    for folder in filter(os.path.isdir, folders):
        for file in lib.glob("*"):
            _link(file, Path(folder, file.name))


def _add_cudnn_names(cuda: str, site: str) -> None:
    """cuDNN opens its parts by their longest names first. Its Python package lacks those, so a system's would win."""
    for package in packages.in_folder(site).values():
        if package.name.startswith("nvidia-cudnn-"):
            major, minor, patch = package.version.split(".")[:3]
            for file in list(Path(cuda, "lib").glob(f"libcudnn_*.so.{major}")):
                _link(file, Path(f"{file}.{minor}"))
                _link(file, Path(f"{file}.{minor}.{patch}"))


def _take(cuda: str, roots: Iterable[Path], transfer: Callable[[str, str], object]) -> None:
    """A library's other names become links to its one copy."""
    found = [(file.resolve(), Path(cuda, folder, file.name)) for file, folder in _contents(roots)]
    for original, name in found:
        kept = name.with_name(original.name)
        kept.parent.mkdir(parents=True, exist_ok=True)
        if not kept.exists():
            transfer(str(original), str(kept))
        _link(kept, name)


def _contents(roots: Iterable[Path]) -> Iterator[Tuple[Path, str]]:
    """Each file, with the folder that it belongs in."""
    for root in roots:
        for pattern, folder in TOOLS.items():
            yield from ((file, folder) for file in sorted(root.glob(pattern)) if file.is_file())
        for folder in LIBRARY_FOLDERS:
            files = sorted((root / folder).glob("lib*.so*"))
            yield from (
                (file, "lib")
                for file in files
                if re.fullmatch(LIBRARY, file.name) and file.is_file()
            )


def _link(file: Path, name: Path) -> None:
    """Relative, so that the stack can be moved."""
    if not name.exists():
        name.parent.mkdir(parents=True, exist_ok=True)
        name.symlink_to(os.path.relpath(file.resolve(), name.parent.resolve()))
