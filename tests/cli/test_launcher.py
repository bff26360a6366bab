"""cmd/brew-tfgpu finds a Python, has Homebrew supply one, or does without.

Homebrew is a stand-in script here.
"""

import json
import subprocess
import sys

import pytest

from rubies import ROOT, on_every_ruby


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def python_at(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(sys.executable)


@pytest.fixture
def prefix(tmp_path):
    """Its `brew` installs what lies in bottles/, and notes what it was asked."""
    folder = tmp_path / "home brew"
    script(
        folder / "bin/brew",
        f'cd "{folder}"; echo "$*" >> asked; echo Pouring; /bin/cp -R bottles/$2 opt/',
    )
    (folder / "opt").mkdir()
    (folder / "asked").touch()
    return folder


@pytest.fixture
def launch(prefix, tmp_path):
    def run(*words, ruby="no-ruby", stdin="", system="Linux"):
        env = {
            "PATH": f"{tmp_path}/old:{tmp_path}/new",
            "HOMEBREW_PREFIX": prefix,
            "HOMEBREW_RUBY_PATH": ruby,
            "HOMEBREW_BREW_FILE": prefix / "bin/brew",
            "HOMEBREW_SYSTEM": system,
        }
        return subprocess.run(
            [ROOT / "cmd/brew-tfgpu", *words], env=env, input=stdin, capture_output=True, text=True
        )

    script(tmp_path / "old/python3", "exit 1")
    return run


@pytest.mark.parametrize(
    "place",
    ["new/python3", "new/python3.11", "home brew/opt/tensorflow-gpu@1.4/libexec/bin/python"],
)
def test_a_python_that_is_there_is_used_and_one_that_fails_is_passed_over(
    launch, prefix, tmp_path, place
):
    python_at(tmp_path / place)
    run = launch("detect", "--from", "-", stdin="Tesla K80")
    assert run.stdout.endswith("Next: brew tfgpu plan --with-cc=3.7\n")
    assert not (prefix / "asked").read_text()


def test_homebrew_supplies_a_python_once_and_the_answer_stays_clean(launch, prefix):
    python_at(prefix / "bottles/python3/bin/python3")
    for _ in range(2):
        run = launch("detect", "--from", "-", "--json", stdin="Tesla K80")
        assert json.loads(run.stdout)["capabilities"] == ["3.7"]
    assert (prefix / "asked").read_text() == "install python3\n"


@on_every_ruby
def test_plan_and_detect_answer_with_no_python_and_install_nothing(launch, prefix, ruby):
    plan = launch("plan", "--with-cc=RTX 4090", ruby=ruby).stdout
    assert "brew install org/tfgpu/tensorflow-gpu --with-cc=8.9\n" in plan
    assert "Driver:" in launch("detect", ruby=ruby).stdout
    assert "gpus" in json.loads(launch("detect", "--json", ruby=ruby).stdout)
    assert launch("plan", "--with-cc=4.0", ruby=ruby).returncode == 1
    assert launch("plan", "--frob", ruby=ruby).returncode == 2
    assert "Usage: brew tfgpu" in launch().stdout
    assert not (prefix / "asked").read_text()


@pytest.mark.parametrize(("system", "asked"), [("Linux", "install python3\n"), ("Macintosh", "")])
def test_the_rest_say_how_to_get_a_python_where_homebrew_has_none(launch, prefix, system, asked):
    run = launch("doctor", "--json", system=system)
    assert (prefix / "asked").read_text() == asked
    assert run.returncode == 1
    assert "python.org" in json.loads(run.stdout)["error"]
    assert "python.org" in run.stderr


def test_setup_gets_homebrews_uv(launch, prefix, tmp_path):
    script(tmp_path / "new/python3", 'case "$*" in *setup) command -v uv;; esac')
    script(prefix / "bottles/uv/bin/uv", "")
    assert [launch("setup").stdout for _ in range(2)] == [f"{prefix}/opt/uv/bin/uv\n"] * 2
    assert (prefix / "asked").read_text() == "install uv\n"
