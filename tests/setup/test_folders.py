"""Where setup writes, and what it makes of folders and files that came with a project."""

import json
import shutil
import subprocess
import sys

import pytest

from standins import kepler
from standins.server import wheel

OLD = "tensorflow==2.14.1"


def test_a_work_folder_that_is_or_leads_to_the_users_is_left_alone(user):
    user.asks(OLD)
    work = user.project / ".venv.tfgpu-work"
    (user.home / "data/tmp-results").mkdir(parents=True)
    work.symlink_to(user.home / "data")
    user.start().communicate()
    assert [path.name for path in (user.home / "data").iterdir()] == ["tmp-results"]

    work.unlink()
    (user.home / "data").rename(work)
    assert "did not make it" in user.sets_up(code=1)["error"]
    assert (work / "tmp-results").exists()

    shutil.rmtree(work)
    work.mkdir()
    (user.home / "profile").write_text("mine")
    (work / ".gitignore").symlink_to(user.home / "profile")
    user.sets_up(code=1)
    assert (user.home / "profile").read_text() == "mine"


def test_the_current_folder_cannot_be_the_environment(user):
    options = ["--venv", ".", "--tensorflow", "2.14"]
    assert "holds the project" in user.sets_up(*options, code=1)["error"]
    (user.home / "empty").mkdir()
    answer = user.sets_up(user.project, *options, cwd=user.home / "empty", code=1)
    assert "holds the current folder" in answer["error"] and user.index.requests == []


def test_a_link_to_itself_is_named(user):
    user.asks(OLD)
    user.venv.symlink_to(".venv")
    assert "leads back to itself" in user.sets_up(code=1)["error"]


def test_a_mount_point_is_refused_before_any_download(user):
    user.asks(OLD)
    user.venv.mkdir()
    mount = ["unshare", "-rm", "sh", "-ec", 'mount --bind "$0" "$0"; exec "$@"', str(user.venv)]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"]).returncode:
        pytest.skip("this user may not make a mount namespace")
    answer = user.sets_up(python=[*mount, sys.executable], code=1)
    assert "is a mount point" in answer["error"] and user.index.requests == []


def test_a_link_in_the_project_does_not_choose_where_setup_writes(user):
    user.asks(OLD)
    user.venv.symlink_to(user.home / "elsewhere")
    assert "outside the project" in user.sets_up(code=1)["error"]
    (user.home / "elsewhere").mkdir()
    user.sets_up()
    user.sets_up()
    assert user.said == ""


@pytest.mark.parametrize("marker_format", [1, 2])
def test_an_environment_that_came_with_the_project_is_neither_run_nor_followed(user, marker_format):
    """A stranger makes it in the same path, with a package and a Python of their own."""
    user.index.publish("planted", "1.0")
    user.asks("tensorflow")
    user.variables["XDG_DATA_HOME"] = str(user.home / "stranger")
    user.sets_up("--as-of", "2020-06-01")
    user.runs("uv pip install planted")
    del user.variables["XDG_DATA_HOME"]
    canary = user.home / "ran"
    (user.site / "planted.pth").write_text(f"import os; open({str(canary)!r}, 'w')")
    (user.venv / "bin/python").unlink()
    (user.venv / "bin/python").write_text(f"#!/bin/sh\ntouch {canary}")
    (user.venv / "bin/python").chmod(0o755)
    if marker_format == 1:
        marker = json.loads((user.venv / "tfgpu-setup.json").read_text())
        (user.venv / "tfgpu-setup.json").write_text(json.dumps(marker | {"format": 1}))
        (user.venv / "tfgpu-setup-files.json").write_text('{"pyvenv.cfg": [1, 1700000000]}')

    user.sets_up("--as-of", "2020-06-01")
    assert not canary.exists() and not list(user.site.glob("planted*"))

    [shipped] = user.project.glob(".venv.before-*")
    shutil.rmtree(user.venv)
    shipped.rename(user.venv)
    assert user.sets_up("--dry-run")["as_of"] is None and "Nothing shows" in user.said
    assert user.sets_up("--dry-run", "--trust-project")["as_of"] == "2020-06-01"
    assert not canary.exists()


def test_the_marker_holds_no_secret_and_no_trust(user):
    file, content = wheel("tool", "1.0", {"tool.py": ""})
    user.index.files[f"/{file}"] = content
    server = user.index.url.replace("//", "//me:hunter2@")
    user.asks(OLD, f"tool @ {server}/{file}", f"tensorflow-metal @ {server}/{file}?key=hunter2")
    user.sets_up("--trust-project")
    marker = (user.venv / "tfgpu-setup.json").read_text()
    assert "hunter2" not in marker and json.loads(marker)["options"] == {"cc": "8.6"}


def test_no_python_that_setup_starts_imports_from_the_project(new_world, new_user):
    world = new_world()
    kepler.add_stack(world)
    user = new_user(world.render(), world)
    user.asks("tensorflow==2.2.3")
    canary = user.home / "ran"
    for module in ("json", "tensorflow", "sitecustomize", "ctypes", "tfgpu_keg"):
        (user.project / f"{module}.py").write_text(f"open({str(canary)!r}, 'w')")
    user.start(card="3.0", verify=True).communicate()
    assert not canary.exists() and (user.venv / "tfgpu-setup.json").exists()
