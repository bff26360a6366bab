"""What the name of a package means."""

import functools
import re
from pathlib import Path

from packaging.utils import canonicalize_name

from tfgpu_keg import guard

# Each of these installs the module `tensorflow`, and stands for it in a project.
TENSORFLOWS = guard.TENSORFLOWS

# NVIDIA's libraries, on the Python index and in conda. nvidia-ml-py and nvidia-dali are not.
_CUDA = re.compile(
    r"""
    nvidia-( cuda-(cupti|nvcc|nvrtc|runtime) | cu(blas|dnn|fft|file|rand|solver|sparse|sparselt)
        | nccl | nvjitlink | nvtx | nvshmem )(-cu\d+)?
    | cuda( toolkit[\w-]* | -(toolkit|version|nvcc|cudart|nvrtc|cupti|libraries|runtime)[\w-]* )?
    | cudnn | cupti | nccl | libcu(blas|dnn|fft|rand|solver|sparse)(-dev)?
    """,
    re.VERBOSE,
)
# What `pip freeze` lists on Ubuntu, Windows or a Mac, and cannot be installed here.
_FOR_OTHER_SYSTEMS = {
    "appnope",
    "pkg-resources",
    "pypiwin32",
    "pywin32",
    "pywinpty",
    "tensorflow-metal",
    "wincertstore",
    "windows-curses",
}
# conda's packages that hold no Python module, or are parts of conda itself.
_SYSTEM_PACKAGES = re.compile(
    r"""
    _.* | lib.* | vs\d+(_.*)?
    | (ld[-_]impl|gcc|gxx|gfortran|binutils|sysroot|xorg|fonts?|conda|anaconda|mkl|intel|llvm|gst|r)
        ([-_].*)?
    | blas|openblas|bzip2|c-ares|ca-certificates|cairo|cpuonly|curl|dbus|expat|ffmpeg|fontconfig
    | freetype|giflib|git|glib|graphviz|gstreamer|harfbuzz|hdf5|icu|imagemagick|jasper|jpeg|krb5
    | lcms2|lz4-c|make|mpi|mpich|ncurses|nodejs|nomkl|openjpeg|openmpi|openssl|pandoc|pcre2?|pixman
    | python[-_]abi|qt|qt-main|readline|snappy|sox|sqlite|swig|tbb|tk|tzdata|vc|x264|xz|yaml
    | zeromq|zlib|zstd
    """,
    re.VERBOSE,
)


def is_tensorflow(name: str) -> bool:
    return canonicalize_name(name) in TENSORFLOWS


def is_cuda(name: str) -> bool:
    return bool(_CUDA.fullmatch(name))


def is_for_another_system(name: str) -> bool:
    return name in _FOR_OTHER_SYSTEMS


def is_system_package(conda_name: str) -> bool:
    return bool(_SYSTEM_PACKAGES.fullmatch(conda_name))


def from_conda(conda_name: str) -> str | None:
    """Returns a conda package's name on the Python index, or None if it is not known to be there.

    Anyone may take a free name on that index, so the same name does not make the same package.
    """
    name = canonicalize_name(conda_name)
    if name in TENSORFLOWS or (is_cuda(name) and not name.endswith("-")):
        return name
    known = _conda_names()
    # conda-forge's NAME-base is NAME without its optional dependencies.
    return known.get(name) or known.get(name.removesuffix("-base"))


@functools.cache
def _conda_names() -> dict[str, str]:
    table = {}
    for line in Path(__file__).with_name("conda_names.txt").read_text().splitlines():
        for word in line.partition("#")[0].split():
            conda_name, _, python_name = word.partition("=")
            table[conda_name] = python_name or conda_name
    return table
