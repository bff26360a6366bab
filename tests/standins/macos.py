"""A stand-in Mac on Linux: Apple's tools, NVIDIA's toolkit, Mach-O files and an install."""

import functools
import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import pip

from rubies import ROOT, RUBIES
from standins.server import tarball

# Kinds of load command.
LOAD_DYLIB = 0xC
ID_DYLIB = 0xD
RPATH = 0x8000001C
SEGMENT = 0x19
PAGE = 4096

# Old Bazels are one script here: it answers configure, and `build` leaves what was put beside it.
BAZEL = """#!/bin/sh
case " $* " in
  *" version "*) echo "Build label: LABEL" ;;
  *" build "*) echo "$@" > "$HOME/bazel-build"; cp -R "$(dirname "$0")/../bazel-bin" . ;;
esac
"""
# This Python, but its environments borrow pip: ensurepip takes seconds.
PYTHON = f"""#!/bin/sh
[ "$3" = venv ] || exec {sys.executable} "$@"
{sys.executable} -I -m venv --without-pip "$4" &&
  ln -s {Path(pip.__file__).parent} "$4"/lib/python*/site-packages
"""
COMPILE = '#!/bin/sh\n[ -x "$JAVA_HOME/bin/javac" ] && mkdir output && cp bazel output/\n'


def dylib(name, linked=(), rpaths=()):
    """An x86_64 Mach-O library with those load commands and no code."""

    def command(kind, fields, text):
        body = fields + text.encode() + b"\0"
        body += bytes(-len(body) % 8)
        return struct.pack("<II", kind, 8 + len(body)) + body

    section = struct.pack("<16s16sQQ8I", b"__text", b"__TEXT", PAGE, 8, PAGE, *[0] * 7)
    segment = (
        struct.pack("<II16s4Q4I", SEGMENT, 152, b"__TEXT", 0, PAGE + 8, 0, PAGE + 8, 5, 5, 1, 0)
        + section
    )
    versions = struct.pack("<4I", 24, 0, 0, 0)
    commands = [
        segment,
        command(ID_DYLIB, versions, name),
        *(command(LOAD_DYLIB, versions, path) for path in linked),
    ]
    commands += [command(RPATH, struct.pack("<I", 12), path) for path in rpaths]
    header = struct.pack(
        "<8I", 0xFEEDFACF, 0x01000007, 3, 6, len(commands), sum(map(len, commands)), 0, 0
    )
    return (header + b"".join(commands)).ljust(PAGE + 8, b"\0")


def names_in(path, kind):
    """The text of each load command of that kind."""
    with open(path, "rb") as file:
        head = file.read(1 << 16)
    at = 32
    found = []
    for _ in range(struct.unpack_from("<I", head, 16)[0]):
        this, size, offset = struct.unpack_from("<3I", head, at)
        if this == kind:
            found.append(head[at + offset : at + size].partition(b"\0")[0].decode())
        at += size
    return found


def cudnn_archive(major):
    """Version 2 came with no folders inside, and under the number of its CUDA."""
    if major == 2:
        files = {
            "cudnn-6.5-osx-v2/cudnn.h": "#define CUDNN_VERSION 2000\n",
            "cudnn-6.5-osx-v2/libcudnn.6.5.dylib": "2",
        }
        return tarball(files, {"cudnn-6.5-osx-v2/libcudnn.dylib": "libcudnn.6.5.dylib"})
    header = f"#define CUDNN_MAJOR {major}\n#define CUDNN_MINOR 1\n"
    files = {"cuda/include/cudnn.h": header, f"cuda/lib/libcudnn.{major}.dylib": str(major)}
    return tarball(files, {"cuda/lib/libcudnn.dylib": f"libcudnn.{major}.dylib"})


def bazel_source(label, outputs):
    files = {"compile.sh": COMPILE, "bazel": BAZEL.replace("LABEL", label)}
    files |= {f"bazel-bin/{name}": data for name, data in outputs.items()}
    return tarball({f"bazel-{label}/{name}": data for name, data in files.items()})


def write(folder, files):
    for name, content in files.items():
        data = content.encode() if isinstance(content, str) else content
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
        if data.startswith(b"#!"):
            (folder / name).chmod(0o755)


class Mac:
    """`folder` becomes the Mac's /. `macho` is the folder of Homebrew's ruby-macho."""

    def __init__(self, folder, macho):
        self.root = folder
        self.macho = macho
        self.keg = folder / "keg"
        self.tree = folder / "build"
        self.home = folder / "home"
        files = {
            "usr/libexec/java_home": f"#!/bin/sh\necho {folder}/jdk",
            "jdk/bin/javac": "#!/bin/sh",
            "usr/local/cuda/lib/libcuda.dylib": "driver",
            "python/bin/python": PYTHON,
            "home/.keep": "",
            "build/.keep": "",
        }
        for cuda in ("7.5", "8.0"):
            names = [
                f"lib/lib{name}.{cuda}.dylib"
                for name in ("cudart", "cublas", "cufft", "curand", "nppi")
            ]
            names += [
                f"extras/CUPTI/lib/libcupti.{cuda}.dylib",
                "include/cuda.h",
                "nvvm/libdevice/libdevice.bc",
            ]
            toolkit = dict.fromkeys(names, "") | {
                "bin/nvcc": '#!/bin/sh\necho "$@" > "$HOME/nvcc"',
                "bin/cuobjdump": "#!/bin/sh\necho 'ELF file 1: library.sm_30.cubin'",
            }
            files |= {
                f"Developer/NVIDIA/CUDA-{cuda}/{name}": text for name, text in toolkit.items()
            }
        write(folder, files)

    def install(self, stack, formula, archives, env=None, fails=False, **given):
        """Install, and return what was printed.

        `archives` maps a role to bytes. `given` is more for macos_install.rb.
        """
        write(self.root / "archives", archives)
        given |= {
            "root": str(self.root),
            "stack": stack,
            "formula": formula,
            "archives": list(archives),
        }
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("HOMEBREW_", "PIP_"))
        }
        environment |= {
            "HOME": str(self.home),
            "PIP_CONFIG_FILE": os.devnull,
            "HOMEBREW_TFGPU_PYTHON": f"{self.root}/python/bin/python",
        }
        script = Path(__file__).with_name("macos_install.rb")
        command = [newest_ruby(), "-I", self.macho, "-I", ROOT / "lib", script, json.dumps(given)]
        run = subprocess.run(command, env=environment | (env or {}), capture_output=True, text=True)
        assert (run.returncode != 0) == fails and ".rb:" not in run.stderr, run.stdout + run.stderr
        return run.stdout + run.stderr


@functools.cache
def newest_ruby():
    return max(RUBIES, key=lambda ruby: subprocess.check_output([ruby, "-e", "print RUBY_VERSION"]))


def ruby_macho(homebrew):
    return max(
        homebrew.repository.glob("Library/Homebrew/vendor/bundle/ruby/*/gems/ruby-macho-*/lib")
    )
