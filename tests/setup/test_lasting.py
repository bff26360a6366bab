"""A second run of setup: what it remembers, when it builds again, and what it keeps."""

import json
import os
import re
import shutil
import signal
import tarfile
import time

import pytest

from rubies import ROOT
from standins.packages import PYTHON_VERSION
from standins.server import wheel
from standins.sources import source_folder, source_repository

OLD = "tensorflow==2.14.1"


def identity(user):
    """Changes when the environment is built again."""
    status = (user.venv / "pyvenv.cfg").stat()
    return status.st_ino, status.st_mtime_ns


def add_packages_of_every_kind(user, requires=()):
    """Installs a package from a folder, a repository and a URL, and returns their names."""
    editable = source_folder(user.home, "editable", {"editable.pth": str(user.home / "editable")})
    (editable / "editable.py").write_text("version = '1.0'")
    cloned = source_repository(user.home, "cloned", {"cloned.py": "version = '1.0'"})
    file, content = wheel("linked", "1.0", {"linked.py": "version = '1.0'"}, requires)
    user.index.files[f"/{file}"] = content
    url = f"{user.index.url}/{file}"
    user.runs(f"uv pip install -e {editable} {cloned} {url}")
    return ["editable", "cloned", "linked"]


def released_tap(folder, stand_in_tap):
    """Unpacks f5e6e94, with the stand-in world's locks and Python in place of the real ones."""
    with tarfile.open(ROOT / "tests/released/f5e6e94/tap.tar.xz") as released:
        released.extractall(folder, filter="data")
    shutil.copytree(stand_in_tap / "matrix/locks", folder / "matrix/locks", dirs_exist_ok=True)
    (folder / "lib/data/releases.json").write_text('{"format": 1, "releases": {}}')
    verdicts = folder / "lib/data/verdicts.json"
    own_python = f'"python": "{PYTHON_VERSION}"'
    verdicts.write_text(re.sub(r'"python": ?"[\d.]+"', own_python, verdicts.read_text()))
    return folder


def test_options_are_remembered_until_reset(user):
    user.index.publish("tool", "1.0")
    (user.project / "other.txt").write_text("tensorflow\ntool")
    user.asks("tensorflow")
    user.sets_up("--tensorflow", "2.14", "-r", "other.txt", "--driver", "535", card="7.5")
    before = identity(user)

    answer = user.sets_up(card=None)
    assert (answer["tensorflow"], answer["capabilities"]) == ("2.14.1", ["7.5"])
    assert "--tensorflow=2.14" in answer["notes"][-1] and identity(user) == before
    assert user.sets_up("--dry-run", card=None)["files"] == ["other.txt"]

    # This is the advice of `import tensorflow` on another card, run from another folder.
    answer = user.sets_up("--venv", user.venv, card="8.6", cwd=user.home)
    assert (answer["files"], answer["capabilities"]) == (["other.txt"], ["8.6"])
    assert "--driver" not in answer["notes"][-1] and identity(user) == before
    assert json.loads((user.site / "tfgpu_stack/stack.json").read_text())["capabilities"] == ["8.6"]

    assert user.sets_up("--reset")["tensorflow"] == "2.22.0"
    assert user.sets_up(card=None)["tensorflow"] == "2.22.0"


def test_what_a_saved_output_said_is_remembered_in_place_of_the_file(user):
    user.asks(OLD)
    saved = user.home / "node.txt"
    saved.write_text("name, compute_cap, driver_version\nTesla T4, 7.5, 535.183.01\n")
    user.sets_up("--from", saved, card=None)
    saved.unlink()
    assert user.sets_up(card=None)["capabilities"] == ["7.5"]


def test_it_builds_again_only_if_the_result_would_differ(user):
    user.tap = shutil.copytree(user.tap, user.home / "tap")
    user.asks(OLD, "six==2.0")
    user.sets_up()
    before = identity(user)

    user.index.requests.clear()
    user.asks("# A comment", OLD, "six==2.0")
    answer = user.sets_up()
    assert identity(user) == before and user.index.requests == []
    assert (answer["source"], answer["changes"][0]["source"]) == (
        "requirements.txt:2",
        "requirements.txt:3",
    )

    user.asks(OLD)
    (user.tap / "lib/python/tfgpu_stack/newer.py").write_text("version = 'newer'")
    assert user.sets_up()["changes"] == []
    assert user.version_of("tfgpu_stack.newer") == "newer"
    user.sets_up()
    assert identity(user) == before and user.said == ""


def test_links_and_files_of_the_users_are_in_the_new_environment(user):
    user.index.publish("tool", "1.0")
    user.asks(OLD)
    user.sets_up()
    (user.home / "mine").mkdir()
    (user.home / "mine/__init__.py").write_text("version = 'linked'")
    (user.site / "mine").symlink_to(user.home / "mine")
    (user.venv / "notes.txt").write_text("mine")

    for lines in ([OLD, "tool"], [OLD]):
        user.asks(*lines)
        user.sets_up()
        assert user.version_of("mine") == "linked"
        assert (user.venv / "notes.txt").read_text() == "mine"
    assert user.beside() == [".venv", "requirements.txt"]


def test_added_packages_of_every_kind_outlast_a_rebuild_without_the_index(user):
    user.index.publish("tool", "1.0")
    user.index.publish("helper", "1.0")
    user.index.publish("private", "1.0", requires=["helper"])
    user.asks(OLD)
    user.sets_up()
    added = [*add_packages_of_every_kind(user), "private", "helper"]
    user.runs("uv pip install private")
    user.index.withdraw("private")

    user.asks(OLD, "tool")
    user.sets_up()
    assert {user.version_of(name) for name in added} == {"1.0"}
    assert user.beside() == [".venv", "requirements.txt"]


def test_additions_that_no_longer_fit_are_installed_again_and_one_failure_loses_no_other(user):
    for version in ("1.0", "2.0"):
        user.index.publish("base", version)
        user.index.publish("plot", version, requires=[f"base=={version}"])
    user.index.publish("stuck", "1.0", requires=["base==1.0"])
    user.index.publish("dropped", "1.0")
    user.asks(OLD, "base==1.0", "dropped")
    user.sets_up()
    added = add_packages_of_every_kind(user, requires=["dropped"])
    user.runs("uv pip install plot stuck")

    user.asks(OLD, "base==2.0")
    user.sets_up()
    assert {user.version_of(name) for name in [*added, "dropped"]} == {"1.0"}
    assert user.version_of("plot") == user.version_of("base") == "2.0"
    [kept] = user.project.glob(".venv.before-*")
    assert (
        f"kept as {kept}, for what you added or edited and the new one lacks: stuck." in user.said
    )


def test_a_version_that_the_user_chose_stays_while_it_fits(user):
    user.index.publish("tool", "1.0")
    user.index.publish("tool", "2.0", "2026-01-01")
    user.index.publish("other", "1.0")
    user.asks(OLD, "tool")
    user.sets_up()
    user.runs("uv pip install tool==2.0")
    before = identity(user)
    user.sets_up()
    assert identity(user) == before

    user.asks(OLD, "tool", "other")
    user.sets_up()
    assert user.version_of("tool") == "2.0"
    user.asks(OLD, "tool<2", "other")
    user.sets_up()
    assert user.version_of("tool") == "1.0" and "You had installed tool==2.0" in user.said


def test_the_users_own_checkout_of_one_of_the_projects_packages_stays(user):
    user.index.publish("tool", "1.0")
    user.index.publish("other", "1.0")
    user.asks(OLD, "tool")
    user.sets_up()
    checkout = source_folder(user.home, "tool", {"tool.py": "version = 'mine'"})
    user.runs(f"uv pip install -e {checkout}")
    user.sets_up()
    assert user.said == ""
    for lines in (["tool", "other"], ["tool"], []):
        user.asks(OLD, *lines)
        user.sets_up()
        assert user.version_of("tool") == "mine"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interruption_while_verifying_leaves_the_old_environment(user, stop):
    reached = user.home / "verifying"
    wait = f"open({str(reached)!r}, 'w'); time.sleep(20)"
    hook = f"import os, time; exec({wait!r}) if os.environ.get('TFGPU_PROGRAM') else None"
    user.index.publish("slow", "1.0", files={"slow.pth": hook})
    user.index.publish("tool", "1.0")
    user.asks(OLD, "tool")
    user.sets_up(verify=True)

    user.asks(OLD, "slow")
    process = user.start(verify=True)
    while not reached.exists():
        assert process.poll() is None
        time.sleep(0.05)
    os.killpg(process.pid, stop)
    process.communicate()
    assert user.version_of("tool") == "1.0"

    user.asks(OLD, "tool")
    assert user.sets_up()["verified"] == "cpu"
    assert user.beside() == [".venv", "requirements.txt"]


def test_a_cpu_build_that_was_installed_over_tensorflow_is_left_out(user):
    files = {
        "tensorflow/__init__.py": "__version__ = '2.14.1'",
        "tensorflow/python/platform/build_info.py": "build_info = [('is_cuda_build', False)]",
    }
    user.index.publish("tensorflow-cpu", "2.14.1", files=files)
    user.asks(OLD)
    user.sets_up(verify=True)
    assert user.tries("uv pip install tensorflow-cpu").returncode == 0

    assert user.sets_up(verify=True)["verified"] == "cpu"
    assert not list(user.site.glob("tensorflow_cpu-*")) and "left out" in user.said
    assert user.beside() == [".venv", "requirements.txt"]


def test_a_removed_folder_is_repaired(user):
    files = {
        "tool/__init__.py": "from tool.core import version",
        "tool/core/__init__.py": "version=1",
    }
    user.index.publish("tool", "1.0", files=files)
    user.asks(OLD, "tool")
    user.sets_up()
    shutil.rmtree(user.site / "tool/core")
    user.sets_up()
    assert user.version_of("tool") == "1"


def test_an_edit_in_place_reaches_no_other_environment_and_is_set_aside(user):
    user.index.publish("tool", "1.0")
    user.asks(OLD, "tool")
    user.sets_up()
    edited = [user.site / "tool.py", user.site / "six.py"]
    for path in edited:
        with path.open("a") as file:
            file.write("\n# edited")

    other = user.home / "other"
    user.sets_up("--venv", other)
    user.sets_up()
    [kept] = user.project.glob(".venv.before-*")
    for path in edited:
        inside = path.relative_to(user.venv)
        assert "edited" not in (other / inside).read_text() + path.read_text()
        assert "edited" in (kept / inside).read_text()


def test_a_pass_counts_only_for_the_same_card_and_driver(user):
    user.asks(OLD)
    # The stand-in cannot compute on a card, so this one is not the plan's, and the CPU is tried.
    user.has_card("Tesla T4", "7.5")
    assert user.sets_up(verify=True)["verified"] == "cpu"
    assert user.sets_up(verify=True)["verified"] == "cpu" and "Verifying" not in user.said

    user.has_card("Tesla T4", "7.5", driver="575.57.08")
    assert user.sets_up()["verified"] is None
    user.sets_up(verify=True)
    assert "Verifying" in user.said
    user.has_card("NVIDIA GeForce RTX 2080", "7.5", driver="575.57.08")
    assert user.sets_up()["verified"] is None


def test_no_gpu_set_to_0_does_not_skip_the_card(user):
    user.asks(OLD)
    user.has_card("NVIDIA GeForce RTX 3090", "8.6")
    user.variables["HOMEBREW_TFGPU_NO_GPU"] = "0"
    assert "fails verify" in user.sets_up(verify=True, code=1)["error"]


def test_an_environment_of_f5e6e94_is_renewed_with_its_release_and_the_users_additions(user):
    current = user.tap
    user.tap = released_tap(user.home / "released", current)
    user.index.publish("mine", "1.0")
    user.asks("tensorflow")
    user.sets_up("--tensorflow", "2.14", card="7.5")
    assert json.loads((user.venv / "tfgpu-setup.json").read_text())["format"] == 1
    added = [*add_packages_of_every_kind(user), "mine"]
    user.runs("uv pip install mine")
    (user.site / "folder").symlink_to(user.home)

    user.tap = current
    answer = user.sets_up(card=None, verify=True)
    assert (answer["tensorflow"], answer["capabilities"]) == ("2.14.1", ["7.5"])
    assert {user.version_of(name) for name in added} == {"1.0"}
    assert (user.site / "folder").is_symlink()
    assert json.loads((user.venv / "tfgpu-setup.json").read_text())["format"] == 2
    assert user.beside() == [".venv", "requirements.txt"]
