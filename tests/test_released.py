"""What was written against a release, or stored by it, still works."""

import functools
import importlib
import json
import re

import pytest

from public_api import parameters
from rubies import ROOT
from tfgpu.cli import main

API = [
    pytest.param(path, names, id=f"{file.parent.name}-{path}")
    for file in sorted(ROOT.glob("tests/released/*/api.json"))
    for path, names in json.loads(file.read_text()).items()
]


@pytest.mark.parametrize(("path", "names"), API)
def test_an_old_import_path_has_its_names_and_they_take_their_arguments(path, names):
    module = importlib.import_module(path)
    for name, old in names.items():
        new = parameters(functools.reduce(getattr, name.split("."), module))
        positional = [each.strip("=") for each in old if not each.startswith("*")]
        assert [each.strip("=") for each in new[: len(positional)]] == positional, name
        assert {each.strip("*=") for each in old} <= {each.strip("*=") for each in new}, name
        required = [
            {each.strip("*") for each in listed if not each.endswith("=")} for listed in (new, old)
        ]
        assert required[0] <= required[1], name


def test_an_old_path_and_its_new_one_are_the_same_module():
    assert importlib.import_module("tfgpu.kernels.elf") is importlib.import_module(
        "tfgpu.measuring.kernels.elf"
    )


def test_a_released_matrix_and_its_locks_render_with_every_stack(released_tap, tmp_path):
    def stacks(tap):
        return {
            path.name: set(re.findall(r"^  stack (.*)", path.read_text(), re.M))
            for path in tap.glob("Formula/*")
        }

    assert main(["render", "--matrix", str(released_tap / "matrix"), "--out", str(tmp_path)]) == 0
    before, now = stacks(released_tap), stacks(tmp_path)
    assert before and all(lines <= now[name] for name, lines in before.items())


def test_no_released_formula_or_stack_has_gone(released_tap, table):
    assert {path.name for path in released_tap.glob("Formula/*")} <= {
        path.name for path in ROOT.glob("Formula/*")
    }
    assert {path.stem for path in released_tap.glob("matrix/locks/*")} <= {
        stack.id for stack in table.stacks
    }


def test_a_wheel_that_a_released_matrix_reports_to_fail_is_no_default_and_warns_when_named(
    released_tap, capsys
):
    def explain(*arguments):
        assert (
            main(
                [
                    "explain",
                    "--matrix",
                    str(released_tap / "matrix"),
                    "--cc",
                    "12.0",
                    "--json",
                    *arguments,
                ]
            )
            == 0
        )
        return json.loads(capsys.readouterr().out)

    assert explain()["route"] == "source"
    assert "XLA" in explain("--tensorflow", "2.22")["warnings"][0]
