"""Running `export` or `venv` again loses nothing of the user's, and works after a full disk or a kill."""

import itertools
import json
import os
import shutil
import subprocess

import pytest

from rubies import ROOT
from standins.project import CUDNN, OLD, contents
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.projects import written
from tfgpu_cli.projects.written import Link

EXPORT = "brew tfgpu export . --with-cc=8.6"
VENV = "brew tfgpu venv .venv"
RELEASED = ROOT / "tests/released/a78d3b3"


def append(path, text):
    with path.open("a") as file:
        file.write(text)
    return path.read_text()


def inside(folder):
    return {str(path.relative_to(folder)): written.read(path) for path in written.files_in(folder)}


@pytest.fixture(params=["today", "a78d3b3"])
def exported(request, machine):
    if request.param == "today":
        machine(EXPORT)
    else:
        machine("tar", "-xf", RELEASED / "export.tar.xz", "--strip-components=1")
    return machine.project


@pytest.fixture(scope="session")
def a78d3b3(tmp_path_factory):
    """The Ruby command of that release."""
    folder = tmp_path_factory.mktemp("a78d3b3")
    subprocess.run(["tar", "-xf", RELEASED / "tap.tar.xz", "-C", folder], check=True)
    return folder / "lib/tfgpu/cli/cli"


@pytest.fixture(params=["today", "a78d3b3"])
def venv(request, machine, a78d3b3):
    machine.install_keg()
    machine(VENV, CLI="" if request.param == "today" else a78d3b3)
    return machine.venv


def test_an_untouched_export_is_renewed_in_silence_even_with_gits_other_line_ends(
    machine, exported
):
    for path in written.files_in(exported):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert machine(f"{EXPORT} tensorflow-gpu@2.21").stderr == ""
    machine("brew tfgpu export ../new --with-cc=8.6 tensorflow-gpu@2.21")
    renewed = {name: content.replace(b"\r\n", b"\n") for name, content in inside(exported).items()}
    assert renewed == inside(machine.folder / "new")


def test_an_export_keeps_added_files_and_the_users_gitignore(machine, exported):
    mine = [exported / name for name in (".gitignore", "tfgpu_stack/mine.py", "NOTES")]
    texts = [append(path, ".env\n") for path in mine]
    said = machine(f"{EXPORT} tensorflow-gpu@2.21").stderr
    assert [path.read_text() for path in mine] == texts and "2.21" in (
        exported / "pyproject.toml"
    ).read_text()
    assert "Kept your own .gitignore" in said


def test_an_export_names_the_pyproject_that_uv_add_changed_and_writes_nothing(machine, exported):
    machine("uv add --frozen pandas")
    before = inside(exported)
    run = machine(f"{EXPORT} tensorflow-gpu@2.21", check=False)
    assert run.returncode == 1 and "would be lost:\n  pyproject.toml\nNothing" in run.stderr
    assert inside(exported) == before
    machine(f"mv pyproject.toml mine.toml && {EXPORT} tensorflow-gpu@2.21")


def test_a_changed_file_stays_when_the_export_has_nothing_new_for_it(machine):
    machine(f"{EXPORT} && uv add --frozen pandas")
    assert "Kept your own pyproject.toml" in machine(EXPORT).stderr
    assert "pandas" in (machine.project / "pyproject.toml").read_text()


def test_an_untouched_venv_is_renewed_in_silence_also_after_a_move_and_for_another_stack(
    machine, venv
):
    moved = venv.rename(machine.project / "moved")
    keg = machine.install_keg(OLD)
    assert machine("brew tfgpu venv moved").stderr == ""
    renewed = inside(moved)
    shutil.rmtree(moved)
    machine("brew tfgpu venv moved")
    assert {name: each for name, each in renewed.items() if not name.endswith(".pyc")} == inside(
        moved
    )
    assert (
        machine(
            "moved/bin/python", "-c", CUDNN.replace("tensorflow.cudnn()", "print(tensorflow)")
        ).stderr
        == ""
    )
    assert (moved / "keg/site-packages/tensorflow").resolve().is_relative_to(keg)


def test_a_venv_keeps_changed_settings_and_scripts_and_added_files_through_a_change_of_stack(
    machine, venv
):
    changed = ["pip.conf", "bin/activate", "bin/saved_model_cli"]
    added = ["keg/notes.txt", "keg/site-packages/mine.py", "keg/site-packages/nvidia/mine.py"]
    texts = {name: append(venv / name, "# mine\n") for name in changed + added}
    append(venv / "pyvenv.cfg", "prompt = mine\n")
    machine.install_keg(OLD)
    said = machine(VENV).stderr
    assert {name: (venv / name).read_text() for name in texts} == texts
    assert (
        all(name in said for name in changed)
        and "prompt = mine" in (venv / "pyvenv.cfg").read_text()
    )
    assert machine.python("import mine, tensorflow; print(tensorflow.__version__)") == "1.15.5"


def test_a_venv_names_changed_constraints_that_another_stack_would_replace(machine, venv):
    append(venv / "tfgpu-constraints.txt", "pandas<3\n")
    machine.install_keg(OLD)
    before = contents(venv)
    run = machine(VENV, check=False)
    assert run.returncode == 1 and "would be lost:\n  tfgpu-constraints.txt\nNothing" in run.stderr
    assert contents(venv) == before


def test_a_shared_package_that_the_user_installed_again_stays_whole(machine, venv):
    machine("pip install --force-reinstall --no-deps tensorflow==2.22.0")
    before = contents(next(venv.glob("lib/*/site-packages/tensorflow-*")))
    machine(VENV)
    assert contents(next(venv.glob("lib/*/site-packages/tensorflow-*"))) == before
    assert machine("saved_model_cli").stdout == "saved_model_cli of 2.22.0\n"


def test_a_script_that_a_package_of_the_users_brought_stays_without_a_warning(machine):
    machine.install_keg()
    machine(f"{VENV} && uv pip install viewer")
    assert (
        machine(VENV).stderr == ""
        and "viewer" in (machine.venv / "bin/saved_model_cli").read_text()
    )


@pytest.mark.parametrize("blocks", [0, 4])
def test_both_commands_work_after_a_full_disk(machine, blocks):
    """A limit on the size of a file stands in for the disk."""
    machine.install_keg()
    for command in ("brew tfgpu export stack --with-cc=8.6", VENV):
        run = machine(f"trap '' XFSZ; ulimit -f {blocks}; {command}", check=False)
        machine(command)
        assert run.returncode == 1 and "run this again" in run.stderr
    machine.python(CUDNN)
    before = inside(machine.project)
    assert (
        machine(
            f"ulimit -f {blocks}; brew tfgpu export stack --with-cc=3.5", check=False
        ).returncode
        == 1
    )
    assert inside(machine.project) == before


def test_what_a78d3b3_left_on_a_full_disk_is_finished(machine, a78d3b3):
    machine.install_keg()
    for command, left in (
        ("brew tfgpu export stack --with-cc=8.6", "stack/pyproject.toml"),
        (VENV, ".venv/*.json"),
    ):
        machine(f"trap '' XFSZ; ulimit -f 0; {command}", check=False, CLI=a78d3b3)
        assert [path.read_text() for path in machine.project.glob(left)] == [""]
        machine(command)
    machine.python(CUDNN)


def test_after_a_kill_at_any_step_any_other_update_ends_as_if_the_folder_were_new(
    tmp_path, monkeypatch
):
    """The link becomes a folder, and the folder a link. Nothing may be written through the link."""
    keg = tmp_path / "keg"
    keg.mkdir()
    first = {"a": b"1", "b/c": b"1", "d": Link(keg), "gone/e": b"1"}
    second = {"a": b"2", "b": Link(keg), "d/f": b"2", "new/g": b"2"}
    third = {"a": b"3", "b/c": b"3", "h": b"3"}
    written.Folder(tmp_path / "expected").update(third)

    def dying(function, steps):
        def call(*arguments, **keywords):
            if next(steps) <= 0:
                raise KeyboardInterrupt
            return function(*arguments, **keywords)

        return call

    for step in itertools.count():
        folder = tmp_path / str(step)
        written.Folder(folder).update(first)
        try:
            with monkeypatch.context() as patch:
                steps = itertools.count(step, -1)
                for name in ("replace", "unlink", "mkdir", "rmdir", "symlink"):
                    patch.setattr(os, name, dying(getattr(os, name), steps))
                written.Folder(folder).update(second)
            break
        except KeyboardInterrupt:
            written.Folder(folder).update(third)
            assert inside(folder) == inside(tmp_path / "expected") and not any(keg.iterdir())
    assert step > 15


def test_a_damaged_record_gives_up_no_file_and_a_newer_one_is_refused(tmp_path):
    folder, outside = tmp_path / "folder", tmp_path / "outside"
    outside.write_bytes(b"1")
    written.Folder(folder).update({"a": b"1"})
    beyond = dict.fromkeys(("../outside", str(outside)), written.checksum(b"1"))
    (folder / written.RECORD).write_text(json.dumps({"format": 1, "files": beyond}))
    written.Folder(folder).update({"a": b"1"})
    assert outside.exists()
    for record, cause in (
        ("<<<<<<< HEAD", "lost:\n  a\n"),
        ("[]", "lost:\n  a\n"),
        ('{"format": 2}', "A newer"),
    ):
        (folder / written.RECORD).write_text(record)
        with pytest.raises(TfgpuError, match=cause):
            written.Folder(folder).update({"a": b"2"})
