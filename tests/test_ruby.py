"""Runs the minitest files of tests/ruby/, with no Homebrew."""

import re
import subprocess

import pytest

from rubies import ROOT, on_every_ruby


@on_every_ruby
@pytest.mark.parametrize(
    "file", sorted((ROOT / "tests/ruby").rglob("*_test.rb")), ids=lambda path: path.stem
)
def test_ruby_suite(ruby, file):
    run = subprocess.run(
        [ruby, "-w", file, "--seed", "1"], capture_output=True, text=True, errors="replace"
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search(r"^[1-9]\d* runs, [1-9]\d* assertions", run.stdout, re.MULTILINE), run.stdout
