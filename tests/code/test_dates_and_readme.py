import os
import subprocess
from datetime import date

import pytest

from tfgpu_cli.setup.code.history import last_code_change
from tfgpu_cli.setup.code.readme import releases_named


def git(folder, *words, day="2020-01-01"):
    environment = {
        "PATH": os.environ["PATH"],
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_AUTHOR_DATE": f"{day}T12:00:00Z",
    }
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *words]
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)


def commit(folder, name, day):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(day)
    git(folder, "add", "--all")
    git(folder, "commit", "--message", name, day=day)


@pytest.fixture
def repository(project):
    git(project, "init")
    commit(project, "old [1]/a.py", "2017-01-01")
    commit(project, "train.py", "2018-05-02")
    commit(project, "setup.py", "2021-01-01")
    commit(project, "notes/a.ipynb", "2022-01-01")
    commit(project, "README.md", "2025-01-01")
    return project


def test_the_date_is_that_of_the_last_change_of_code(repository):
    assert last_code_change(repository) == date(2018, 5, 2)
    assert last_code_change(repository / "old [1]") == date(2017, 1, 1)
    assert last_code_change(repository / "notes") == date(2022, 1, 1)


def test_packed_branches_worktrees_and_old_checkouts(repository, tmp_path):
    git(repository, "gc")
    assert last_code_change(repository) == date(2018, 5, 2)
    git(repository, "worktree", "add", "--detach", tmp_path / "first", "HEAD~4")
    assert last_code_change(tmp_path / "first") == date(2017, 1, 1)


def test_no_date_without_the_whole_history(repository, tmp_path, monkeypatch):
    git(tmp_path, "clone", "--depth", "1", repository.as_uri(), "shallow")
    assert last_code_change(tmp_path / "shallow") is None
    (repository / "unpacked").mkdir()
    (repository / "unpacked/a.py").touch()
    assert last_code_change(repository / "unpacked") is None
    monkeypatch.setenv("PATH", str(tmp_path))
    assert last_code_change(repository) is None


def test_the_repositorys_settings_run_nothing(repository, tmp_path):
    """A missing tree makes git fetch it, with the program that the settings name."""
    mark = tmp_path / "ran"
    git(repository, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=tree:0", repository.as_uri(), "partial")
    partial = tmp_path / "partial"
    git(partial, "config", "remote.origin.uploadpack", f"touch {mark}; git-upload-pack")
    assert last_code_change(partial) is None
    assert not mark.exists()
    git(partial, "log", "-1", "--", "*.py")
    assert mark.exists()


@pytest.mark.parametrize(
    ("line", "versions"),
    [
        ("Tested with TensorFlow 1.14.", ["1.14"]),
        ("pip install tensorflow-gpu==1.12.0", ["1.12.0"]),
        ("- [Tensorflow](https://example.org/tensorflow/2.9) >= r1.4", ["1.4"]),
        ("A TF2 port, for **TensorFlow** 2.x", ["2"]),
        ("supports Tensorflow versions 1.4 to 1.14, and Python 3.6", ["1.4", "1.14"]),
        ("![a](https://example.org/badge/TensorFlow-2.3-orange)", ["2.3"]),
        ("| tensorflow | 2.4.1 |", ["2.4.1"]),
        ("TensorFlow 2017, tf 100 times, TensorFlow 2x faster, UTF-8, tensorflow-hub 0.12", []),
    ],
)
def test_the_releases_that_a_readme_names(project, line, versions):
    (project / "Readme.md").write_bytes(f"# Title\r\n{line}\r\n".encode("utf-8-sig"))
    named = [(version, str(location)) for version, location in releases_named(project)]
    assert named == [(version, "Readme.md:2") for version in versions]
