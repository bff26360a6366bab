"""What the name of a package means."""

import re

# Each of these installs the module `tensorflow`, and stands for it in a project.
TENSORFLOWS = (
    "tensorflow",
    "tensorflow-gpu",
    "tensorflow-cpu",
    "tensorflow-macos",
    "tensorflow-intel",
    "tensorflow-rocm",
    "tensorflow-aarch64",
    "tensorflow-cpu-aws",
    "tensorflow-directml",
    "intel-tensorflow",
    "tf-nightly",
    "tf-nightly-gpu",
    "tf-nightly-cpu",
)
# NVIDIA's libraries, on the Python index and in conda. nvidia-ml-py and nvidia-dali are not among them.
_CUDA = (
    r"nvidia-(cuda-(cupti|nvcc|nvrtc|runtime)|cu(blas|dnn|fft|file|rand|solver|sparse|sparselt)|nccl|nvjitlink|nvtx"
    r"|nvshmem)(-cu\d+)?|cuda(toolkit.*|-(toolkit|version|nvcc|cudart|nvrtc|cupti|libraries|runtime).*)?|cudnn|cupti"
    r"|nccl|libcu(blas|dnn|fft|rand|solver|sparse)(-dev)?"
)
# What `pip freeze` lists on Ubuntu, Windows or a Mac, and cannot be installed here.
_ELSEWHERE = (
    r"pkg-resources|pywin32|pypiwin32|pywinpty|wincertstore|windows-curses|tensorflow-metal|appnope"
)
# conda's packages that hold no Python module, or are parts of conda itself.
_NOT_PYTHON = (
    r"_.*|lib(?!rosa|clang$|sass|svm|tmux|cst).*|(ld-impl|gcc|gxx|gfortran|binutils|sysroot|xorg|font|fonts|conda"
    r"|anaconda|mkl|intel|llvm|gst|vs\d+|r)([-_].*)?|blas|openblas|bzip2|c-ares|ca-certificates|cairo|curl|dbus|expat"
    r"|ffmpeg|fontconfig|freetype|giflib|git|glib|graphviz|gstreamer|harfbuzz|hdf5|icu|imagemagick|jasper|jpeg|krb5"
    r"|lcms2|lz4-c|make|ncurses|nodejs|openjpeg|openssl|pandoc|pcre2?|pixman|python[-_]abi|qt|qt-main|readline"
    r"|snappy|sox|sqlite|swig|tbb|tk|tzdata|vc|x264|xz|yaml|zeromq|zlib|zstd"
)
# conda's name, and that on the Python index.
_FROM_CONDA = {
    "tensorflow-base": "tensorflow",
    "tensorflow-mkl": "tensorflow",
    "keras-base": "keras",
    "keras-gpu": "keras",
    "matplotlib-base": "matplotlib",
    "msgpack-python": "msgpack",
    "numpy-base": "numpy",
    "opencv": "opencv-python",
    "py-opencv": "opencv-python",
    "py-xgboost": "xgboost",
    "pyqt": "pyqt5",
    "pytables": "tables",
    "python-graphviz": "graphviz",
    "pytorch": "torch",
    "seaborn-base": "seaborn",
}


def is_cuda(name: str) -> bool:
    return bool(re.fullmatch(_CUDA, name))


def is_for_another_system(name: str) -> bool:
    return bool(re.fullmatch(_ELSEWHERE, name))


def from_conda(name: str) -> str | None:
    """The name on the Python index, or None for what is no Python package."""
    return (
        name
        if is_cuda(name)
        else None
        if re.fullmatch(_NOT_PYTHON, name)
        else _FROM_CONDA.get(name, name)
    )
