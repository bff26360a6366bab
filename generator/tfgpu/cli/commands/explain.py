"""`tfgpu explain`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tfgpu.cli.arguments import json_option, matrix_folder, matrix_option
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import verdicts
from tfgpu.writing import releases
from tfgpu_cli.choice.planner import Planner
from tfgpu_cli.choice.table import Table
from tfgpu_cli.commands import plan, request_options
from tfgpu_cli.errors import UsageError
from tfgpu_cli.machine.machine import Machine


def options(parser: ArgumentParser) -> None:
    matrix_option(parser)
    json_option(parser)
    request_options.declare(parser, formula=True)


def explain(arguments: Namespace) -> int:
    """Show what `plan` would, but from a matrix and with no look at this machine."""
    request = request_options.read(arguments, variables={})
    names_cards = request.cc and request.cc.lower() != "auto"
    if not (names_cards or request.without_cuda or request.saved_output):
        raise UsageError("No compute capability was given. Name the cards, as in --cc 8.6.")
    table = load_table(matrix_folder(arguments))
    plan.show(Planner(table, request, Machine.unknown()), arguments.json)
    return 0


def load_table(folder: Path) -> Table:
    """Return the table that `plan` would read once this matrix is rendered."""
    problems = Problems()
    matrix, table = verdicts.load(folder, problems)
    problems.raise_any()
    searchable = table.searchable()
    searchable.releases = releases.reader(folder, matrix, table)
    return searchable
