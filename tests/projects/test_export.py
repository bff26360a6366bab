"""`tfgpu export` and the package that it writes, with stand-ins for TensorFlow and CUDA."""

import json
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from rubies import ROOT
from standins.packages import library
from standins.project import CUDNN, STACKS
from tfgpu.cli import main
from tfgpu_cli import releases
from tfgpu_cli.projects import package, patches

NOTHING_ELSE = {"virtual": None, "tensorflow": None}
SHOW = "import os, tensorflow; print(os.environ['{}'])"


def export(*arguments):
    return main(["export", *map(str, arguments)])


def files(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a clone of a project that ignores what such projects do."""
    project = tmp_path_factory.mktemp("project")
    assert export(project / "stack", "--cc", "8.6", "--tensorflow", "2.22", "--cuda", "12.5") == 0
    (project / ".gitignore").write_text("*.pth\n*.json\n")
    clone = "git init -q && git add . && git checkout-index -a --prefix=clone/"
    subprocess.run(clone, shell=True, cwd=project, check=True)
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel"]
    subprocess.run(build, cwd=project / "clone/stack", check=True)
    return next(project.glob("clone/stack/dist/*.whl"))


@pytest.fixture
def project(machine, wheel):
    machine.uv_project("numpy<2")
    machine("uv", "add", "--python", sys.executable, wheel)
    return machine


def test_both_spellings_of_a_request_write_the_same_bytes_also_over_another_stack(machine):
    brewed = machine.project / "brewed"
    plain = machine.project / "plain"
    machine("brew tfgpu export brewed tensorflow-gpu@2.21 --with-cc=8.6 --driver 580")
    assert export(plain, "--cc", "6.1") == 0
    machine("brew tfgpu export brewed --with-cc=A100 --driver 470.256.02")
    assert export(plain, "--cc", "8.0", "--driver", "470.256.02", "--matrix", ROOT / "matrix") == 0
    assert files(brewed) == files(plain)
    assert "tensorflow==2.14" in (plain / "pyproject.toml").read_text()


def test_another_matrix_is_exported_without_being_rendered(released_tap, tmp_path, capsys):
    """That release had no wheel for this card."""
    assert export(tmp_path / "a", "--cc", "12.0") == 0
    assert export(tmp_path / "b", "--cc", "12.0", "--matrix", released_tap / "matrix") == 1
    assert "it is compiled" in capsys.readouterr().err


def test_it_finds_the_card_and_the_driver_by_itself(machine):
    smi = machine.folder / "bin/nvidia-smi"
    smi.write_text(f"#!/bin/sh\ncat {ROOT}/tests/samples/machines/smi-470-k80.txt\n")
    smi.chmod(0o755)
    assert "Wrote TensorFlow 2.14" in machine("brew tfgpu export stack").stdout


def test_a_reader_without_homebrew_is_sent_to_setup_for_a_stack_that_cannot_be_exported(machine):
    command = [sys.executable, "-m", "tfgpu", "export", "new", "--cc", "7.5", "--tensorflow", "2.3"]
    said = machine(*command, check=False, PATH="/usr/bin:/bin").stderr
    assert "tfgpu setup --tensorflow=2.3 --with-cc=7.5" in said
    assert "brew" not in said


def test_the_setup_that_a_refusal_advises_works_in_an_empty_folder(machine):
    machine.server.add_wheel("tensorflow", "2.2.3", {"tensorflow/__init__.py": ""})
    machine.server.add_wheel("pip", "24.0", {"pip/__init__.py": ""})
    tfgpu = f"{sys.executable} -m tfgpu"
    refusal = machine(f"{tfgpu} export new --cc 3.0", check=False, PATH="/usr/bin:/bin").stderr
    advised = refusal.splitlines()[-1]
    # The stand-in index has no upload dates.
    planned = machine(f"{advised} --dry-run --as-of today", PATH="/usr/bin:/bin")
    assert "adapted wheel" in planned.stdout


@pytest.mark.parametrize("stored", [{"capabilities": ["3.0"]}, {"source": True}, "damaged"])
def test_it_takes_nothing_from_an_installed_keg(machine, stored):
    smi = machine.folder / "bin/nvidia-smi"
    smi.write_text("#!/bin/sh\necho 'NVIDIA GeForce RTX 3090, 8.6, 580.95.05'\n")
    smi.chmod(0o755)
    machine("brew tfgpu export without-keg")
    plan = json.loads((ROOT / "tests/released/a78d3b3/tfgpu-plan.json").read_text())
    if stored == "damaged":
        del plan["request"]
    else:
        plan["request"] |= {"capabilities": ["8.6"]} | stored
    keg = machine.cellar / "tensorflow-gpu/1"
    keg.mkdir(parents=True)
    (keg / "tfgpu-plan.json").write_text(json.dumps(plan))
    (keg / "INSTALL_RECEIPT.json").write_text("{}")
    assert machine("brew tfgpu export with-keg").stderr == ""
    assert files(machine.project / "with-keg") == files(machine.project / "without-keg")


def requirements(folder):
    listed = tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"]
    return {requirement.name: requirement for requirement in map(Requirement, listed)}


def test_each_package_pins_its_locks_nvidia_packages_and_allows_its_tensorflow(table, tmp_path):
    exported = [row for row in table.stacks if not STACKS[row.id]["refusal"]]
    assert {(row.route, row.libraries) for row in exported} == {("wheel", "pip")}
    for row in exported:
        card = next(card for card, cell in row.verdicts.items() if not cell.why)
        assert export(tmp_path, "--cc", card, "--tensorflow", row.series, "--cuda", row.cuda) == 0
        lock = json.loads((ROOT / f"matrix/locks/{row.id}.json").read_text())
        locked = {wheel["name"]: wheel["version"] for wheel in lock["pip"]}
        listed = requirements(tmp_path)
        for name, version in locked.items():
            if name.startswith("nvidia-"):
                assert listed[name].specifier == f"=={version}", row.id
            elif name in listed:
                assert version in listed[name].specifier, row.id
        assert {name for name in listed if name.startswith("nvidia-")} <= set(locked)
        assert row.series != "2.10" or str(listed["numpy"].specifier) == "<1.24"


@pytest.mark.parametrize(
    ("asked", "allowed", "pythons"),
    [
        ("2.6", ["2.6.0", "2.6.2", "2.6.5"], ">=3.7"),
        (">=2.4,<2.7", ["2.6.0", "2.6.2", "2.6.5"], ">=3.7"),
        ("2.6.5", ["2.6.5"], ">=3.7"),
        ("2.6.2", ["2.6.2"], ">=3.6"),
        ("==2.6.0", ["2.6.0"], ">=3.6"),
        (">=2.6.1,<2.6.3", ["2.6.2"], ">=3.6"),
    ],
)
def test_a_series_allows_each_of_its_patches_and_a_patch_itself(tmp_path, asked, allowed, pythons):
    assert export(tmp_path, "--cc", "8.6", "--tensorflow", asked) == 0
    listed = requirements(tmp_path)
    candidates = ["2.5.3", "2.6.0", "2.6.2", "2.6.5", "2.7.0"]
    assert list(listed["tensorflow"].specifier.filter(candidates)) == allowed
    assert f'requires-python = "{pythons}"' in (tmp_path / "pyproject.toml").read_text()
    description = json.loads((tmp_path / "tfgpu_stack/stack.json").read_text())
    assert description["tensorflow"] == allowed[-1]
    assert description.get("rehearsed", "2.6.5") == "2.6.5"
    if allowed != ["2.6.5"]:
        # The earlier patches do not say that a later protobuf stops their import.
        assert "4.21.0" not in listed["protobuf"].specifier


def test_a_patch_that_is_left_out_or_fails_on_the_card_is_not_allowed():
    stack = package.find("2.6.5-cuda11.8")
    known = dict(releases.load())
    known["2.6.1"] = known["2.6.1"]._replace(left_out="it is broken")
    known["2.6.2"] = known["2.6.2"]._replace(
        stacks={"2.6.5-cuda11.8": {"verdicts": {"8.6": {"why": "no code"}}}}
    )
    assert patches.series(stack, ["8.6"], known).specifier == "==2.6.*,!=2.6.1,!=2.6.2"
    assert patches.series(stack, ["7.5"], known).specifier == "==2.6.*,!=2.6.1"


def test_a_project_may_pin_another_patch_and_no_other_series(project):
    project("uv add tensorflow==2.22.0")
    assert project.python("import tensorflow; print(tensorflow.__version__)") == "2.22.0"
    project("uv add tensorflow==2.22.1")
    assert project.python(CUDNN).startswith(str(project.venv))
    assert "No solution" in project("uv add tensorflow==2.21.0", check=False).stderr


def test_it_records_and_prints_the_machines_for_which_plan_accepts_the_stack(tmp_path, capsys):
    def accepted(*words):
        return main(["plan", "--tensorflow", "2.22.1", "--cuda", "12.5", "--json", *words]) == 0

    assert export(tmp_path, "--cc", "RTX 4090", "--driver", "550.54.14") == 0
    said = capsys.readouterr().out
    description = json.loads((tmp_path / "tfgpu_stack/stack.json").read_text())
    cards = description["serves"]["cards"]
    assert description["capabilities"] == ["8.9"]
    assert description["request"] == {"capabilities": ["8.9"], "driver": "550.54.14"} | NOTHING_ELSE
    assert "8.9" in cards
    assert "12.0" not in cards
    assert description["serves"]["machines"] == ["none"]
    assert f"8.9 with driver {cards['8.9']} or newer" in said
    assert "bare metal, not WSL2" in said
    for card, driver in cards.items():
        older = int(driver.split(".")[0]) - 1
        assert accepted("--cc", card, "--driver", driver)
        assert not accepted("--cc", card, "--driver", str(older))


def test_an_export_for_a_mixed_team_serves_all_of_it(tmp_path):
    assert export(tmp_path, "--with-cc=RTX 4090, RTX 5090", "--virtual", "wsl2") == 0
    serves = json.loads((tmp_path / "tfgpu_stack/stack.json").read_text())["serves"]
    assert {"8.9", "12.0"} <= set(serves["cards"])
    assert "wsl2" in serves["machines"]


def test_a_colleagues_small_card_is_not_taken_for_one_that_drives_a_display(tmp_path):
    assert export(tmp_path, "--with-cc=940MX, RTX 3090") == 0
    serves = json.loads((tmp_path / "tfgpu_stack/stack.json").read_text())["serves"]
    assert {"5.0", "8.6"} <= set(serves["cards"])


@pytest.mark.parametrize(
    ("platform", "wanted"),
    [
        ("x86_64-unknown-linux-gnu", True),
        ("aarch64-unknown-linux-gnu", False),
        ("macos", False),
        ("windows", False),
    ],
)
def test_nvidias_packages_are_asked_for_only_on_x86_64_linux(machine, platform, wanted):
    machine("brew tfgpu export stack --with-cc=8.6")
    resolved = machine(f"uv pip compile stack/pyproject.toml --python-platform {platform}").stdout
    assert "tensorflow==" in resolved
    assert ("nvidia-cudnn" in resolved) == wanted


def test_with_cuda_extra_only_those_who_ask_get_cuda(machine):
    machine("brew tfgpu export stack --with-cc=8.6 --cuda-extra")
    machine(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd="stack")
    wheel = next(machine.project.glob("stack/dist/*.whl"))
    machine.uv_project()
    machine("uv", "add", "--python", sys.executable, wheel)
    assert "nvidia" not in machine("uv pip list").stdout
    assert "`cuda`" in machine.complaint()
    assert "reinstall" not in machine.complaint()
    machine("uv", "add", "--optional", "cuda", f"{wheel}[cuda]")
    machine("uv sync --extra cuda")
    assert machine.python(CUDNN).startswith(str(machine.venv))


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (
            "new --with-cc=7.5 --tensorflow 2.3",
            1,
            "no CUDA 10.1. Install it, and make an environment from the keg",
        ),
        ("new --with-cc=8.6 -s", 1, "it is compiled on the machine that installs it"),
        ("new --with-cc=2.0", 1, "TensorFlow has never run below 3.0"),
        ("new libtensorflow --with-cc=8.6", 2, "has no Python package"),
        ("new --formula libtensorflow --cc 8.6", 2, "has no Python package"),
        ("' ' --with-cc=8.6", 2, "The folder's name is empty"),
        (". --with-cc=8.6", 1, "holds something else, and was left alone"),
        ("pyproject.toml/x --with-cc=8.6", 1, "cannot be written"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(machine, words, code, cause):
    machine.uv_project()
    before = files(machine.project)
    run = machine(f"brew tfgpu export {words}", check=False)
    assert run.returncode == code
    assert cause in run.stderr
    assert files(machine.project) == before
    assert not (machine.project / "new").exists()


def test_help_offers_no_option_that_is_for_libtensorflow_alone(machine):
    said = machine("brew tfgpu export --help").stdout
    assert "--with-cc" in said
    assert "--without-cuda" not in said


def test_tensorflow_finds_the_projects_cuda_after_uv_sync_whatever_the_machine_has(project):
    project("uv sync")
    (project.folder / "libcudnn.so.9").write_bytes(library("libcudnn.so.9"))
    for env in ({}, {"LD_LIBRARY_PATH": project.folder}):
        assert project.python(CUDNN, **env).startswith(str(project.venv))
    program = "import ctypes, os, tensorflow; ctypes.CDLL('libnvrtc.so'); os.system('ptxas')"
    assert project.python(program) == "the stack"
    nvcc = next(project.venv.glob("lib/*/site-packages/nvidia/nvcc"))
    flags = project.python(
        SHOW.format("XLA_FLAGS"), XLA_FLAGS="--xla_gpu_cuda_data_dir=/usr/local/cuda --x=1"
    )
    assert flags == f'--x=1 --xla_gpu_cuda_data_dir="{nvcc}"'
    cache = SHOW.format("CUDA_CACHE_MAXSIZE")
    assert project.python(cache) == "4294967296"
    assert project.python(cache, CUDA_CACHE_MAXSIZE=5) == "5"


def test_a_program_that_only_asks_for_tensorflow_loads_and_sets_nothing(project):
    code = (
        "import importlib.util, os, sys; assert importlib.util.find_spec('tensorflow'); "
        "loaded = [name for name in sys.modules if name.startswith(('tfgpu', 'ctypes', 'json'))]; "
        "print(loaded, 'XLA_FLAGS' in os.environ)"
    )
    assert project.python(code) == "['tfgpu_stack', 'tfgpu_stack.hook'] False"


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        ("uv pip install tensorflow-cpu", "tensorflow-cpu 2.22.0 is a build without CUDA"),
        ("uv pip install tensorflow==2.21.0", "tensorflow 2.21.0 is installed, but"),
        (
            "uv add torch",
            "nvidia-cudnn-cu13 9.20 has overwritten libcudnn.so.9 of nvidia-cudnn-cu12",
        ),
        ("uv add torch && uv remove torch", "libcudnn.so.9 has been removed"),
        ("uv pip uninstall nvidia-cufft-cu12", "has no nvidia-cufft-cu12"),
    ],
)
def test_harm_is_named_at_import_and_the_command_fixes_it(project, harm, cause):
    project(harm)
    assert cause in project.complaint()
    project.fix()
    assert project.python(CUDNN).startswith(str(project.venv))


def test_a_damaged_or_newer_description_is_reported_and_stops_no_import(project):
    description = next(project.venv.glob("lib/*/site-packages/tfgpu_stack/stack.json"))
    for text, cause in (
        ("", "cannot be read"),
        ("[]", "no JSON object"),
        ("{}", "lacks"),
        ('{"format": 2}', "format 2"),
    ):
        description.write_text(text)
        assert cause in project.complaint()
