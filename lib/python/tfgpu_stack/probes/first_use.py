"""Makes the real cuBLAS and cuDNN open all that they open at first use, and checks where it comes from.

Loading libcudnn shows nothing: it opens its parts, and they open other libraries, only when they are called, and it
aborts the process if one is missing. So each library is called in a child process. No GPU is needed.

As a script, this checks a folder of libraries with no TensorFlow, and prints one line of JSON.
"""

import argparse
import contextlib
import ctypes
import json
import os
import re
import signal
import tempfile
from typing import Callable, List, Optional

from . import libraries

SECONDS = 120
# NVIDIA's toolkit. All else that gets loaded is the driver or the system's C and C++ libraries.
TOOLKIT = re.compile(
    r"lib(cu(dart|blas|dnn|fft|pti|rand|solver|sparse)|nccl|nvJitLink|nvrtc)[\w-]*\.so"
)
# cudnn<PART>VersionCheck opens that part. cuDNN 8 has some of these, cuDNN 9 the others, and earlier ones none.
PARTS = (
    "Graph",
    "Ops",
    "OpsInfer",
    "OpsTrain",
    "Cnn",
    "CnnInfer",
    "CnnTrain",
    "Adv",
    "AdvInfer",
    "AdvTrain",
)
# The graph part opens these only once it has a card.
ENGINES = ("heuristic", "engines_precompiled", "engines_runtime_compiled")


def check(
    names: List[str], folders: List[str], homes: List[str], driver: bool = True
) -> List[libraries.Result]:
    """`names` are the sonames that TensorFlow loads, from `folders`. All that follows has to be in one of `homes`."""
    cublas, cudnn = (shortest(names, stem) for stem in ("libcublas", "libcudnn"))

    def use_cublas() -> None:
        call(libraries.load(cublas, folders), "cublasCreate_v2")

    def use_cudnn() -> None:
        if cublas:
            libraries.load(cublas, folders)
        library = libraries.load(cudnn, folders)
        open_parts(library, cudnn)
        # cuDNN came apart, and began to use NVRTC, in the same release.
        if any(hasattr(library, f"cudnn{part}VersionCheck") for part in PARTS):
            compile_at_run_time(os.path.dirname(libraries.path_of(library)))
        if driver and hasattr(library, "cudnnCnnInferVersionCheck"):
            open_driver_by_bare_name(os.path.dirname(libraries.path_of(library)))

    uses = (("cuBLAS at first use", cublas, use_cublas), ("cuDNN at first use", cudnn, use_cudnn))
    return [{"name": title, "fault": in_child(use, homes)} for title, name, use in uses if name]


def shortest(names: List[str], stem: str) -> str:
    return min((name for name in names if name.startswith(stem + ".so.")), key=len, default="")


def call(library: ctypes.CDLL, function: str) -> None:
    """With no card the call fails, but only after it has opened what it needs."""
    if hasattr(library, function):
        library[function](ctypes.byref(ctypes.c_void_p()))


def open_parts(cudnn: ctypes.CDLL, soname: str) -> None:
    for function in (f"cudnn{part}VersionCheck" for part in PARTS):
        status = cudnn[function]() if hasattr(cudnn, function) else 0
        if status:
            raise OSError(
                f"{function} gave status {status}: a part of cuDNN is missing, or of another release"
            )
    call(cudnn, "cudnnCreateConvolutionDescriptor")
    if hasattr(cudnn, "cudnnGraphVersionCheck"):
        for engine in (soname.replace("libcudnn", f"libcudnn_{name}") for name in ENGINES):
            open_from(os.path.dirname(libraries.path_of(cudnn)), engine)


def open_from(folder: str, name: str) -> ctypes.CDLL:
    """As a library in `folder` would: what is loaded, then LD_LIBRARY_PATH, its own folder and the system's."""
    first = [each for each in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep) if each]
    with contextlib.suppress(FileNotFoundError):
        return libraries.load(name, [*first, folder])
    return ctypes.CDLL(name)


def compile_at_run_time(folder: str) -> None:
    """cuDNN compiles some kernels with NVRTC, which opens a library of its own at its first compile."""
    found = [
        path for path in libraries.loaded() if os.path.basename(path).startswith("libnvrtc.so")
    ]
    found += [
        os.path.join(folder, name) for name in os.listdir(folder) if name.startswith("libnvrtc.so")
    ]
    nvrtc = ctypes.CDLL(found[0]) if found else None
    if nvrtc and hasattr(nvrtc, "nvrtcCreateProgram"):
        program = ctypes.c_void_p()
        nvrtc.nvrtcCreateProgram(
            ctypes.byref(program), b"__global__ void kernel() {}", None, 0, None, None
        )
        status = nvrtc.nvrtcCompileProgram(program, 0, None)
        if status:
            nvrtc.nvrtcGetErrorString.restype = ctypes.c_char_p
            raise OSError(f"NVRTC cannot compile: {nvrtc.nvrtcGetErrorString(status).decode()}")


def open_driver_by_bare_name(folder: str) -> None:
    """cuDNN 8 does this once it has a card, and aborts if it fails. cuDNN 9 tries libcuda.so.1 first."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return
    bare = open_from(folder, "libcuda.so")
    if (
        len(
            {
                ctypes.cast(getattr(each, "cuInit", 0), ctypes.c_void_p).value
                for each in (driver, bare)
            }
        )
        > 1
    ):
        raise OSError(f"libcuda.so is {libraries.path_of(bare)}, which is not the driver")


def in_child(use: Callable[[], None], homes: List[str]) -> Optional[str]:
    """A fork has all that `import tensorflow` has loaded, so it finds each library where TensorFlow would."""
    with tempfile.TemporaryFile() as log:
        child = os.fork()
        if child == 0:
            try:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
                signal.alarm(SECONDS)
                use()
                require_inside(homes)
                os._exit(0)
            except Exception as error:
                os.write(2, os.fsencode(f"\n{error}"))
            finally:
                os._exit(1)
        status = os.waitpid(child, 0)[1]
        log.seek(0)
        said = log.read().decode(errors="replace").strip().splitlines()
    if status == 0:
        return None
    if not os.WIFSIGNALED(status):
        return said[-1] if said else "it ends the process"
    if os.WTERMSIG(status) == signal.SIGALRM:
        return f"it did not answer in {SECONDS} s"
    return ": ".join(
        [f"it stops the process with {signal.Signals(os.WTERMSIG(status)).name}", *said[-2:]]
    )


def require_inside(homes: List[str]) -> None:
    toolkit = sorted(path for path in libraries.loaded() if TOOLKIT.match(os.path.basename(path)))
    strangers = [path for path in toolkit if not libraries.is_inside(path, homes)]
    if strangers:
        raise OSError(f"it opens {', '.join(strangers)}, outside {libraries.place(homes)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder",
        help="the libraries, or links to them, side by side as in a keg's libexec/cuda/lib",
    )
    folder = os.path.abspath(parser.parse_args().folder)
    if not os.path.isdir(folder):
        parser.error(f"{folder} is not a folder")
    names = os.listdir(folder)
    # The driver's bare name is for the start-up code to provide, and no matter of these files.
    results = check(names, [folder], [os.path.join(folder, name) for name in names], driver=False)
    if not results:
        parser.error(f"{folder} has neither cuBLAS nor cuDNN")
    print(json.dumps({"libraries": results}))
    return 1 if any(result["fault"] for result in results) else 0
