"""A matrix that lists Pythons by hand, as those from before `tfgpu releases` do."""

import json
import shutil

import pytest

from tfgpu.cli import main


@pytest.fixture
def render(released_tap, tmp_path, capsys):
    def run(*lines):
        shutil.copytree(released_tap / "matrix", tmp_path / "matrix")
        listing = "\n".join(["format: 1", "pythons:", *lines])
        (tmp_path / "matrix/bindings/python.yaml").write_text(listing)
        code = main(["render", "--matrix", str(tmp_path / "matrix"), "--out", str(tmp_path)])
        return code, capsys.readouterr().err

    return run


def test_they_are_still_offered(render, tmp_path):
    assert render("  2.14.1: [3.9, 3.10]")[0] == 0
    stacks = json.loads((tmp_path / "lib/data/packages.json").read_text())["stacks"]
    assert stacks["2.14.1-cuda11.8"]["pythons"] == ["3.9", "3.10", "3.11"]


def test_an_impossible_python_or_an_unknown_release_is_an_error_with_its_line(render):
    code, said = render("  2.14.1: [3.9, 3.1]", "  2.16.2: [3.10.2, 312]", "  2.14.9: [3.9]")
    assert code == 2
    assert "python.yaml:3: 3.1 is not a Python" in said
    assert "python.yaml:4: 3.10.2 is not a Python" in said
    assert "python.yaml:4: 312 is not a Python" in said
    assert "python.yaml:5: '2.14.9' is not under `tensorflow`" in said
