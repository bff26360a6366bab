"""Each stack as the Python package tfgpu-stack. `tfgpu export`, a venv and a keg take their facts from here."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement

from tfgpu.files import output
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging.plan import title
from tfgpu.judging.verdicts import Row, Table
from tfgpu.model import matrix as matrices
from tfgpu.model import pythons
from tfgpu.model.facts import Name
from tfgpu.model.lockfile import Lock
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import Stack, Supplier, System
from tfgpu_cli.projects import export as exports
from tfgpu_cli.projects.export import HEADING
from tfgpu_cli.projects.package import DESCRIPTION, SENTENCES, code, description_text
from tfgpu_cli.projects.patches import Allowed

__all__ = [
    "DESCRIPTION",
    "HEADING",
    "SENTENCES",
    "StackPackage",
    "code",
    "description",
    "export",
    "files",
    "load",
]

_FORMAT = 1


@dataclass(frozen=True)
class StackPackage:
    """`files` is what the package has besides the code. A stack with a `refusal` has only its description.

    `constraints` keep TensorFlow working in a venv. `refusal` is why the stack cannot be exported.
    """

    pythons: list[str]
    constraints: list[str]
    files: dict[str, str]
    refusal: str | None


def files(folder: Path, matrix: Matrix, table: Table, problems: Problems) -> dict[str, str]:
    """The generated files, by their path in the tap."""
    stacks = {
        name: vars(each)
        | {"files": {DESCRIPTION: each.files[DESCRIPTION]}}  # The rest depends on the request.
        for name, each in load(folder, matrix, table, problems).items()
    }
    return {"lib/data/packages.json": output.json_file({"stacks": stacks}, levels=3)}


def load(
    folder: Path, matrix: Matrix, table: Table, problems: Problems
) -> Mapping[str, StackPackage]:
    known = pythons.load(folder, problems)
    locks = matrices.load_locks(
        folder, matrix, Problems()
    )  # The table's maker has reported on them.
    return {row.id: _package(matrix, row, locks[Name(row.id)], known) for row in table.stacks}


def export(package: StackPackage, folder: Path) -> None:
    exports.write(package.files, folder)


def description(matrix: Matrix, name: Name, lock: Lock, stack_title: str = "") -> str:
    """The file DESCRIPTION, which lib/python/tfgpu_stack/stack.py reads."""
    stack = matrix.stacks[name]
    record = {
        "format": _FORMAT,
        "id": name,
        "title": stack_title or name,
        "package": matrix.tensorflow[stack.tensorflow].package,
        "tensorflow": str(stack.tensorflow),
        "cuda": str(stack.cuda),
        "cudnn": lock.cudnn.series if lock.cudnn else str(stack.cudnn),
        "libraries": lock.libraries,
        "nvidia": _nvidia(lock),
        "constraints": _bounds(stack, lock),
        "source": "git+https://github.com/{}/homebrew-{}".format(*str(matrix.tap).split("/")),
    }
    return description_text(record)


def _package(matrix: Matrix, row: Row, lock: Lock, known: pythons.Pythons) -> StackPackage:
    stack = matrix.stacks[Name(row.id)]
    versions = [str(each) for each in known.of(stack)]
    pin = (
        []
        if stack.recipe
        else [f"{matrix.tensorflow[stack.tensorflow].package}=={stack.tensorflow}"]
    )
    texts = {DESCRIPTION: description(matrix, Name(row.id), lock, title(row))}
    cause = _why_no_package(stack)
    if not cause:
        allowed = Allowed(f"=={stack.tensorflow}", _bounds(stack, lock), versions)
        texts = exports.texts(json.loads(texts[DESCRIPTION]), allowed, row.revision)
    return StackPackage(versions, [*pin, *_bounds(stack, lock)], texts, cause)


def _bounds(stack: Stack, lock: Lock) -> list[str]:
    return [str(spec) for spec in stack.pip if Requirement(spec).name not in _nvidia(lock)]


def _nvidia(lock: Lock) -> dict[str, str]:
    return {
        str(each.name): str(each.version) for each in lock.pip if each.name.startswith("nvidia-")
    }


def _why_no_package(stack: Stack) -> str | None:
    if stack.recipe:
        return "it is compiled on the machine that installs it"
    if stack.libraries is not Supplier.PIP or stack.system is not System.LINUX:
        return f"the Python index has no CUDA {stack.cuda}"
    return None
