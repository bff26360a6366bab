"""`tfgpu lock`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tfgpu.cli.arguments import matrix_option, named_stacks, tell, writable_matrix
from tfgpu.errors import ClientError
from tfgpu.files import document, tap
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import verdicts
from tfgpu.measuring.locking import Locker
from tfgpu.model import matrix as matrices
from tfgpu.model.facts import Name
from tfgpu.model.lockfile import Lock, as_json, lock_path
from tfgpu.model.matrix import Matrix


def options(parser: ArgumentParser) -> None:
    matrix_option(parser)
    parser.add_argument("stacks", nargs="*", metavar="STACK", help="(default: all)")
    parser.add_argument("--upgrade", action="store_true", help="take the newest packages that fit")


def lock(arguments: Namespace) -> int:
    """Pin each stack's packages by checksum, and measure their kernels. Downloads them."""
    folder = writable_matrix(arguments)
    problems = Problems()
    matrix = matrices.load(folder, problems)
    problems.raise_any()

    failures = []
    for name in named_stacks(arguments.stacks, matrix):
        try:
            _lock_stack(matrix, name, lock_path(folder, name), arguments.upgrade)
        except ClientError as error:
            failures.append(f"{name} was not locked. {error}")
    if failures:
        raise ClientError("\n".join(failures))
    if not arguments.stacks:
        _remove_stray_locks(folder, matrix)
    return 0


def _lock_stack(matrix: Matrix, name: Name, path: Path, upgrade: bool) -> None:
    stack = matrix.stacks[name]
    problems = Problems()
    old = document.read_if_present(path, Lock, problems)
    if problems:
        problems.add(stack.where, f"the lock of {name} cannot be read; restore it, or delete it")
    problems.raise_any()

    new = Locker(matrix, tell).lock(stack, old, upgrade)
    verdicts.tabulate(matrix, {name: new}, problems)  # This reports a lock that serves no card.
    problems.raise_any()
    if new == old:
        print(f"{name}: unchanged", flush=True)
    else:
        tap.write_file(path, as_json(new))
        print(f"{name}: locked, revision {new.revision}", flush=True)


def _remove_stray_locks(folder: Path, matrix: Matrix) -> None:
    """Remove the locks whose stacks have gone. A file that does not read as a lock is spared."""
    for path in sorted((folder / "locks").glob("*.json")):
        if path.stem in matrix.stacks:
            continue
        if document.read(path, Lock, Problems()) is not None:
            tap.apply(path.parent, tap.Changes(write={}, remove=(path.name,)))
            print(f"{path.stem}: no longer a stack; its lock is removed")
