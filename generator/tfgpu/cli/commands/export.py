"""`tfgpu export`. lib/tfgpu/cli/export.rb is its twin."""

import os
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tfgpu.cli.arguments import matrix_folder, matrix_option, read_request, request_options, tell
from tfgpu.errors import InputError, TfgpuError
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import verdicts
from tfgpu.judging.choice import Choice
from tfgpu.model.stack import Family
from tfgpu.writing import stack_packages
from tfgpu.writing.stack_packages import SENTENCES


def options(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a new folder in your project, or an earlier export")
    matrix_option(parser)
    request_options(parser)


def export(arguments: Namespace) -> int:
    """Write a card's stack as the Python package tfgpu-stack, for uv, pip or Poetry."""
    if not arguments.folder.strip():
        raise InputError(SENTENCES["no_folder"])
    problems = Problems()
    matrix, table = verdicts.load(matrix_folder(arguments), problems)
    packages = stack_packages.load(matrix_folder(arguments), matrix, table, problems)
    problems.raise_any()
    request = read_request(arguments, table)
    if request.formula == Family.LIBRARY:
        raise InputError(SENTENCES["no_python"])
    choice = Choice(table, request)
    if not (plan := choice.plan):
        answer = choice.answer()
        nearest = [f"Nearest that works: {each}" for each in answer["nearest"]]
        raise TfgpuError("\n  ".join([answer["error"], *choice.reasons, *nearest]))
    package = packages[plan.stack.id]
    if package.refusal:
        formula = f"{request.formula}@{plan.stack.series}" if request.release else request.formula
        raise TfgpuError(
            SENTENCES["refused"].format(
                title=plan.title, cause=package.refusal, install=plan.command, formula=formula
            )
        )
    folder = Path(os.path.expanduser(arguments.folder))
    stack_packages.export(package, folder.absolute())
    for warning in plan.warnings:
        tell(f"Warning: {warning}")
    named = shlex.quote(os.path.join(os.curdir, folder))
    print(SENTENCES["done"].format(title=plan.title, pythons=", ".join(package.pythons), folder=named))
    return 0
