"""What holds for every command: the version, and output that is safe to show."""

import re
import subprocess
import sys

import pytest

from rubies import ROOT

TFGPU = [sys.executable, "-m", "tfgpu"]
HOSTILE = "https://ann:s3cret@example.org/\x1b[2J\u202e"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_the_launcher_prints_the_same_version_and_needs_no_python_for_it():
    version = run(*TFGPU, "--version").stdout
    assert re.fullmatch(r"tfgpu \d+\.\d+\.\d+\n", version)
    assert run(ROOT / "cmd/brew-tfgpu", "--version", env={"PATH": "/none"}).stdout == version


def test_homebrew_passes_the_version_option_on(homebrew):
    homebrew.use(ROOT)
    assert homebrew("tfgpu", "--version").stdout == run(*TFGPU, "--version").stdout


@pytest.mark.parametrize(
    "words",
    [["doctor"], ["detect", "--from"], ["plan", "--from"], ["verify", "--python"], ["kernels"]],
    ids=" ".join,
)
def test_an_error_shows_no_secret_and_no_control_character(words):
    result = run(*TFGPU, *words, HOSTILE, "--json")
    assert "****@example.org" in result.stderr
    assert not re.search(r"s3cret|\x1b|\u202e|\\u001b|\\u202e", result.stdout + result.stderr)


def test_a_traceback_shows_no_secret():
    program = (
        "import sys, tfgpu.cli, tfgpu_cli.commands.detect as detect\n"
        "detect.run = lambda arguments: open(arguments.file)\n"
        "tfgpu.cli.main()"
    )
    result = run(sys.executable, "-c", program, "detect", "--from", HOSTILE)
    assert "FileNotFoundError" in result.stderr
    assert "s3cret" not in result.stderr
