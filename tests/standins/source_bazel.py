"""A stand-in for Bazel. It compiles nothing, and puts what it and configure were given into the result.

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
arguments = sys.argv[1:]
if "--version" in arguments or "version" in arguments:
    print(f"bazel {VERSION}" if "--version" in arguments else f"Build label: {VERSION}")
    sys.exit()
if "--batch" not in arguments:
    sys.exit("A server would stay behind.")
output_base = Path(
    next(each for each in arguments if each.startswith("--output_base=")).partition("=")[2]
)
if "clean" in arguments:
    shutil.rmtree(output_base, ignore_errors=True)
if "build" not in arguments:
    sys.exit()

grpc = output_base / "external/grpc/src/core/lib/log_linux.cc"
if not grpc.exists():
    grpc.parent.mkdir(parents=True)
    grpc.write_text("static long gettid(void) { return syscall(__NR_gettid); }")
if "--nobuild" in arguments:
    sys.exit()

release = json.loads(Path("standin/release.json").read_text())
mode = Path(release["mode"]).read_text()
# As for the real one, earlier work counts only if the environment of its actions has not changed.
inputs = repr(
    sorted(
        item for item in os.environ.items() if item[0] not in ("HOME", "TMPDIR", "PWD", "OLDPWD")
    )
)
work = output_base / "work"
resumed = work.exists() and work.read_text() == inputs
work.write_text(inputs)
print("[1,000 / 4,000] Compiling tensorflow/core/kernels/conv_ops.cc", flush=True)
if mode == "fails":
    print(
        "ERROR: /src/tensorflow/core/BUILD:9:1: C++ compilation of rule '//tensorflow/core:lib' failed (Exit 1)"
    )
    print(
        "lib.cc:3:5: error: 'numeric_limits' is not a member of 'std'",
        *["INFO: more"] * 40,
        sep="\n",
    )
    sys.exit("FAILED: Build did NOT complete successfully")
if mode == "hangs":
    compiler = subprocess.Popen(["sleep", "600"])
    print("processes", os.getpid(), compiler.pid, flush=True)
    compiler.wait()

asked = os.environ.get("TF_CUDA_COMPUTE_CAPABILITIES") or os.environ.get(
    "HERMETIC_CUDA_COMPUTE_CAPABILITIES", ""
)
numbers = ["35", "52"] if mode == "wrong-kernels" else re.findall(r"\d+", asked.replace(".", ""))
kernels = "".join(f"[kernel {number}]" for number in numbers).encode()
report = {
    "configure": json.loads(Path("standin/received.json").read_text()),
    "arguments": arguments,
    "bazelrc": Path(".bazelrc").read_text(),
    "grpc": grpc.read_text(),
    "resumed": resumed,
}

out = Path("bazel-bin/tensorflow/tools")
targets = [each.rpartition(":")[2] for each in arguments if each.startswith("//")]
if targets[0] in ("wheel", "build_pip_package"):
    house = out / "pip_package" / ("wheel_house" if targets == ["wheel"] else "runfiles")
    house.mkdir(parents=True)
    with zipfile.ZipFile(shutil.copy(next(Path("standin").glob("*.whl")), house), "a") as wheel:
        wheel.writestr("tensorflow/report.json", json.dumps(report))
        wheel.writestr("tensorflow/python/_pywrap_tensorflow.so", kernels)
    (house.parent / "build_pip_package").write_text(f'#!/bin/sh\ncp {house}/*.whl "$1"\n')
    (house.parent / "build_pip_package").chmod(0o755)
else:
    Path("standin/include/report.json").write_text(json.dumps(report))
    with open("standin/lib/libtensorflow.so", "ab") as library:
        library.write(kernels)
    (out / "lib_package").mkdir(parents=True)
    for target in targets:
        file, compression = (
            (f"{target}.tar.gz", "w:gz") if target == "libtensorflow" else (f"{target}.tar", "w")
        )
        with tarfile.open(out / "lib_package" / file, compression) as archive:
            for name in {
                "libtensorflow": ["lib", "include"],
                "clib": ["lib"],
                "cheaders": ["include"],
            }.get(target, []):
                archive.add(f"standin/{name}", name)
print("[4,000 / 4,000] Done")
