"""A stand-in for each era's configure.

As the real ones do, it takes a default when a question gets no answer.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

release = json.loads(Path("standin/release.json").read_text())
received = dict(os.environ)
Path("standin/received.json").write_text(json.dumps(received))


def answer(name, default=""):
    if name in received:
        return received[name]
    print(f"Please specify {name}. [Default is {default}]: ", flush=True)
    if sys.stdin is None:
        sys.exit("RuntimeError: input(): lost sys.stdin")
    return sys.stdin.readline().strip() or default


def hermetic():
    for name in ("LOCAL_CUDA_PATH", "LOCAL_CUDNN_PATH", "LOCAL_NCCL_PATH"):
        answer(name)
    for name in ("CUDA_VERSION", "CUDNN_VERSION", "CUDA_COMPUTE_CAPABILITIES"):
        yield f'build:cuda --repo_env HERMETIC_{name}="{answer(f"HERMETIC_{name}", "3.5,7.0")}"'


def local():
    names = ["CUDA_TOOLKIT_PATH", "CUDNN_INSTALL_PATH"]
    if release["era"] == "paths":
        names = ["TF_CUDA_PATHS"]
    folders = ",".join(map(answer, names)).split(",")
    for file in ("bin/nvcc", "include/cuda.h", "include/cublas_api.h", "include/cudnn.h"):
        if not any(Path(folder, file).exists() for folder in folders):
            sys.exit(f"Could not find {file} in {folders}")
    capabilities = answer("TF_CUDA_COMPUTE_CAPABILITIES", "3.5,5.2")
    if Path(release["mode"]).read_text() == "configure-chooses":
        os.environ["TF_CUDA_COMPUTE_CAPABILITIES"] = capabilities = f"{capabilities},5.2"
    yield f'build --action_env TF_CUDA_COMPUTE_CAPABILITIES="{capabilities}"'


subprocess.run([answer("PYTHON_BIN_PATH"), "-c", "import six"], check=True)
lines = [f"build:opt --copt={answer('CC_OPT_FLAGS')}"]
if answer("TF_NEED_CUDA", "0") == "1":
    lines += hermetic() if release["era"] == "hermetic" else local()
    lines += [
        f'build --action_env GCC_HOST_COMPILER_PATH="{answer("GCC_HOST_COMPILER_PATH")}"',
        "build --config=cuda",
    ]
if release["era"] == "shell":
    subprocess.run(["bazel", "clean", "--expunge"], check=True)
    subprocess.run(["bazel", "fetch", answer("TF_BAZEL_TARGETS")], check=True)
else:
    Path(".tf_configure.bazelrc").write_text("\n".join([*lines, ""]))
