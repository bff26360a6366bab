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

VENV = "brew tfgpu venv .venv"
ACTIVATE = ". .venv/bin/activate"
VERSIONS = "import numpy, keras; print(numpy.__version__, keras.__version__)"
TENSORFLOWS_VERSION = "import tensorflow; print(tensorflow.__version__)"
THIS_PYTHON = "{}.{}".format(*sys.version_info)


@pytest.fixture
def keg(machine):
    """A keg, with a venv on it."""
    keg = machine.install_keg()
    machine.server.requests.clear()
    machine(VENV)
    return keg


def change_plan(keg, **changes):
    file = keg / "tfgpu-plan.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def uses_cuda_of(machine, keg):
    return machine.python(CUDNN).startswith(str(keg))


def test_pip_and_uv_list_tensorflow_and_its_commands_are_on_path_with_no_download(machine, keg):
    assert machine.server.requests == []
    for tool in ("pip", "uv pip"):
        assert "tensorflow==2.22.1" in machine(f"{tool} list --format=freeze").stdout
    command = machine(f"{ACTIVATE}; saved_model_cli", PATH="/usr/bin:/bin")
    assert command.stdout == "saved_model_cli of 2.22.1\n"
    assert uses_cuda_of(machine, keg)


def test_a_keg_of_a_patch_that_the_tap_has_moved_on_from_still_gets_a_venv(machine):
    keg = machine.install_keg()
    machine("uv", "pip", "install", "--python", keg / "libexec", "tensorflow==2.22.0")
    change_plan(keg, stack="2.22.0-cuda12.5", tensorflow="2.22.0", title="TensorFlow 2.22.0")
    machine(VENV)
    assert machine.python(TENSORFLOWS_VERSION) == "2.22.0"
    assert uses_cuda_of(machine, keg)
    found = "from tfgpu_stack.stack import find; print(find().formula, find().title)"
    assert machine.python(found) == "tensorflow-gpu TensorFlow 2.22.0"


def test_uv_sync_keeps_cuda_even_when_it_brings_its_own_tensorflow(machine):
    keg = machine.install_keg()
    machine.uv_project("tensorflow==2.22.1")
    machine(VENV)
    assert "+ tensorflow" not in machine("uv sync").stderr
    assert "nvidia" not in machine("uv pip list").stdout
    assert uses_cuda_of(machine, keg)
    machine("uv sync --reinstall-package tensorflow")
    assert list(machine.venv.glob("lib/*/site-packages/tensorflow"))
    assert uses_cuda_of(machine, keg)


def test_a_uv_project_that_is_younger_than_its_venv_is_told_to_renew_it(machine, keg):
    machine("pip install numpy==1.0")
    machine.uv_project("tensorflow==2.22.1")
    assert "tfgpu venv" in machine("uv sync", check=False).stderr
    machine(f"{VENV} && uv sync")
    assert uses_cuda_of(machine, keg)


def test_another_release_from_uv_is_named_and_the_command_fixes_it(machine):
    machine.install_keg()
    machine.uv_project("tensorflow==2.21.0")
    machine(f"{VENV} && uv sync")
    cause = "tensorflow 2.21.0 is installed, but the CUDA here is for tensorflow 2.22."
    assert cause in machine.complaint()
    machine.fix()
    assert machine.python(TENSORFLOWS_VERSION) == "2.22.1"


@pytest.fixture
def keg_that_bounds_keras(machine):
    """As with 2.4.4's NumPy, only TensorFlow's own metadata has the bound, and not the matrix."""
    machine.server.add_wheel("plots", "1.0", {"plots.py": "version = 1"}, ["keras"])
    machine.server.add_wheel("plots", "2.0", {"plots.py": "version = 2"}, ["keras<2"])
    keg = machine.install_keg()
    metadata = next(keg.glob("libexec/lib/*/site-packages/tensorflow-*/METADATA"))
    metadata.write_text(metadata.read_text().replace("Dist: keras", "Dist: keras~=2.0"))
    machine(VENV)


@pytest.mark.parametrize("install", ["pip install", f"{ACTIVATE}; uv pip install"])
def test_an_added_package_is_taken_in_a_version_that_fits_tensorflow(
    machine, keg_that_bounds_keras, install
):
    machine(f"{install} plots")
    both = "import tensorflow, keras, plots; print(keras.__version__, plots.version)"
    assert machine.python(both) == "2.0 1"
    assert machine(f"{install} plots==2.0", check=False).returncode != 0
    assert machine.python(both) == "2.0 1"


def test_a_uv_that_lacks_the_constraints_may_add_but_not_replace(machine, keg_that_bounds_keras):
    refused = machine("uv pip install plots", check=False)
    assert refused.returncode != 0
    assert "activate the environment" in refused.stderr
    assert machine.python(f"import tensorflow; {VERSIONS}") == "2.0 2.0"
    machine("uv pip install plots==1.0")


@pytest.mark.parametrize("other", ["tensorflow==1.15.5", "tensorflow-cpu"])
def test_a_build_without_cuda_is_refused(machine, other):
    machine.install_keg(OLD)
    machine(VENV)
    assert "constraint" in machine(f"pip install {other}", check=False).stdout


def test_a_build_without_cuda_that_got_in_is_named_and_the_command_fixes_it(machine):
    machine.install_keg(OLD, "tensorflow-gpu@1.15")
    machine(f"{VENV} && uv pip install tensorflow==1.15.5")
    assert "tensorflow 1.15.5 is a build without CUDA" in machine.complaint()
    machine.fix()
    assert machine("saved_model_cli").stderr == ""


def test_the_user_changes_numpy_and_keras_and_keeps_them_but_pip_holds_tensorflow(machine, keg):
    machine("pip install 'numpy<2' keras-hub")
    assert machine.python(f"import tensorflow, keras_hub; {VERSIONS}") == "1.0 1.0"
    assert "constraint" in machine("pip install tensorflow==2.21.0", check=False).stdout
    machine(VENV)
    assert machine.python(f"import tensorflow, keras_hub; {VERSIONS}") == "1.0 1.0"


@pytest.mark.parametrize("tool", ["pip", "uv pip"])
def test_another_patch_can_be_installed_and_another_series_cannot_by_either_name(
    machine, keg, tool
):
    install = f"{ACTIVATE}; {tool} install"
    for other in ("tensorflow==2.21.0", "tensorflow-gpu==2.9.0"):
        refused = machine(f"{install} {other}", check=False)
        assert refused.returncode != 0
        assert "==2.22.*" in refused.stdout + refused.stderr
    machine(f"{install} tensorflow==2.22.0 && {VENV}")
    assert machine.python(TENSORFLOWS_VERSION) == "2.22.0"
    assert uses_cuda_of(machine, keg)


def test_every_kegs_own_packages_meet_the_constraints_of_its_venv(table):
    for row in table.stacks:
        stack = package.find(row.id)
        lock = json.loads((ROOT / f"matrix/locks/{row.id}.json").read_text())
        locked = {wheel["name"]: wheel["version"] for wheel in lock["pip"]}
        lines = patches.constraints(stack, patches.series(stack, [], releases.load()))
        for constraint in map(Requirement, lines):
            if constraint.name in locked:
                version = locked[constraint.name]
                assert constraint.specifier.contains(version, prereleases=True), row.id


def test_the_constraints_do_not_follow_the_user_out_of_the_environment(machine, keg):
    machine("uv", "venv", "--python", sys.executable, "other")
    machine(f"{ACTIVATE}; . other/bin/activate; uv pip install tensorflow==2.21.0")


def test_an_adapted_wheel_is_replaced_by_no_other_patch_name_or_python(machine):
    change_plan(machine.install_keg(OLD), adapted=True)
    assert "and not for 3.6" in machine(f"{VENV} --python 3.6", check=False).stderr
    machine(VENV)
    assert "tensorflow-gpu==1.15.5\n" in (machine.venv / "tfgpu-constraints.txt").read_text()
    assert "constraint" in machine("pip install tensorflow==1.15.5", check=False).stdout


def test_no_tool_changes_the_keg_though_its_files_can_be_written(machine, keg):
    before = contents(keg)
    machine("uv pip install torch")
    assert uses_cuda_of(machine, keg)
    machine("pip uninstall -y nvidia-cudnn-cu12 numpy && pip install --force-reinstall tensorflow")
    machine(f"{ACTIVATE}; uv pip uninstall nvidia-cublas-cu12 keras")
    machine("uv pip install --reinstall pip tensorflow-cpu", check=False)
    assert machine.python("import nvidia.nccl; print('still shared')") == "still shared"
    machine(f"{VENV} && uv venv --clear")
    assert contents(keg) == before


def test_a_cudnn_that_pytorch_has_loaded_is_named(machine, keg):
    machine("uv pip install torch")
    pytorchs = next(machine.venv.glob("lib/*/site-packages/nvidia/cudnn/lib/*"))
    run = machine("python", "-c", f"import ctypes; ctypes.CDLL('{pytorchs}'); import tensorflow")
    assert f"has already loaded {pytorchs}" in run.stderr


def test_packages_in_the_home_folder_replace_none_and_those_on_pythonpath_come_first(machine, keg):
    user_site = machine.folder / f".local/lib/python{THIS_PYTHON}/site-packages"
    machine("uv", "pip", "install", "--target", user_site, "numpy==1.0", "keras-hub")
    assert machine.python(VERSIONS) == "2.0 2.0"
    assert machine.python(f"import keras_hub; {VERSIONS}", PYTHONPATH=user_site) == "1.0 1.0"

    # A child of tf-python reads the home folder before the keg. This keg's Python is a venv, which
    # would not, so the program does it.
    keg_site = next(keg.glob("libexec/lib/*/site-packages"))
    program = (
        "import site; site.ENABLE_USER_SITE = True; site.addusersitepackages(None); "
        f"site.addsitedir('{keg_site}'); import keras_hub; {VERSIONS}"
    )
    assert machine(keg / "libexec/bin/python", "-S", "-c", program).stdout == "2.0 2.0\n"


def test_it_outlives_a_new_revision_and_says_when_the_stack_has_changed(machine, keg):
    assert uses_cuda_of(machine, machine.install_keg(version="1_1"))
    machine.install_keg(OLD)
    assert f"the keg is now {OLD}. Run: brew tfgpu venv" in machine.complaint()
    machine.fix()
    assert "tensorflow-gpu==1.15.5" in machine("uv pip freeze").stdout
    assert machine.complaint() == ""


def test_an_environment_and_a_keg_of_the_first_release_are_brought_up_to_date(
    machine, released_tap
):
    keg = machine.install_keg()
    site = next(keg.glob("libexec/lib/*/site-packages"))
    shutil.rmtree(site / "tfgpu_stack")
    (site / "tfgpu_stack.pth").unlink()
    (site / "tfgpu_startup.pth").write_text("import tfgpu_startup; tfgpu_startup.prepare()")
    for name in ("tfgpu_startup.py", "tfgpu_venv.py"):
        shutil.copy(released_tap / "lib/keg" / name, site)
    machine(VENV, CLI=released_tap / "lib/tfgpu/cli")
    machine("uv pip install keras-hub && pip config --site set global.timeout 77")
    assert json.loads((machine.venv / "tfgpu-venv.json").read_text())["format"] == 1

    machine(VENV)
    assert machine.python(f"import keras_hub, tensorflow; {VERSIONS}") == "2.0 1.0"
    assert uses_cuda_of(machine, keg)
    machine("pip install numpy==1.0")
    assert machine("pip config get global.timeout").stdout == "77\n"


def test_another_python_downloads_tensorflow_and_shares_cuda(machine):
    keg = machine.install_keg()
    change_plan(keg, python="3.10")
    machine.server.requests.clear()
    machine(f"{VENV} --python {THIS_PYTHON}", HOMEBREW_PATH=f"{sys.base_prefix}/bin")
    site = machine.venv / f"lib/python{THIS_PYTHON}/site-packages"
    assert (site / "tensorflow-2.22.1.dist-info").is_dir()
    assert uses_cuda_of(machine, keg)
    assert "nvidia" not in " ".join(machine.server.requests)


def test_what_pip_prints_is_filtered_too(machine):
    change_plan(machine.install_keg(), python="3.10")
    index = machine.server.index.replace("/simple", "/t/s3cret/simple")
    run = machine(
        f"{VENV} --python {THIS_PYTHON}",
        check=False,
        HOMEBREW_PATH=f"{sys.base_prefix}/bin",
        HOMEBREW_PIP_INDEX_URL=index,
    )
    assert "/t/****/simple" in run.stderr
    assert "s3cret" not in run.stderr


@pytest.mark.parametrize(
    ("python", "cause"),
    [
        ("3.7", "is for Python 3.10, 3.11, 3.12, 3.13, 3.14, and not for 3.7"),
        ("three", "--python takes a version"),
        (shutil.which("true"), "is no Python 3"),
    ],
)
def test_a_python_that_will_not_do_is_explained_and_nothing_is_made(machine, python, cause):
    machine.install_keg()
    run = machine(f"{VENV} --python {python}", check=False)
    assert run.returncode != 0
    assert cause in run.stderr
    assert not machine.venv.exists()


@pytest.mark.parametrize(
    ("marker", "cause"),
    [('{"format": 99}', "A newer release"), ("[", "something else"), ("{}", "something else")],
)
def test_a_folder_whose_marker_cannot_be_read_is_left_alone(machine, marker, cause):
    machine.venv.mkdir()
    (machine.venv / "tfgpu-venv.json").write_text(marker)
    assert cause in machine(VENV, check=False).stderr
    assert [path.read_text() for path in machine.venv.iterdir()] == [marker]


def test_a_marker_cannot_have_a_file_outside_the_environment_deleted(machine):
    machine.install_keg()
    machine.venv.mkdir()
    marker = {"format": 2, "python": "/../../../notes.txt"}
    (machine.venv / "tfgpu-venv.json").write_text(json.dumps(marker))
    (machine.project / "notes.txt").write_text("mine")
    machine(VENV)
    assert (machine.project / "notes.txt").read_text() == "mine"


def test_it_asks_which_of_two_kegs_and_touches_nothing_of_anothers(machine):
    machine.install_keg(OLD, "tensorflow-gpu@1.15")
    machine.install_keg(NEWEST, "tensorflow-gpu@2.22")
    question = machine(VENV, check=False).stderr
    assert "Name one that is: tensorflow-gpu@1.15, tensorflow-gpu@2.22" in question
    (machine.project / "pyvenv.cfg").write_text("mine")
    for target in (".", "pyvenv.cfg"):
        run = machine(f"brew tfgpu venv {target} --formula tensorflow-gpu@2.22", check=False)
        assert run.returncode == 1
        assert "holds something else, and was left alone" in run.stderr
    assert [path.read_text() for path in machine.project.iterdir()] == ["mine"]


@pytest.mark.parametrize("name", ["numpy", "protobuf"])
def test_it_fails_while_the_users_own_package_does_not_fit_and_gives_the_command(machine, name):
    machine.install_keg()
    # In a project, uv is free to replace the keg's packages.
    machine.uv_project()
    machine(f"{VENV} && uv pip install {name}==0.9")
    run = machine(VENV, check=False)
    assert run.returncode == 1
    assert f"{name} 0.9" in run.stderr
    assert "To use it" not in run.stdout
    machine.fix()
    machine(VENV)


def test_an_uninstalled_keg_is_named_as_the_cause_and_another_is_offered(machine, keg):
    shutil.rmtree(keg.parent)
    machine.install_keg(OLD, "tensorflow-gpu@1.15")
    error = machine(VENV, check=False).stderr
    assert "tensorflow-gpu, which was uninstalled. Run: brew install tensorflow-gpu\n" in error
    machine(error.rpartition("another keg: ")[2])
    assert machine.python(TENSORFLOWS_VERSION) == "1.15.5"


def test_after_a_change_of_python_the_keg_says_so_and_hides_no_other_sitecustomize(machine, keg):
    (machine.project / "sitecustomize.py").write_text("print('theirs')")
    # This keg borrows its standard library, so the keg's own folder goes in front of it.
    kegs_library = next(keg.glob("libexec/lib/python*"))
    program = (
        f"import sys; sys.path[:0] = ['{kegs_library}']; sys.prefix = '{machine.venv}'; "
        "import sitecustomize"
    )
    run = machine("python", "-S", "-c", program)
    assert (run.stdout, run.stderr) == ("theirs\n", "")

    next(machine.venv.glob("lib/python*")).rename(machine.venv / "lib/python3.6")
    run = machine("python", "-S", "-c", program)
    assert "this environment is empty. Run: brew tfgpu venv" in run.stderr
