"""Running `export` or `venv` again loses nothing of the user's, whichever release made the folder.

It also works after a full disk or a kill.
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from rubies import ROOT
from standins.project import CUDNN, OLD, RELEASED_PATCH, contents
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.projects import written
from tfgpu_cli.projects.written import Link

EXPORT = "brew tfgpu export . --with-cc=8.6"
EXPORT_OTHER_STACK = f"{EXPORT} tensorflow-gpu@2.21"
VENV = "brew tfgpu venv .venv"
RELEASED = ROOT / "tests/released"
MAKERS = ["today", "f5e6e94", "a78d3b3"]
# A limit on the size of a file stands in for a full disk.
FULL_DISK = "trap '' XFSZ; ulimit -f"


def append(path, text):
    with path.open("a") as file:
        file.write(text)
    return path.read_text()


def inside(folder):
    """Returns the content of each file but byte code, by its name."""
    names = [name for name in written.names_in(folder) if not name.endswith(".pyc")]
    return {name: written.read(folder / name) for name in names}


def unpacked(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp(release)
    subprocess.run(["tar", "-xf", RELEASED / release / "tap.tar.xz", "-C", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def a78d3b3(tmp_path_factory):
    """The Ruby command of that release."""
    return unpacked("a78d3b3", tmp_path_factory) / "lib/tfgpu/cli/cli"


@pytest.fixture(scope="session")
def tap_of_f5e6e94(tmp_path_factory):
    return unpacked("f5e6e94", tmp_path_factory)


@pytest.fixture
def f5e6e94(machine, tap_of_f5e6e94):
    """Runs a `brew tfgpu` command line with that release's own code."""

    def run(command):
        program = f"{sys.executable} -BIS {tap_of_f5e6e94}/lib/python/tfgpu_cli"
        machine(command.replace("brew tfgpu", program), HOMEBREW_PREFIX=machine.cellar.parent)

    return run


@pytest.fixture(params=MAKERS)
def exported(request, machine, f5e6e94):
    if request.param == "today":
        machine(EXPORT)
    elif request.param == "f5e6e94":
        f5e6e94(EXPORT)
    else:
        machine("tar", "-xf", RELEASED / "a78d3b3/export.tar.xz", "--strip-components=1")
    return machine.project


@pytest.fixture(params=MAKERS)
def venv(request, machine, f5e6e94, a78d3b3):
    if request.param == "today":
        machine.install_keg()
        machine(VENV)
        return machine.venv
    machine.install_keg(patch=RELEASED_PATCH)
    if request.param == "f5e6e94":
        f5e6e94(VENV)
    else:
        machine(VENV, CLI=a78d3b3)
    return machine.venv


def test_an_untouched_export_is_renewed_in_silence_even_with_gits_other_line_ends(
    machine, exported
):
    for path in written.files_in(exported):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert machine(EXPORT_OTHER_STACK).stderr == ""
    machine("brew tfgpu export ../new --with-cc=8.6 tensorflow-gpu@2.21")
    renewed = {name: content.replace(b"\r\n", b"\n") for name, content in inside(exported).items()}
    assert renewed == inside(machine.folder / "new")


def test_an_export_keeps_added_files_and_the_users_gitignore(machine, exported):
    mine = [exported / name for name in (".gitignore", "tfgpu_stack/mine.py", "NOTES")]
    texts = [append(path, ".env\n") for path in mine]
    warnings = machine(EXPORT_OTHER_STACK).stderr
    assert [path.read_text() for path in mine] == texts
    assert "2.21" in (exported / "pyproject.toml").read_text()
    assert "Kept your own .gitignore" in warnings


def dependencies(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"]


@pytest.mark.parametrize("options", ["", " --cuda-extra"])
def test_an_export_keeps_added_dependencies_through_every_change_of_stack(machine, options):
    machine(EXPORT + options)
    machine("uv add --frozen --dev pytest")
    added = []
    for command, requirement in [
        (EXPORT_OTHER_STACK, "pandas[plot]>=2"),
        (EXPORT_OTHER_STACK, "absl-py ; sys_platform == 'linux'"),
        (EXPORT, "zarr"),
    ]:
        machine("uv", "add", "--frozen", requirement)
        added.append(requirement)
        assert machine(command + options).stderr == ""
        machine(command.replace(" . ", " ../new ") + options)
        expected = [*dependencies(machine.folder / "new"), *added]
        assert sorted(dependencies(machine.project)) == sorted(expected)
        assert (machine.project / "pyproject.toml").read_text().count('"pytest"') == 1


@pytest.mark.parametrize(
    ("ours", "changed"),
    [('"pandas",', '"pandas",  # for the tables'), ('"numpy<', '"numpy>1,<'), ("tfgpu-", "my-")],
)
def test_an_export_names_a_pyproject_with_other_changes_and_writes_nothing(
    machine, exported, ours, changed
):
    machine("uv add --frozen pandas 'numpy<2.6'")
    file = exported / "pyproject.toml"
    assert ours in file.read_text()
    file.write_text(file.read_text().replace(ours, changed))
    before = inside(exported)
    run = machine(EXPORT_OTHER_STACK, check=False)
    assert run.returncode == 1
    assert "would be lost:\n  pyproject.toml\nNothing" in run.stderr
    assert inside(exported) == before
    machine(f"mv pyproject.toml mine.toml && {EXPORT_OTHER_STACK}")


def test_a_changed_file_stays_when_the_export_has_nothing_new_for_it(machine):
    machine(f"{EXPORT} && sed -i s/tfgpu-stack/pandas/ pyproject.toml")
    assert "Kept your own pyproject.toml" in machine(EXPORT).stderr
    assert "pandas" in (machine.project / "pyproject.toml").read_text()


def test_an_export_of_f5e6e94_works_and_is_renewed_with_the_users_dependency(machine, f5e6e94):
    export = "brew tfgpu export stack --with-cc=8.6"

    def build_and_install():
        machine(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd="stack")
        machine("uv pip install --reinstall stack/dist/*.whl && rm -r stack/dist")

    machine("uv", "venv", "--python", sys.executable)
    f5e6e94(export)
    machine("uv add --frozen keras-hub", cwd="stack")
    build_and_install()
    assert machine.python(f"import keras_hub; {CUDNN}").startswith(str(machine.venv))

    machine(export)
    machine("uv pip uninstall keras-hub")
    build_and_install()
    assert machine.python(f"import keras_hub; {CUDNN}").startswith(str(machine.venv))
    description = next(machine.venv.glob("lib/*/site-packages/tfgpu_stack/stack.json"))
    assert json.loads(description.read_text())["capabilities"] == ["8.6"]


def test_a_venv_of_f5e6e94_works_and_is_renewed_with_the_users_packages(machine, f5e6e94):
    keg = machine.install_keg(patch=RELEASED_PATCH)
    f5e6e94(VENV)
    machine("pip install keras-hub 'numpy<2' && pip config --site set global.timeout 77")
    (machine.project / "code").mkdir()
    (machine.project / "code/mine.py").touch()
    site = next(machine.venv.glob("lib/*/site-packages"))
    (site / "linked").symlink_to(machine.project / "code")
    program = f"import keras_hub, linked.mine, numpy; assert numpy.__version__ < '2'; {CUDNN}"
    assert machine.python(program).startswith(str(keg))

    assert machine(VENV).stderr == ""
    assert machine.python(program).startswith(str(keg))
    assert machine("pip config get global.timeout").stdout == "77\n"
    # It has gained the guard, also for the NumPy that the user had installed.
    assert machine("uv pip install numpy==0.9", check=False).returncode != 0
    assert machine.python(program).startswith(str(keg))


def test_an_untouched_venv_is_renewed_in_silence_also_after_a_move_and_for_another_stack(
    machine, venv
):
    moved = venv.rename(machine.project / "moved")
    keg = machine.install_keg(OLD)
    assert machine("brew tfgpu venv moved").stderr == ""
    renewed = inside(moved)
    shutil.rmtree(moved)
    machine("brew tfgpu venv moved")
    assert renewed == inside(moved)
    assert machine("moved/bin/python", "-c", "import tensorflow").stderr == ""
    assert (moved / "keg/site-packages/tensorflow").resolve().is_relative_to(keg)


def test_a_venv_keeps_changed_settings_and_scripts_and_added_files_through_a_change_of_stack(
    machine, venv
):
    scripts = ["bin/activate", "bin/saved_model_cli"]
    others = [
        "pip.conf",
        "keg/notes.txt",
        "keg/site-packages/mine.py",
        "keg/site-packages/nvidia/mine.py",
    ]
    texts = {name: append(venv / name, "# mine\n") for name in scripts + others}
    append(venv / "pyvenv.cfg", "prompt = mine\n")
    machine.install_keg(OLD)
    warnings = machine(VENV).stderr
    assert {name: (venv / name).read_text() for name in texts} == texts
    assert all(name in warnings for name in scripts)
    assert "prompt = mine" in (venv / "pyvenv.cfg").read_text()
    assert machine.python("import mine, tensorflow; print(tensorflow.__version__)") == "1.15.5"


def test_a_venv_names_changed_constraints_that_another_stack_would_replace(machine, venv):
    append(venv / "tfgpu-constraints.txt", "pandas<3\n")
    machine.install_keg(OLD)
    before = contents(venv)
    run = machine(VENV, check=False)
    assert run.returncode == 1
    assert "would be lost:\n  tfgpu-constraints.txt\nNothing" in run.stderr
    assert contents(venv) == before


def test_a_shared_package_that_the_user_installed_again_stays_whole(machine, venv):
    release = machine.python("import tensorflow; print(tensorflow.__version__)")
    machine(f"pip install --force-reinstall --no-deps tensorflow=={release}")
    dist_info = next(venv.glob("lib/*/site-packages/tensorflow-*"))
    before = inside(dist_info)
    machine(VENV)
    after = inside(dist_info)
    # The guard puts a row in front of the others.
    assert after.pop("RECORD").endswith(before.pop("RECORD"))
    assert after == before
    assert machine("saved_model_cli").stdout == f"saved_model_cli of {release}\n"


def test_a_script_that_a_package_of_the_users_brought_stays_without_a_warning(machine):
    machine.install_keg()
    machine(f"{VENV} && uv pip install viewer")
    assert machine(VENV).stderr == ""
    assert "viewer" in (machine.venv / "bin/saved_model_cli").read_text()


@pytest.mark.parametrize("blocks", [0, 4])
def test_both_commands_work_after_a_full_disk(machine, blocks):
    machine.install_keg()
    for command in ("brew tfgpu export stack --with-cc=8.6", VENV):
        run = machine(f"{FULL_DISK} {blocks}; {command}", check=False)
        assert run.returncode == 1
        assert "run this again" in run.stderr
        machine(command)
    machine.python(CUDNN)

    before = inside(machine.project)
    run = machine(f"ulimit -f {blocks}; brew tfgpu export stack --with-cc=3.5", check=False)
    assert run.returncode == 1
    assert inside(machine.project) == before


@pytest.mark.parametrize(
    ("command", "left"),
    [("brew tfgpu export stack --with-cc=8.6", "stack/pyproject.toml"), (VENV, ".venv/*.json")],
)
def test_what_a78d3b3_left_on_a_full_disk_is_finished(machine, a78d3b3, command, left):
    machine.install_keg(patch=RELEASED_PATCH)
    machine(f"{FULL_DISK} 0; {command}", check=False, CLI=a78d3b3)
    (file,) = machine.project.glob(left)
    assert file.read_text() == ""
    machine(command)
    assert file.read_text() != ""


def interrupt_at(step, monkeypatch):
    """Raises KeyboardInterrupt from that change to the file system on, counted from 0."""
    changes = itertools.count()

    def interrupted(function):
        def call(*arguments, **keywords):
            if next(changes) >= step:
                raise KeyboardInterrupt
            return function(*arguments, **keywords)

        return call

    for name in ("replace", "unlink", "mkdir", "rmdir", "symlink"):
        monkeypatch.setattr(os, name, interrupted(getattr(os, name)))


def test_after_a_kill_at_any_step_any_other_update_ends_as_if_the_folder_were_new(
    tmp_path, monkeypatch
):
    """A link becomes a folder, and a folder a link. Nothing may be written through the link."""
    keg = tmp_path / "keg"
    keg.mkdir()
    first = {"a": b"1", "b/c": b"1", "d": Link(keg), "gone/e": b"1"}
    second = {"a": b"2", "b": Link(keg), "d/f": b"2", "new/g": b"2"}
    third = {"a": b"3", "b/c": b"3", "h": b"3"}
    written.Folder(tmp_path / "expected").update(third)

    for step in itertools.count():
        folder = tmp_path / str(step)
        written.Folder(folder).update(first)
        try:
            with monkeypatch.context() as patch:
                interrupt_at(step, patch)
                written.Folder(folder).update(second)
            break
        except KeyboardInterrupt:
            written.Folder(folder).update(third)
            assert inside(folder) == inside(tmp_path / "expected")
            assert not any(keg.iterdir())
    assert step > 15


def test_a_record_cannot_claim_a_file_outside_its_folder(tmp_path):
    folder = tmp_path / "folder"
    outside = tmp_path / "outside"
    outside.write_bytes(b"1")
    written.Folder(folder).update({"a": b"1"})
    claims = dict.fromkeys(("../outside", str(outside)), written.checksum(b"1"))
    (folder / written.RECORD).write_text(json.dumps({"format": 1, "files": claims}))
    written.Folder(folder).update({"a": b"1"})
    assert outside.exists()


@pytest.mark.parametrize(
    ("record", "cause"),
    [("<<<<<<< HEAD", "lost:\n  a\n"), ("[]", "lost:\n  a\n"), ('{"format": 2}', "A newer")],
)
def test_a_damaged_record_gives_up_no_file_and_a_newer_one_is_refused(tmp_path, record, cause):
    written.Folder(tmp_path).update({"a": b"1"})
    (tmp_path / written.RECORD).write_text(record)
    with pytest.raises(TfgpuError, match=cause):
        written.Folder(tmp_path).update({"a": b"2"})
