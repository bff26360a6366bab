"""Makes cuBLAS and cuDNN open all that they open at first use, and checks where it comes from.

Loading libcudnn shows nothing. It opens its parts, and they open other libraries, only when they
are called, and it aborts the process if one is missing. So each library is called in a child
process. No GPU is needed.

As a probe of its own, this checks a folder of libraries with no TensorFlow, and prints JSON.
"""

import argparse
import contextlib
import ctypes
import json
import os
import re
import signal
import tempfile
from typing import Callable, List, NoReturn, Optional

from .. import cuda
from ..driver_name import BARE_NAME, DRIVER
from . import libraries

SECONDS = 120
# NVIDIA's toolkit. All else that gets loaded is the driver or the system's C and C++ libraries.
TOOLKIT = re.compile(
    r"lib(cu(dart|blas|dnn|fft|pti|rand|solver|sparse)|nccl|nvJitLink|nvrtc)[\w-]*\.so"
)
# Each of these functions opens one part of cuDNN. Releases before 8 have none.
CUDNN_8_PARTS = ("OpsInfer", "OpsTrain", "CnnInfer", "CnnTrain", "AdvInfer", "AdvTrain")
CUDNN_9_PARTS = ("Graph", "Ops", "Cnn", "Adv")
VERSION_CHECKS = [f"cudnn{part}VersionCheck" for part in CUDNN_9_PARTS + CUDNN_8_PARTS]
# The graph part opens these only once it has a card.
ENGINES = ("heuristic", "engines_precompiled", "engines_runtime_compiled")


def check(
    names: List[str], folders: List[str], homes: List[str], driver: bool = True
) -> List[libraries.Result]:
    """Returns a result for cuBLAS and one for cuDNN, if they are among `names`.

    They are loaded from `folders`, and all that they open has to be inside one of `homes`.
    `driver` also checks the name by which cuDNN opens the driver.
    """
    cublas = _soname(names, "libcublas")
    cudnn = _soname(names, "libcudnn")

    def use_cublas() -> None:
        _call(libraries.load(cublas, folders), "cublasCreate_v2")

    def use_cudnn() -> None:
        if cublas:
            libraries.load(cublas, folders)
        _use_cudnn(libraries.load(cudnn, folders), cudnn, driver)

    results: List[libraries.Result] = []
    if cublas:
        results.append({"name": "cuBLAS at first use", "fault": _in_child(use_cublas, homes)})
    if cudnn:
        results.append({"name": "cuDNN at first use", "fault": _in_child(use_cudnn, homes)})
    return results


def _soname(names: List[str], stem: str) -> str:
    """Returns the shortest of a library's versioned names, or nothing."""
    return min((name for name in names if name.startswith(stem + ".so.")), key=len, default="")


def _call(library: ctypes.CDLL, function: str) -> None:
    """With no card the call fails, but only after it has opened what it needs."""
    if hasattr(library, function):
        library[function](ctypes.byref(ctypes.c_void_p()))


def _use_cudnn(cudnn: ctypes.CDLL, soname: str, driver: bool) -> None:
    folder = os.path.dirname(libraries.path_of(cudnn))
    version_checks = [function for function in VERSION_CHECKS if hasattr(cudnn, function)]
    for function in version_checks:
        status = cudnn[function]()
        if status:
            raise OSError(
                f"{function} gave status {status}: "
                "a part of cuDNN is missing, or of another release"
            )
    _call(cudnn, "cudnnCreateConvolutionDescriptor")
    if "cudnnGraphVersionCheck" in version_checks:
        for engine in ENGINES:
            _open_from(folder, soname.replace("libcudnn", f"libcudnn_{engine}"))
    # cuDNN was split into parts, and began to use NVRTC, in the same release.
    if version_checks:
        _compile_with_nvrtc(folder)
    if driver and "cudnnCnnInferVersionCheck" in version_checks:
        _open_driver_by_bare_name(folder)


def _open_from(folder: str, name: str) -> ctypes.CDLL:
    """Opens a library as another one in `folder` would."""
    with contextlib.suppress(FileNotFoundError):
        return libraries.load(name, [*cuda.library_path(), folder])
    return ctypes.CDLL(name)


def _compile_with_nvrtc(folder: str) -> None:
    """cuDNN compiles some kernels with NVRTC, which opens another library at its first compile."""
    candidates = [*libraries.loaded(), *(os.path.join(folder, name) for name in os.listdir(folder))]
    paths = [path for path in candidates if os.path.basename(path).startswith("libnvrtc.so")]
    if not paths:
        return
    nvrtc = ctypes.CDLL(paths[0])
    if not hasattr(nvrtc, "nvrtcCreateProgram"):
        return
    program = ctypes.c_void_p()
    source = b"__global__ void kernel() {}"
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, None, 0, None, None)
    status = nvrtc.nvrtcCompileProgram(program, 0, None)
    if status:
        nvrtc.nvrtcGetErrorString.restype = ctypes.c_char_p
        raise OSError(f"NVRTC cannot compile: {nvrtc.nvrtcGetErrorString(status).decode()}")


def _open_driver_by_bare_name(folder: str) -> None:
    """cuDNN 8 does this once it has a card, and aborts if it fails. cuDNN 9 has a second try."""
    try:
        driver = ctypes.CDLL(DRIVER)
    except OSError:
        return
    by_bare_name = _open_from(folder, BARE_NAME)
    if _address_of_cu_init(by_bare_name) != _address_of_cu_init(driver):
        path = libraries.path_of(by_bare_name)
        raise OSError(f"{BARE_NAME} is {path}, which is not the driver")


def _address_of_cu_init(library: ctypes.CDLL) -> Optional[int]:
    return ctypes.cast(getattr(library, "cuInit", 0), ctypes.c_void_p).value


def _in_child(use: Callable[[], None], homes: List[str]) -> Optional[str]:
    """Calls `use` in a fork, and returns what went wrong.

    A fork has all that TensorFlow has loaded, so it finds each library where TensorFlow would.
    """
    with tempfile.TemporaryFile() as log:
        child = os.fork()
        if child == 0:
            _use_and_exit(use, homes, log.fileno())
        _, status = os.waitpid(child, 0)
        log.seek(0)
        lines = log.read().decode(errors="replace").strip().splitlines()
    if status == 0:
        return None
    if not os.WIFSIGNALED(status):
        return lines[-1] if lines else "it ends the process"
    received = signal.Signals(os.WTERMSIG(status))
    if received == signal.SIGALRM:
        return f"it did not answer in {SECONDS} s"
    return ": ".join([f"it stops the process with {received.name}", *lines[-2:]])


def _use_and_exit(use: Callable[[], None], homes: List[str], log: int) -> NoReturn:
    try:
        os.dup2(log, 1)
        os.dup2(log, 2)
        signal.alarm(SECONDS)
        use()
        _require_inside(homes)
        os._exit(0)
    except Exception as error:
        os.write(2, os.fsencode(f"\n{error}"))
    finally:
        os._exit(1)


def _require_inside(homes: List[str]) -> None:
    toolkit = sorted(path for path in libraries.loaded() if TOOLKIT.match(os.path.basename(path)))
    outside = [path for path in toolkit if not libraries.is_inside(path, homes)]
    if outside:
        raise OSError(f"it opens {', '.join(outside)}, outside {libraries.name_of(homes)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", help="the libraries, or links to them, side by side as in libexec/cuda/lib"
    )
    folder = os.path.abspath(parser.parse_args().folder)
    if not os.path.isdir(folder):
        parser.error(f"{folder} is not a folder")
    names = os.listdir(folder)
    # The files may be links, and then each one's target counts as inside.
    homes = [os.path.join(folder, name) for name in names]
    # The driver's bare name is for the start-up code to provide, and no matter of these files.
    results = check(names, [folder], homes, driver=False)
    if not results:
        parser.error(f"{folder} has neither cuBLAS nor cuDNN")
    print(json.dumps({"libraries": results}))
    return 1 if any(result["fault"] for result in results) else 0
