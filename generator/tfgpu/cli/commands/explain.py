"""`tfgpu explain`"""

from argparse import ArgumentParser, Namespace
from typing import Any

from tfgpu.cli.arguments import (
    json_option,
    load_table,
    matrix_option,
    read_request,
    request_options,
)
from tfgpu.judging.choice import Choice
from tfgpu_cli.choice.decision import Refusal
from tfgpu_cli.console import print_json, section


def options(parser: ArgumentParser) -> None:
    matrix_option(parser)
    json_option(parser)
    request_options(parser)


def explain(arguments: Namespace) -> int:
    """Show the stack that a card and a driver get, and why."""
    table = load_table(arguments)
    choice = Choice(table, read_request(arguments, table))
    answer = choice.answer()
    if arguments.json:
        print_json(answer)
    elif choice.plan:
        print(_plan_text(answer))
    else:
        raise Refusal(answer)
    return 0 if choice.plan else 1


def _plan_text(answer: dict[str, Any]) -> str:
    driver = f"{answer['oldest_driver']} or newer" if answer["oldest_driver"] else None
    rows = {
        "Python": answer["python"],
        "Driver": driver,
        "Evidence": answer["evidence"],
        "Install": answer["command"],
    }
    lines = [
        answer["title"],
        *(f"  {label + ':':10}{value}" for label, value in rows.items() if value),
    ]
    lines += section("Warning", answer["warnings"])
    lines += section("Note", answer["notes"])
    lines += section(
        "Configure", [f"{key}={value}" for key, value in answer.get("configure", {}).items()]
    )
    lines += section("Bazel flags", answer.get("bazel_flags", []))
    lines += section(
        "Passed over", [f"{each['stack']}: {each['why']}" for each in answer["passed_over"]]
    )
    return "\n".join([*lines, *filter(None, [answer["unlock"]])])
