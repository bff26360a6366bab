"""Each stack as the Python package tfgpu-stack.

An export, a venv, a keg and `setup` all take their stack.json from here.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from tfgpu.files import output
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging.verdicts import Row, Table
from tfgpu.model import matrix as matrices
from tfgpu.model import pythons
from tfgpu.model.facts import Name
from tfgpu.model.lockfile import Lock
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import Stack, Supplier, System
from tfgpu_cli.projects.package import DESCRIPTION, MACHINES, description_text
from tfgpu_stack.stack import FORMAT


@dataclass(frozen=True)
class StackPackage:
    pythons: list[str]
    constraints: list[str]  # what keeps TensorFlow working in a venv
    files: dict[str, str]  # those that are the same for every request
    refusal: str | None  # why the stack cannot be exported


def files(folder: Path, matrix: Matrix, table: Table, problems: Problems) -> dict[str, str]:
    """Returns the generated files, by their path in the tap."""
    packages = load(folder, matrix, table, problems)
    stacks = {name: dataclasses.asdict(package) for name, package in packages.items()}
    return {"lib/data/packages.json": output.json_file({"stacks": stacks}, levels=3)}


def load(
    folder: Path, matrix: Matrix, table: Table, problems: Problems
) -> Mapping[str, StackPackage]:
    known_pythons = pythons.load(folder, problems)
    # The locks' problems were reported when the table was made.
    locks = matrices.load_locks(folder, matrix, Problems())
    return {
        row.id: _package(matrix, row, locks[Name(row.id)], known_pythons) for row in table.stacks
    }


def description(matrix: Matrix, name: Name, lock: Lock) -> str:
    """Returns stack.json for a rehearsal, which may play any card, and plays only one."""
    return description_text(_facts(matrix, name, lock) | {"one_card": True})


def _facts(matrix: Matrix, name: Name, lock: Lock) -> dict[str, Any]:
    """Returns the keys of stack.json that come from the matrix and the lock."""
    stack = matrix.stacks[name]
    owner, tap = str(matrix.tap).split("/")
    facts = {
        "format": FORMAT,
        "id": name,
        "title": name,
        "package": matrix.tensorflow[stack.tensorflow].package,
        "tensorflow": str(stack.tensorflow),
        "cuda": str(stack.cuda),
        "cudnn": lock.cudnn.series if lock.cudnn else str(stack.cudnn),
        "libraries": lock.libraries,
        "nvidia": _nvidia_versions(lock),
        "constraints": _bounds(stack, lock),
        "source": f"git+https://github.com/{owner}/homebrew-{tap}",
        "memory_growth": [str(card) for card in matrix.cuda[stack.cuda].memory_growth],
    }
    if stack.runtime:
        facts |= {"runtime": str(stack.runtime), "needs_proof": True}
    if stack.for_several_cards:
        facts["for_several_cards"] = stack.for_several_cards
    return facts


def _package(matrix: Matrix, row: Row, lock: Lock, known_pythons: pythons.Pythons) -> StackPackage:
    name = Name(row.id)
    stack = matrix.stacks[name]
    constraints = _bounds(stack, lock)
    if not stack.recipe:
        constraints.insert(0, f"{matrix.tensorflow[stack.tensorflow].package}=={stack.tensorflow}")
    record = _facts(matrix, name, lock) | {"title": row.title, "serves": _served(row)}
    cells = {card: cell.at_best for card, cell in row.verdicts.items()}
    if from_ptx := [card for card, cell in cells.items() if cell.from_ptx]:
        record["from_ptx"] = from_ptx
    if on_request := [card for card, cell in cells.items() if cell.forward_compatible]:
        record["on_request"] = on_request
    return StackPackage(
        pythons=[str(version) for version in known_pythons.of(stack)],
        constraints=constraints,
        files={DESCRIPTION: description_text(record)},
        refusal=_why_no_package(stack),
    )


def _served(row: Row) -> dict[str, Any]:
    """Returns what the stack serves for any request. A plan adds its own cards."""
    cards = {
        card: verdict.driver
        for card, verdict in row.verdicts.items()
        if not (verdict.why or verdict.warning or verdict.adapted)
    }
    return {"cards": cards, "machines": [kind for kind in MACHINES if kind not in row.virtual]}


def _bounds(stack: Stack, lock: Lock) -> list[str]:
    nvidia = _nvidia_versions(lock)
    return [str(spec) for spec in stack.pip if Requirement(spec).name not in nvidia]


def _nvidia_versions(lock: Lock) -> dict[str, str]:
    return {
        str(package.name): str(package.version)
        for package in lock.pip
        if package.name.startswith("nvidia-")
    }


def _why_no_package(stack: Stack) -> str | None:
    if stack.recipe:
        return "it is compiled on the machine that installs it"
    if stack.runtime:
        return "it is put together from two wheels, which pip would install over each other"
    if stack.libraries is not Supplier.PIP or stack.system is not System.LINUX:
        return f"the Python index has no CUDA {stack.cuda}"
    return None
