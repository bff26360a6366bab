"""Each source stack's real toolchain, and upstream's real configure with the plan's variables.

TFGPU_TEST_UPSTREAM names a folder with a source tree for each release, as in 2.3.4/configure.
Python, GCC and all else that conda-forge holds are real. NVIDIA's and Bazel's own downloads are
stand-ins.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from rubies import ROOT, RUBIES
from standins import source

pytestmark = [
    pytest.mark.install,
    pytest.mark.skipif(not RUBIES, reason="TFGPU_TEST_RUBIES names no Ruby"),
]

NEAREST = {"2.16.2": "2.14.1"}
CARDS = {"1": "3.0 6.1", "2.3": "3.0 7.5", "2.14": "3.5 8.6", "2.16": "5.0 9.0", "2.21": "6.1 9.0"}
BLACKWELL = ("2.21.0-cuda12.8-source", "2.21.0-cuda12.9-source")


@pytest.fixture(scope="module")
def installer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    yield source.Installer(ROOT, folder)
    shutil.rmtree(folder, ignore_errors=True)


def cards_of(stack):
    return next(cards for series, cards in CARDS.items() if stack.startswith(f"{series}."))


def upstream_tree(release, folder):
    """Returns a fresh copy of a release's source tree, or of the nearest one that is at hand."""
    trees = os.environ.get("TFGPU_TEST_UPSTREAM")
    if not trees:
        pytest.skip("TFGPU_TEST_UPSTREAM names no upstream trees")
    original = Path(trees, release)
    if not original.is_dir():
        original = Path(trees, NEAREST.get(release, release))
    if not original.is_dir():
        pytest.skip(f"{trees} has no {release}")
    shutil.rmtree(folder / "tree", ignore_errors=True)
    subprocess.run(["cp", "-a", original, folder / "tree"], check=True)
    return folder / "tree"


def host_compiler(installer, name):
    """Returns the variables that a stack needs. conda-forge has no GCC as old as CUDA 8 wants."""
    if source.STACKS[name]["cuda"] != "8.0":
        return {}
    gcc = source.program(installer.folder / "gcc-5", source.gcc("5.4"))
    return {"HOMEBREW_TFGPU_HOST_COMPILER": gcc}


def configure(installer, name, cards, **options):
    """Returns what the install printed, and the record that configure wrote."""
    stack = source.STACKS[name]
    tree = upstream_tree(stack["tensorflow"], installer.folder)
    formula = "libtensorflow"
    env = {}
    if cards:
        formula = "tensorflow-gpu"
        env = host_compiler(installer, name)
    said = installer.run(
        name, cards, source.archives(stack), formula, env, tree=tree, step="configure", **options
    )
    record = tree / ".tf_configure.bazelrc"
    if name.startswith("1.1."):
        record = tree / ".tfgpu/configure/environment"
    return said, record.read_text() if record.exists() else ""


@pytest.mark.parametrize("stack", source.STACKS)
def test_the_real_configure_takes_the_capabilities_and_the_compiler(installer, stack):
    cards = "9.0 12.0" if stack in BLACKWELL else cards_of(stack)
    hermetic = {"9.0 12.0": "sm_90,compute_120", "6.1 9.0": "sm_61,compute_90"}
    _, record = configure(installer, stack, cards)
    assert re.findall(r'CUDA_COMPUTE_CAPABILITIES="?([^"\n]*)', record) == [
        hermetic.get(cards, cards.replace(" ", ","))
    ]
    compiler = re.search(r'GCC_HOST_COMPILER_PATH="?([^"\n]*)', record)[1]
    assert compiler.endswith("/gcc-5" if "cuda8.0" in stack else "/x86_64-conda-linux-gnu-gcc")
    assert "3.0" not in cards or "build --config=xla" not in record


ONE_FOR_EACH_RELEASE = list(
    {stack["tensorflow"]: name for name, stack in source.STACKS.items()}.values()
)


@pytest.mark.parametrize("stack", ONE_FOR_EACH_RELEASE)
def test_without_one_needed_variable_the_real_configure_fails(installer, stack):
    said, _ = configure(
        installer, stack, cards_of(stack), drop="GCC_HOST_COMPILER_PATH", fails=True
    )
    assert "configure asked a question" in said


@pytest.mark.parametrize("stack", ONE_FOR_EACH_RELEASE)
def test_without_cuda_the_real_configure_asks_nothing_and_the_real_gcc_makes_a_program(
    installer, stack
):
    _, record = configure(installer, stack, "")
    assert record
    assert "build --config=cuda" not in record
    assert "CUDA_COMPUTE" not in record
    if not stack.startswith("2.21."):
        assert subprocess.run([installer.tree / ".tfgpu/sample/sample"]).returncode == 0


def test_the_real_nvcc_of_2_16_compiles_for_its_oldest_and_newest_card(installer):
    stack = "2.16.2-cuda12.2-source"
    installer.run(stack, "5.0 9.0", {}, step="prepare")
    cuobjdump = installer.cache / f"tfgpu--work-{stack}/cuda/bin/cuobjdump"
    listing = subprocess.check_output(
        [cuobjdump, "--list-elf", installer.tree / ".tfgpu/sample/sample"], text=True
    )
    assert re.findall(r"sm_\d+", listing) == ["sm_50", "sm_90"]


@pytest.mark.parametrize("name", source.STACKS)
def test_every_program_that_conda_forge_supplies_runs(installer, name):
    stack = source.STACKS[name]
    env = host_compiler(installer, name)
    installer.run(name, cards_of(name), source.archives(stack), env=env, step="prepare")
    work = installer.cache / f"tfgpu--work-{name}"
    java = {"PATH": f"{work}/toolchain/bin:/usr/bin:/bin", "JAVA_HOME": f"{work}/toolchain/lib/jvm"}
    commands = {
        "bazel": [
            "toolchain/bin/bazel",
            "--batch",
            f"--output_user_root={installer.folder}/bazel",
            "version",
        ],
        "cuda-cuobjdump": [
            "toolchain/bin/cuobjdump" if name.startswith("2.21.") else "cuda/bin/cuobjdump",
            "-V",
        ],
        "gxx_impl_linux-64": [f"toolchain/bin/{source.TRIPLE}-g++", "--version"],
        "openjdk": ["toolchain/bin/java", "-version"],
        "patchelf": ["toolchain/bin/patchelf", "--version"],
        "rsync": ["toolchain/bin/rsync", "--version"],
        "vim": ["toolchain/bin/xxd", "-v"],
        "python": ["python/bin/python", "-c", "import numpy, sys; print(sys.version)"],
    }
    for spec in [*stack["toolchain"], f"python={stack['python']}"]:
        package, _, version = spec.partition("=")
        if package in commands:
            program, *arguments = commands[package]
            run = subprocess.run(
                [work / program, *arguments],
                capture_output=True,
                text=True,
                cwd=installer.folder,
                env=java,
            )
            assert run.returncode == 0, run
            assert version in run.stdout + run.stderr, run


RULES = ("bazel_skylib", "rules_cc", "rules_java")
WORKSPACE = """workspace(name = "org_tensorflow")
{rules}
load("//third_party/gpus:cuda_configure.bzl", "cuda_configure")
cuda_configure(name = "local_config_cuda")
"""
BUILD = """load("@local_config_cuda//cuda:build_defs.bzl", "cuda_default_copts")
cc_binary(
    name = "sample",
    srcs = ["sample.cu.cc"],
    copts = cuda_default_copts(),
    linkopts = ["-lm"],
    deps = ["@local_config_cuda//cuda:cuda_headers", "@local_config_cuda//cuda:cudart_static"],
)
"""


def compile_a_kernel(installer, stack, folder):
    """Compiles in TensorFlow's tree, with its CUDA rules and none of its other downloads."""
    tree = upstream_tree("2.16.2", folder)
    trees = Path(os.environ["TFGPU_TEST_UPSTREAM"])
    if not all((trees / name).is_dir() for name in RULES):
        pytest.skip(f"{trees} lacks one of {', '.join(RULES)}")
    rules = "\n".join(
        f'local_repository(name = "{name}", path = "{trees / name}")' for name in RULES
    )
    (tree / "WORKSPACE").write_text(WORKSPACE.format(rules=rules))
    (tree / "kernel").mkdir()
    (tree / "kernel/BUILD").write_text(BUILD)
    shutil.copy(ROOT / "lib/tfgpu/install/source/sample.cu", tree / "kernel/sample.cu.cc")
    installer.run(stack, "5.0 9.0", {}, tree=tree, step="compile", targets=["//kernel:sample"])
    return tree / "bazel-bin/kernel/sample", max(installer.logs.glob("*.bazel.log")).read_text()


def test_the_real_bazel_compiles_a_kernel_by_tensorflows_rules_and_does_not_do_so_twice(installer):
    stack = "2.16.2-cuda12.2-source"
    work = installer.cache / f"tfgpu--work-{stack}"
    program, _ = compile_a_kernel(installer, stack, installer.folder)
    listing = subprocess.check_output(
        [work / "cuda/bin/cuobjdump", "--list-elf", program], text=True
    )
    assert set(re.findall(r"sm_\d+", listing)) == {"sm_50", "sm_90"}
    (work / "bazel.done").unlink()
    (installer.folder / "elsewhere").mkdir(exist_ok=True)
    _, log = compile_a_kernel(installer, stack, installer.folder / "elsewhere")
    assert re.search(r"processes: \d+ disk cache hit, \d+ internal\.", log), log
