"""The options that several commands share, and what they name."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tfgpu.files import assets, document, tap
from tfgpu.model.facts import Name
from tfgpu.model.matrix import Matrix
from tfgpu.writing import rendering
from tfgpu_cli.errors import InputError


def matrix_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--matrix",
        type=Path,
        metavar="DIR",
        help="the matrix (default: ./matrix, or else the tap's, or else tfgpu's own)",
    )


def json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the answer as JSON")


def out_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="the tap's folder (default: the one that holds the matrix)",
    )


def tell(progress: str) -> None:
    """Print a line of progress, apart from the command's answer."""
    print(progress, file=sys.stderr)


def matrix_folder(arguments: Namespace) -> Path:
    """Return the folder of the matrix that the command is to read."""
    if arguments.matrix:
        return Path(arguments.matrix)
    candidates = [Path("matrix")]
    if out := getattr(arguments, "out", None):
        # A tap's own matrix goes before the packaged one, which would overwrite it.
        candidates.append(out / "matrix")
    for folder in candidates:
        if folder.is_dir():
            return folder
    return assets.ROOT / "matrix"


def writable_matrix(arguments: Namespace) -> Path:
    """As `matrix_folder`, but never the one inside the installed package."""
    folder = matrix_folder(arguments)
    if assets.IS_PACKAGED and folder == assets.ROOT / "matrix":
        raise InputError(
            "There is no matrix here. "
            "Write a tap with `tfgpu render --out DIR`, and work in that folder."
        )
    return folder


def tap_folder(arguments: Namespace) -> Path:
    """Return the folder that the generated files belong in."""
    if arguments.out:
        return Path(arguments.out)
    matrix = writable_matrix(arguments)
    if matrix.resolve().name != "matrix":
        raise InputError(
            f"{matrix} is not a tap's matrix/ folder. Say where the tap goes, with --out."
        )
    return matrix.resolve().parent


def pending_changes(arguments: Namespace) -> tap.Changes:
    """Return what rendering would change in the tap's folder."""
    folder = tap_folder(arguments)
    return tap.changes(folder, rendering.render(matrix_folder(arguments), folder))


def named_stacks(words: list[str], matrix: Matrix) -> list[Name]:
    """Return the stacks that the words name, or all for no words. A release names its stacks."""
    if not words:
        return list(matrix.stacks)
    names: list[Name] = []
    for word in words:
        matching = [
            name
            for name, stack in matrix.stacks.items()
            if word in (name, str(stack.tensorflow), stack.tensorflow.series)
        ]
        if not matching:
            hint = document.suggestion(word, matrix.stacks)
            raise InputError(f"The matrix has no stack {word!r}; {hint}")
        names += matching
    return list(dict.fromkeys(names))
