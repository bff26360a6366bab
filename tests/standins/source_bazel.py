"""A stand-in for Bazel. It compiles nothing, and puts what it was given into the result.

The file that release.json names as `mode` makes it go wrong: `fails`, `hangs` or `wrong-kernels`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

VERSION = "0"
OUT = Path("bazel-bin/tensorflow/tools")
# The folders that go into the archive of each target of the C library.
LIBRARY_FOLDERS = {"libtensorflow": ["lib", "include"], "clib": ["lib"], "cheaders": ["include"]}


def fetch(output_base):
    """Returns the one downloaded file, which a recipe patches."""
    grpc = output_base / "external/grpc/src/core/lib/log_linux.cc"
    if not grpc.exists():
        grpc.parent.mkdir(parents=True)
        grpc.write_text("static long gettid(void) { return syscall(__NR_gettid); }")
    return grpc


def resume(output_base):
    """Returns whether earlier work counts. As for the real one, the variables must be the same."""
    ignored = ("HOME", "TMPDIR", "PWD", "OLDPWD")
    inputs = repr([(name, os.environ[name]) for name in sorted(os.environ) if name not in ignored])
    work = output_base / "work"
    resumed = work.exists() and work.read_text() == inputs
    work.write_text(inputs)
    return resumed


def fail():
    print(
        "ERROR: /src/tensorflow/core/BUILD:9:1: "
        "C++ compilation of rule '//tensorflow/core:lib' failed (Exit 1)"
    )
    print("lib.cc:3:5: error: 'numeric_limits' is not a member of 'std'")
    print("INFO: more\n" * 40, end="")
    sys.exit("FAILED: Build did NOT complete successfully")


def hang():
    compiler = subprocess.Popen(["sleep", "600"])
    print("processes", os.getpid(), compiler.pid, flush=True)
    compiler.wait()


def kernels(mode):
    """Returns the bytes in which the stand-in cuobjdump finds kernels."""
    asked = os.environ.get("TF_CUDA_COMPUTE_CAPABILITIES")
    asked = asked or os.environ.get("HERMETIC_CUDA_COMPUTE_CAPABILITIES", "")
    if mode == "wrong-kernels":
        asked = "3.5,5.2"
    numbers = re.findall(r"\d+", asked.replace(".", ""))
    return "".join(f"[kernel {number}]" for number in numbers).encode()


def make_wheel(target, report, code):
    folder = OUT / "pip_package" / {"wheel": "wheel_house", "build_pip_package": "runfiles"}[target]
    folder.mkdir(parents=True)
    copy = shutil.copy(next(Path("standin").glob("*.whl")), folder)
    with zipfile.ZipFile(copy, "a") as wheel:
        wheel.writestr("tensorflow/report.json", json.dumps(report))
        wheel.writestr("tensorflow/python/_pywrap_tensorflow.so", code)
    packager = folder.parent / "build_pip_package"
    packager.write_text(f'#!/bin/sh\ncp {folder}/*.whl "$1"\n')
    packager.chmod(0o755)


def make_library(targets, report, code):
    Path("standin/include/report.json").write_text(json.dumps(report))
    with open("standin/lib/libtensorflow.so", "ab") as library:
        library.write(code)
    (OUT / "lib_package").mkdir(parents=True)
    for target in targets:
        name = f"{target}.tar"
        mode = "w"
        if target == "libtensorflow":
            name += ".gz"
            mode = "w:gz"
        with tarfile.open(OUT / "lib_package" / name, mode) as archive:
            for folder in LIBRARY_FOLDERS.get(target, []):
                archive.add(f"standin/{folder}", folder)


def build(arguments, output_base):
    grpc = fetch(output_base)
    if "--nobuild" in arguments:
        return
    release = json.loads(Path("standin/release.json").read_text())
    mode = Path(release["mode"]).read_text()
    resumed = resume(output_base)
    print("[1,000 / 4,000] Compiling tensorflow/core/kernels/conv_ops.cc", flush=True)
    if mode == "fails":
        fail()
    if mode == "hangs":
        hang()

    report = {
        "configure": json.loads(Path("standin/received.json").read_text()),
        "arguments": arguments,
        "bazelrc": Path(".bazelrc").read_text(),
        "grpc": grpc.read_text(),
        "resumed": resumed,
    }
    targets = [word.rpartition(":")[2] for word in arguments if word.startswith("//")]
    if targets[0] in ("wheel", "build_pip_package"):
        make_wheel(targets[0], report, kernels(mode))
    else:
        make_library(targets, report, kernels(mode))
    print("[4,000 / 4,000] Done")


def main(arguments):
    if "--version" in arguments:
        print(f"bazel {VERSION}")
        return
    if "version" in arguments:
        print(f"Build label: {VERSION}")
        return
    if "--batch" not in arguments:
        sys.exit("A server would stay behind.")
    flag = next(word for word in arguments if word.startswith("--output_base="))
    output_base = Path(flag.partition("=")[2])
    if "clean" in arguments:
        shutil.rmtree(output_base, ignore_errors=True)
    if "build" in arguments:
        build(arguments, output_base)


main(sys.argv[1:])
