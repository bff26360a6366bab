"""What a release stored still opens."""

import json
import re

from rubies import ROOT
from tfgpu.cli import main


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
