"""What a release stored still opens. Every file under tests/released/ has a check here."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from rubies import ROOT, RUBIES
from tfgpu.cli import main
from tfgpu_cli.choice.table import Table
from tfgpu_cli.doctor import contents as keg_contents
from tfgpu_cli.keg import environments, kegs
from tfgpu_cli.projects import written
from tfgpu_cli.setup import contents as setup_contents
from tfgpu_cli.setup import marker as setup_marker

RELEASED = ROOT / "tests/released"
STORED_FILES = sorted(RELEASED.glob("*/*"))


def tfgpu(*arguments, **variables):
    """Runs the user's command, and returns what it printed."""
    command = [sys.executable, ROOT / "lib/python/tfgpu_cli", *arguments]
    run = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


def unpack(archive, folder):
    folder.mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
    return folder


def keg_with_plan(plan_file, cellar):
    plan = json.loads(plan_file.read_text())
    folder = cellar / plan["formula"] / plan["tensorflow"]
    folder.mkdir(parents=True)
    shutil.copy(plan_file, folder)
    (folder / "INSTALL_RECEIPT.json").write_text('{"time": 1}')
    return kegs.Keg(plan["formula"], str(folder))


def stack_lines(tap):
    """Returns the stacks of each formula of a tap."""
    return {
        formula.name: set(re.findall(r"^  stack (.*)", formula.read_text(), re.MULTILINE))
        for formula in tap.glob("Formula/*")
    }


def check_tap(archive, scratch):
    """Its matrix renders, and today's tap has its formulae and a lock for each of its stacks."""
    tap = unpack(archive, scratch / "released")
    assert main(["render", "--matrix", str(tap / "matrix"), "--out", str(scratch / "new")]) == 0
    before = stack_lines(tap)
    rendered = stack_lines(scratch / "new")
    assert before
    for formula, lines in before.items():
        assert lines <= rendered[formula]
        assert (ROOT / "Formula" / formula).exists()
    table = Table.default()
    for lock in tap.glob("matrix/locks/*"):
        todays = table.stack(lock.stem)
        assert todays, lock.stem
        assert (ROOT / f"matrix/locks/{todays.id}.json").exists()


def check_plan_file(file, scratch):
    """`plan` chooses the keg's stack again, for the keg's cards."""
    stored = json.loads(file.read_text())
    keg = keg_with_plan(file, scratch / "Cellar")
    plan = json.loads(tfgpu("plan", keg.formula, "--json", HOMEBREW_CELLAR=str(scratch / "Cellar")))
    assert plan["stack"] == stored["stack"]
    assert plan["capabilities"] == stored["request"]["capabilities"]


def check_kegs_file_list(file, scratch):
    """The doctor takes the release's own start-up code for sound, and sees an edit of it."""
    keg = keg_with_plan(file.with_name("tfgpu-plan.json"), scratch / "Cellar")
    folder = scratch / keg.path
    tap = unpack(file.with_name("tap.tar.xz"), scratch / "tap")
    shutil.copy(file, folder)
    stack_packages = json.loads((tap / "lib/data/packages.json").read_text())["stacks"]
    generated = stack_packages[keg.plan["stack"]]["files"]
    for name in json.loads(file.read_text())["files"]:
        module = re.sub(r"^libexec/lib/python[\d.]+/(site-packages/)?", "", name)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(
            generated.get(module) or (tap / "lib/python" / module).read_text()
        )
    assert keg_contents.changes(keg) == []

    next(folder.rglob("startup.py")).write_text("edited")
    assert "startup.py has changed" in str(keg_contents.changes(keg))


def check_venv_marker(file, scratch):
    """It still says which formula the environment shares."""
    stored = json.loads(file.read_text())
    (scratch / file.name).write_text(json.dumps(stored | {"keg": str(scratch / "uninstalled")}))
    (scratch / "bin").mkdir()
    (scratch / "bin/python").symlink_to(sys.executable)
    with pytest.raises(environments.KegGone, match=re.escape(f"brew install {stored['formula']}")):
        environments.chosen(str(scratch))


def check_record_of_written_files(file, scratch):
    """What it lists is ours to remove, and any other file is the user's."""
    shutil.copy(file, scratch)
    (scratch / "lib64").symlink_to("lib")
    (scratch / "notes.txt").write_text("mine")
    written.Folder(scratch).update({})
    assert sorted(os.listdir(scratch)) == ["notes.txt", file.name]


def check_export(archive, scratch):
    """It is renewed in place, and keeps what the user added."""
    folder = unpack(archive, scratch / "project") / "tfgpu-stack"
    (folder / "notes.txt").write_text("mine")
    tfgpu("export", folder, "--cc", "8.6")
    assert (folder / "notes.txt").read_text() == "mine"
    todays_code = (ROOT / "lib/python/tfgpu_stack/startup.py").read_text()
    assert (folder / "tfgpu_stack/startup.py").read_text() == todays_code


def check_setup_marker(file, scratch):
    """It gives the packages that setup installed, and the card that was named."""
    stored = json.loads(file.read_text())
    shutil.copy(file, scratch)
    marker = setup_marker.read(scratch, trusted=True).marker
    assert marker.packages == stored["packages"]
    assert marker.options["cc"] == "7.5"


def check_setups_file_list(file, scratch):
    """It tells the files that setup wrote from those of the user."""
    for name, (size, time) in json.loads(file.read_text()).items():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).write_bytes(b" " * size)
        os.utime(scratch / name, (time, time))
    shutil.copy(file, scratch)
    (scratch / "notes.txt").write_text("mine")
    assert setup_contents.changed_by_user(scratch) == ["notes.txt"]


def check_journal(file, _scratch):
    """The repair after a killed command gets all of it."""
    if not RUBIES:
        pytest.skip("TFGPU_TEST_RUBIES names no Ruby; run `make test`")
    code = """journal = TFGPU::Journal.new(Pathname(ARGV[0]))
              journal.check_format
              puts JSON.generate(journal.read)"""
    library = ROOT / "lib/tfgpu/homebrew/journal.rb"
    printed = subprocess.check_output([RUBIES[0], "-rpathname", f"-r{library}", "-e", code, file])
    assert json.loads(printed) == {"format": 1, "linked": False, "keg": None}


CHECKS = {
    "tap.tar.xz": check_tap,
    "export.tar.xz": check_export,
    "tfgpu-plan.json": check_plan_file,
    "tfgpu-files.json": check_kegs_file_list,
    "tfgpu-venv.json": check_venv_marker,
    "tfgpu-written.json": check_record_of_written_files,
    "tfgpu-setup.json": check_setup_marker,
    "tfgpu-setup-files.json": check_setups_file_list,
    "var-tfgpu.json": check_journal,
}


@pytest.mark.parametrize("file", STORED_FILES, ids=lambda file: str(file.relative_to(RELEASED)))
def test_what_a_release_stored_still_opens(file, tmp_path):
    CHECKS[file.name](file, tmp_path)


def test_a_wheel_that_a_released_matrix_reports_to_fail_is_no_default_and_warns_when_named(
    released_tap, capsys
):
    def explain(*arguments):
        matrix = str(released_tap / "matrix")
        assert main(["explain", "--matrix", matrix, "--cc", "12.0", "--json", *arguments]) == 0
        return json.loads(capsys.readouterr().out)

    assert explain()["route"] == "source"
    assert "XLA" in explain("--tensorflow", "2.22")["warnings"][0]
