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
from tfgpu.model.lockfile import Lock, as_json, lock_path


def options(parser: ArgumentParser) -> None:
    matrix_option(parser)
    parser.add_argument("stacks", nargs="*", metavar="STACK", help="(default: all)")
    parser.add_argument("--upgrade", action="store_true", help="take the newest packages that fit")


def lock(arguments: Namespace) -> int:
    """Pin each stack's packages by checksum, and measure their kernels. The one step that downloads."""
    folder, problems = writable_matrix(arguments), Problems()
    matrix = matrices.load(folder, problems)
    problems.raise_any()
    locker, failures = Locker(matrix, tell), []
    for name in named_stacks(arguments.stacks, matrix):
        path = lock_path(folder, name)
        old = document.read(path, Lock, problems) if path.exists() else None
        if problems:
            problems.add(
                matrix.stacks[name].where,
                f"the lock of {name} is damaged; restore it, or delete it",
            )
        problems.raise_any()
        try:
            new = locker.lock(matrix.stacks[name], old, arguments.upgrade)
        except ClientError as error:
            failures.append(f"{name} was not locked. {error}")
            continue
        verdicts.tabulate(matrix, {name: new}, problems)
        problems.raise_any()
        if new != old:
            tap.apply(path.parent, tap.Changes({path.name: as_json(new).encode()}, ()))
        print(
            f"{name}: {'unchanged' if new == old else f'locked, revision {new.revision}'}",
            flush=True,
        )
    if failures:
        raise ClientError("\n".join(failures))
    if not arguments.stacks:
        _remove_stray_locks(folder, matrix)
    return 0


def _remove_stray_locks(folder: Path, matrix: matrices.Matrix) -> None:
    for path in sorted((folder / "locks").glob("*.json")):
        if path.stem not in matrix.stacks and document.read(path, Lock, Problems()) is not None:
            tap.apply(path.parent, tap.Changes({}, (path.name,)))
            print(f"{path.stem}: no longer a stack; its lock is removed")
