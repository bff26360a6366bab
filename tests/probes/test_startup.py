"""What the start-up code does and says at `import tensorflow`, and how `verify` takes it."""

import json
import shutil

import pytest

from standins.environment import LIBRARIES
from standins.packages import library

LOADED = """paths = {line.split(None, 5)[-1].strip() for line in open("/proc/self/maps")}
print(*sorted(path for path in paths if "libcu" in path))"""
# As the real one does, it tries the fullest name first.
CUDNN_9 = """#include <dlfcn.h>
#define GRAPH "libcudnn_graph.so.9"
int cudnnOpsVersionCheck(void) {
  return !(dlopen(GRAPH ".10.2", RTLD_NOW) || dlopen(GRAPH ".10", RTLD_NOW) ||
           dlopen(GRAPH, RTLD_NOW));
}"""


def test_a_whole_environment_says_nothing(whole):
    whole.record("numpy", "2.4.6")
    whole.record("protobuf", "7.0.0rc1")
    assert whole.python().stderr == ""


@pytest.mark.parametrize("was_enabled", [True, False])
@pytest.mark.parametrize("ending", ["", "raise ImportError"])
def test_the_collector_rests_during_the_import_alone(whole, was_enabled, ending):
    module = whole.site / "tensorflow/__init__.py"
    module.write_text(f"import gc\nprint(gc.isenabled())\n{ending}")
    program = f"""import contextlib, gc
if not {was_enabled}:
    gc.disable()
with contextlib.suppress(ImportError):
    import tensorflow
print(gc.isenabled())"""
    assert whole.python(program).stdout.split() == ["False", str(was_enabled)]


def test_every_patch_of_the_series_passes_and_is_named_beside_the_one_that_was_rehearsed(whole):
    whole.add_tensorflow("2.22.3")
    assert whole.python().stderr == ""
    run = whole.verify("--no-speed")
    heading, evidence = run.stdout.splitlines()[:2]
    assert run.returncode == 0 and heading.endswith(": TensorFlow 2.22.3")
    assert evidence == "The tap's evidence for this stack comes from TensorFlow 2.22.0."
    assert (
        "with TensorFlow 2.22.3"
        in json.loads(whole.brew("verify", "--json").stdout)["evidence"]["note"]
    )
    whole.describe(tensorflow="2.22.3", rehearsed="2.22.1")
    assert "comes from TensorFlow 2.22.1" in whole.verify("--no-speed").stdout


def test_another_series_is_a_fault(whole):
    whole.add_tensorflow("2.2.0")
    assert (
        "tensorflow 2.2.0 is installed, but the CUDA here is for tensorflow 2.22."
        in whole.python().stderr
    )


@pytest.mark.parametrize(
    ("name", "release"), [("tensorflow", "2.22.1"), ("tensorflow_gpu", "2.22.0")]
)
def test_an_official_wheel_in_place_of_the_adapted_one_is_a_fault(whole, name, release):
    whole.describe(adapted=True, made_by="setup")
    assert whole.python().stderr == ""
    whole.record(name, release)
    said = whole.python().stderr
    assert f"{release} has replaced the adapted wheel" in said and "tfgpu setup" in said


@pytest.mark.parametrize(
    ("name", "version", "needs", "constraints", "asked"),
    [
        ("numpy", "1.25.2", "numpy>=1.26.0", [], "numpy>=1.26.0"),
        ("numpy", "1.19.0", "numpy (<1.19.0,>=1.16.0)", [], "numpy<1.19.0,>=1.16.0"),
        ("numpy", "1.20.3", "numpy (~=1.19.2)", [], "numpy~=1.19.2"),
        ("numpy", "1.19.5", "numpy (~=1.19.2)", [], None),
        ("numpy", "1.24.4", "numpy (>=1.20)", ["setuptools<81", "numpy<1.24"], "numpy>=1.20,<1.24"),
        ("numpy", "1.9.0", 'numpy>=1.26 ; python_version >= "3.6"', [], "numpy>=1.26"),
        ("numpy", "1.9.0", 'numpy>=1.26 ; python_version < "3.6"', [], None),
        ("numpy", "1.9.0", 'numpy>=1.26 ; extra == "test"', [], None),
        (
            "protobuf",
            "4.21.1",
            "protobuf!=4.21.0,!=4.21.1,<5.0.0dev",
            [],
            "protobuf!=4.21.0,!=4.21.1,<5.0.0",
        ),
        ("protobuf", "4.21.12", "protobuf!=4.21.0,!=4.21.1,<5.0.0dev", [], None),
        ("protobuf", "3.20.3", "protobuf==3.19.*", [], "protobuf==3.19.*"),
        ("protobuf", "3.19.6", "protobuf==3.19.*", [], None),
    ],
)
def test_a_numpy_or_protobuf_that_does_not_fit_is_named_with_its_pip_command(
    whole, name, version, needs, constraints, asked
):
    whole.record("tensorflow", "2.22.0", f"Name: tensorflow\nRequires-Dist: {needs}\n")
    whole.record("pip", "25.0")
    whole.record(name, version)
    whole.describe(constraints=constraints)
    cause = f"tfgpu: {name} {version} is installed, but this TensorFlow needs {asked}."
    assert whole.python().stderr == (
        f"{cause} Run: '{whole.folder}/bin/python' -m pip install '{asked}'\n" if asked else ""
    )


def test_verify_gives_that_command_and_no_other_stack(whole):
    whole.record("protobuf", "3.20.3")
    run = whole.brew("verify")
    assert run.returncode == 1 and run.stderr.strip().endswith("'protobuf<8.0.0,>=6.31.1'")


def test_in_a_venv_pythonpath_comes_first_with_a_warning_only_if_it_hides_a_requirement(
    whole, tmp_path
):
    (whole.folder / "tfgpu-venv.json").write_text("{}")
    whole.add({"mine.py": "origin = 'installed'", "numpy/__init__.py": ""})
    (tmp_path / "src").mkdir()
    (tmp_path / "src/mine.py").write_text("origin = 'src'")
    run = whole.python("import tensorflow, mine; print(mine.origin)", PYTHONPATH="../src")
    assert (run.stdout, run.stderr) == ("src\n", "")
    assert whole.python(PYTHONPATH=str(whole.site)).stderr == ""
    (tmp_path / "src/numpy.py").touch()
    warning = f"{tmp_path}/src/numpy.py hides a package that TensorFlow needs."
    assert warning in whole.python(PYTHONPATH="../src").stderr
    run = whole.verify("--no-speed", PYTHONPATH="../src")
    assert run.returncode == 0 and f"Warning: {warning}" in run.stdout


@pytest.mark.parametrize("twin", ["libcudnn_graph.so.9.10.2", "libcudnn_graph.so.9.10"])
def test_a_system_cudnn_of_our_own_version_is_not_loaded(whole, tmp_path, twin):
    graph = library("libcudnn_graph.so.9")
    cudnn = library("libcudnn.so.9", CUDNN_9, "-Wl,--enable-new-dtags,-rpath,$ORIGIN")
    whole.add(
        {"nvidia/cublas/lib/libcudnn.so.9": cudnn, "nvidia/cublas/lib/libcudnn_graph.so.9": graph}
    )
    with (whole.site / "nvidia_a-1.dist-info/RECORD").open("a") as record:
        record.write("nvidia/cublas/lib/libcudnn_graph.so.9,,\n")
    (tmp_path / twin).write_bytes(graph)
    (tmp_path / "libcudnn_graph.so.9").symlink_to(twin)
    run = whole.verify("--no-speed", LD_LIBRARY_PATH=str(tmp_path))
    assert run.returncode == 0, run.stderr


def test_an_export_without_its_cuda_extra_says_so_and_passes_on_a_cpu(whole):
    whole.describe(cuda_extra=True)
    assert whole.python().stderr == ""
    for folder in ("nvidia", "nvidia_a-1.dist-info"):
        shutil.rmtree(whole.site / folder)
    (said,) = whole.python().stderr.splitlines()
    assert (
        "without its extra `cuda`" in said
        and said.endswith("'./tfgpu-stack[cuda]'")
        and "reinstall" not in said
    )
    run = whole.verify(gpu=None)
    assert (
        run.returncode == 1
        and "without its extra `cuda`" in run.stderr
        and "libcudnn" not in run.stderr
    )
    run = whole.verify(gpu=None, HOMEBREW_TFGPU_NO_GPU="1")
    assert (
        run.returncode == 0
        and "without its extra `cuda`" in run.stdout
        and "libraries load" not in run.stdout
    )


def test_an_environment_of_setup_has_its_cuda_in_a_folder_that_tensorflow_does_not_search(whole):
    cuda = whole.folder / "cuda"
    (cuda / "nvvm").mkdir(parents=True)
    (whole.site / "nvidia/cublas/lib").rename(cuda / "lib")
    shutil.rmtree(whole.site / "nvidia_a-1.dist-info")
    whole.describe(made_by="setup", cuda_folder="cuda", nvidia={})
    run = whole.python(f"import os, tensorflow\n{LOADED}\nprint(os.environ['XLA_FLAGS'])")
    loaded = " ".join(sorted(f"{cuda}/lib/{name}" for name in LIBRARIES))
    assert (run.stdout, run.stderr) == (f'{loaded}\n--xla_gpu_cuda_data_dir="{cuda}"\n', "")
    assert "ok      CUDA libraries load from the environment" in whole.verify("--no-speed").stdout
    (cuda / "lib/libcudnn.so.9").unlink()
    said = whole.python().stderr
    assert (
        "libcudnn.so.9 has been removed" in said
        and f"Run: tfgpu setup --venv '{whole.folder}'" in said
    )
