"""`tfgpu venv` with the real pip and uv, on a keg of stand-in packages."""

import json
import shutil
import sys

import pytest
from packaging.requirements import Requirement

from rubies import ROOT
from standins.project import CUDNN, NEWEST, OLD, contents
from tfgpu_cli import releases
from tfgpu_cli.projects import package, patches

VERSIONS = "import numpy, keras; print(numpy.__version__, keras.__version__)"


@pytest.fixture
def keg(machine):
    keg = machine.install_keg()
    machine.server.requests.clear()
    machine("brew tfgpu venv .venv")
    return keg


def test_pip_and_uv_list_tensorflow_and_its_commands_are_on_path_with_no_download(machine, keg):
    assert machine.server.requests == []
    for tool in ("pip", "uv pip"):
        assert "tensorflow==2.22.0" in machine(f"{tool} list --format=freeze").stdout
    assert (
        machine(". .venv/bin/activate; saved_model_cli", PATH="/usr/bin:/bin").stdout
        == "saved_model_cli of 2.22.0\n"
    )
    assert machine.python(CUDNN).startswith(str(keg))


def test_uv_sync_keeps_cuda_even_when_it_brings_its_own_tensorflow(machine, keg):
    machine.uv_project("tensorflow==2.22.0")
    assert "+ tensorflow" not in machine("uv sync").stderr
    assert "nvidia" not in machine("uv pip list").stdout
    assert machine.python(CUDNN).startswith(str(keg))
    machine("uv sync --reinstall-package tensorflow")
    assert list(machine.venv.glob("lib/*/site-packages/tensorflow"))
    assert machine.python(CUDNN).startswith(str(keg))


def test_another_release_from_uv_is_named_and_the_command_fixes_it(machine, keg):
    machine.uv_project("tensorflow==2.21.0")
    machine("uv sync")
    assert (
        "tensorflow 2.21.0 is installed, but the CUDA here is for tensorflow 2.22."
        in machine.complaint()
    )
    machine.fix()
    assert machine.python("import tensorflow; print(tensorflow.__version__)") == "2.22.0"


def test_a_build_without_cuda_over_tensorflow_gpu_is_named_and_the_command_fixes_it(machine):
    machine.install_keg(OLD, "tensorflow-gpu@1.15")
    machine("brew tfgpu venv .venv && pip install tensorflow==1.15.5")
    assert "tensorflow 1.15.5 is a build without CUDA" in machine.complaint()
    machine.fix()
    assert machine("saved_model_cli").stderr == ""


def test_the_user_changes_numpy_and_keras_and_keeps_them_but_pip_holds_tensorflow(machine, keg):
    machine("pip install 'numpy<2' keras-hub")
    assert machine.python(f"import tensorflow, keras_hub; {VERSIONS}") == "1.0 1.0"
    assert "constraint" in machine("pip install tensorflow==2.21.0", check=False).stdout
    machine("brew tfgpu venv .venv")
    assert machine.python(f"import tensorflow, keras_hub; {VERSIONS}") == "1.0 1.0"


@pytest.mark.parametrize("tool", ["pip", "uv pip"])
def test_another_patch_can_be_installed_and_another_series_cannot_by_either_name(
    machine, keg, tool
):
    install = f". .venv/bin/activate; {tool} install"
    for other in ("tensorflow==2.21.0", "tensorflow-gpu==2.9.0"):
        run = machine(f"{install} {other}", check=False)
        assert run.returncode and "==2.22.*" in run.stdout + run.stderr
    machine(f"{install} tensorflow==2.22.1 && brew tfgpu venv .venv")
    assert machine.python("import tensorflow; print(tensorflow.__version__)") == "2.22.1"
    assert machine.python(CUDNN).startswith(str(keg))


def test_every_kegs_own_packages_meet_the_constraints_of_its_venv(table):
    for row in table.stacks:
        stack, lock = (
            package.find(row.id),
            json.loads((ROOT / f"matrix/locks/{row.id}.json").read_text()),
        )
        locked = {each["name"]: each["version"] for each in lock["pip"]}
        for each in map(
            Requirement, patches.constraints(stack, patches.series(stack, [], releases.load()))
        ):
            assert each.name not in locked or each.specifier.contains(locked[each.name], True), (
                row.id,
                each,
            )


def test_deactivate_puts_uvs_variable_back(machine, keg):
    show = 'echo "${UV_CONSTRAINT-unset}"'
    twice = f". .venv/bin/activate; . .venv/bin/activate; {show}; deactivate; {show}"
    ours = (machine.venv / "tfgpu-constraints.txt").as_uri()
    assert machine(twice).stdout.splitlines() == [ours, "unset"]
    assert machine(twice, UV_CONSTRAINT="mine.txt").stdout.splitlines() == [
        f"{ours} mine.txt",
        "mine.txt",
    ]


def test_an_adapted_wheel_is_replaced_by_no_other_patch_name_or_python(machine):
    plan = machine.install_keg(OLD) / "tfgpu-plan.json"
    plan.write_text(json.dumps(json.loads(plan.read_text()) | {"adapted": True}))
    assert "and not for 3.6" in machine("brew tfgpu venv .venv --python 3.6", check=False).stderr
    machine("brew tfgpu venv .venv")
    assert "tensorflow-gpu==1.15.5\n" in (machine.venv / "tfgpu-constraints.txt").read_text()
    assert "constraint" in machine("pip install tensorflow==1.15.5", check=False).stdout


def test_no_tool_changes_the_keg_though_its_files_can_be_written(machine, keg):
    before = contents(keg)
    machine("uv pip install torch")
    assert machine.python(CUDNN).startswith(str(keg))
    machine("pip uninstall -y nvidia-cudnn-cu12 numpy && pip install --force-reinstall tensorflow")
    machine("uv pip uninstall nvidia-cublas-cu12 keras")
    machine("uv pip install --reinstall pip tensorflow-cpu", check=False)
    assert machine.python("import nvidia.nccl; print('still shared')") == "still shared"
    machine("brew tfgpu venv .venv && uv venv --clear")
    assert contents(keg) == before


def test_a_cudnn_that_pytorch_has_loaded_is_named(machine, keg):
    machine("uv pip install torch")
    theirs = next(machine.venv.glob("lib/*/site-packages/nvidia/cudnn/lib/*"))
    said = machine(
        "python", "-c", f"import ctypes; ctypes.CDLL('{theirs}'); import tensorflow"
    ).stderr
    assert f"has already loaded {theirs}" in said


def test_packages_in_the_home_folder_replace_none_and_those_on_pythonpath_come_first(machine, keg):
    user = machine.folder / ".local/lib/python{}.{}/site-packages".format(*sys.version_info)
    machine("uv", "pip", "install", "--target", user, "numpy==1.0", "keras-hub")
    assert machine.python(VERSIONS) == "2.0 2.0"
    assert machine.python(f"import keras_hub; {VERSIONS}", PYTHONPATH=user) == "1.0 1.0"
    # A child of tf-python reads the home folder before the keg. This keg's Python is a venv, which would not.
    site = next(keg.glob("libexec/lib/*/site-packages"))
    start = f"import site; site.ENABLE_USER_SITE = True; site.addusersitepackages(None); site.addsitedir('{site}')"
    child = machine(
        keg / "libexec/bin/python", "-S", "-c", f"{start}; import keras_hub; {VERSIONS}"
    )
    assert child.stdout == "2.0 2.0\n"


def test_it_outlives_a_new_revision_and_says_when_the_stack_has_changed(machine, keg):
    keg = machine.install_keg(version="1_1")
    assert machine.python(CUDNN).startswith(str(keg))
    machine.install_keg(OLD)
    assert f"the keg is now {OLD}. Run: brew tfgpu venv" in machine.complaint()
    machine.fix()
    assert "tensorflow-gpu==1.15.5" in machine("uv pip freeze").stdout and machine.complaint() == ""


def test_an_environment_and_a_keg_of_the_first_release_are_brought_up_to_date(
    machine, released_tap
):
    keg = machine.install_keg()
    site = next(keg.glob("libexec/lib/*/site-packages"))
    shutil.rmtree(site / "tfgpu_stack")
    (site / "tfgpu_stack.pth").rename(site / "tfgpu_startup.pth").write_text(
        "import tfgpu_startup; tfgpu_startup.prepare()"
    )
    for name in ("tfgpu_startup.py", "tfgpu_venv.py"):
        shutil.copy(released_tap / "lib/keg" / name, site)
    machine("brew tfgpu venv .venv", CLI=released_tap / "lib/tfgpu/cli")
    machine("uv pip install keras-hub && pip config --site set global.timeout 77")
    assert json.loads((machine.venv / "tfgpu-venv.json").read_text())["format"] == 1
    machine("brew tfgpu venv .venv")
    assert machine.python(f"import keras_hub, tensorflow; {VERSIONS}") == "2.0 1.0"
    assert machine.python(CUDNN).startswith(str(keg))
    machine("pip install numpy==1.0")
    assert machine("pip config get global.timeout").stdout == "77\n"


def test_another_python_downloads_tensorflow_and_shares_cuda(machine):
    keg = machine.install_keg()
    plan = json.loads((keg / "tfgpu-plan.json").read_text())
    (keg / "tfgpu-plan.json").write_text(json.dumps(plan | {"python": "3.10"}))
    version = "{}.{}".format(*sys.version_info)
    machine.server.requests.clear()
    machine(
        "brew",
        "tfgpu",
        "venv",
        ".venv",
        "--python",
        version,
        HOMEBREW_PATH=f"{sys.base_prefix}/bin",
    )
    assert list(machine.venv.glob(f"lib/python{version}/site-packages/tensorflow-2.22.0.dist-info"))
    assert machine.python(CUDNN).startswith(str(keg)) and "nvidia" not in " ".join(
        machine.server.requests
    )


def test_what_cannot_be_made_is_explained_and_leaves_nothing(machine):
    machine.install_keg()
    for python, cause in (
        ("3.7", "is for Python 3.10, 3.11, 3.12, 3.13, 3.14, and not for 3.7"),
        ("three", "--python takes a version"),
        (shutil.which("true"), "is no Python 3"),
    ):
        run = machine("brew", "tfgpu", "venv", ".venv", "--python", python, check=False)
        assert run.returncode and cause in run.stderr and not machine.venv.exists()
    machine.venv.mkdir()
    for mark, cause in (
        ('{"format": 99}', "A newer release"),
        ("[", "holds something else"),
        ("{}", "something else"),
    ):
        (machine.venv / "tfgpu-venv.json").write_text(mark)
        assert cause in machine("brew tfgpu venv .venv", check=False).stderr
        assert [path.read_text() for path in machine.venv.iterdir()] == [mark]


def test_it_asks_which_of_two_kegs_and_touches_nothing_of_anothers(machine):
    machine.install_keg(OLD, "tensorflow-gpu@1.15")
    machine.install_keg(NEWEST, "tensorflow-gpu@2.22")
    said = machine("brew tfgpu venv .venv", check=False).stderr
    assert "Name one that is: tensorflow-gpu@1.15, tensorflow-gpu@2.22" in said
    (machine.project / "pyvenv.cfg").write_text("mine")
    for target in (".", "pyvenv.cfg"):
        run = machine(f"brew tfgpu venv {target} --formula tensorflow-gpu@2.22", check=False)
        assert run.returncode == 1 and "holds something else, and was left alone" in run.stderr
    assert [path.read_text() for path in machine.project.iterdir()] == ["mine"]


@pytest.mark.parametrize("name", ["numpy", "protobuf"])
def test_it_fails_while_the_users_own_package_does_not_fit_and_gives_the_command(
    machine, keg, name
):
    machine(f"uv pip install {name}==0.9")
    run = machine("brew tfgpu venv .venv", check=False)
    assert run.returncode == 1 and f"{name} 0.9" in run.stderr and "To use it" not in run.stdout
    machine.fix()
    machine("brew tfgpu venv .venv")


def test_an_uninstalled_keg_is_named_as_the_cause_and_another_is_offered(machine, keg):
    shutil.rmtree(keg.parent)
    machine.install_keg(OLD, "tensorflow-gpu@1.15")
    said = machine("brew tfgpu venv .venv", check=False).stderr
    assert (
        "the keg of tensorflow-gpu, which was uninstalled. Run: brew install tensorflow-gpu\n"
        in said
    )
    machine(said.rpartition("another keg: ")[2])
    assert machine.python("import tensorflow; print(tensorflow.__version__)") == "1.15.5"


def test_after_a_change_of_python_the_keg_says_so_and_hides_no_other_sitecustomize(machine, keg):
    (machine.project / "sitecustomize.py").write_text("print('theirs')")
    # This keg borrows its standard library, so the keg's own folder goes in front of it.
    start = f"import sys; sys.path[:0] = ['{next(keg.glob('libexec/lib/python*'))}']; sys.prefix = '{machine.venv}'"
    command = ["python", "-S", "-c", f"{start}; import sitecustomize"]
    run = machine(*command)
    assert (run.stdout, run.stderr) == ("theirs\n", "")
    next(machine.venv.glob("lib/python*")).rename(machine.venv / "lib/python3.6")
    assert "this environment is empty. Run: brew tfgpu venv" in machine(*command).stderr
