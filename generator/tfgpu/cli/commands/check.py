"""`tfgpu check`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tfgpu.cli.arguments import matrix_folder, matrix_option, out_option, pending_changes
from tfgpu.files.yaml_tree import Problems
from tfgpu.model import matrix as matrices
from tfgpu.model import names, releases
from tfgpu_cli.errors import TfgpuError


def options(parser: ArgumentParser) -> None:
    matrix_option(parser)
    out_option(parser)


def check(arguments: Namespace) -> int:
    """Exit 1 when a generated file, a rehearsal or the table of names is stale."""
    changes = pending_changes(arguments)
    complaints = []
    if stale := _stacks_with_stale_rehearsals(matrix_folder(arguments)):
        complaints.append(
            "These rehearsals are stale, since the packages have changed. "
            f"Run: tfgpu rehearse {' '.join(stale)}"
        )
    if unmeasured := _series_without_names(matrix_folder(arguments)):
        complaints.append(
            f"The names of these series are not measured. Run: tfgpu names {' '.join(unmeasured)}"
        )
    if changes:
        complaints.append(
            "These files do not match the matrix. Run `make formulae` and commit the result."
        )
        complaints += [f"  {name}" for name in (*changes.write, *changes.remove)]
    if complaints:
        raise TfgpuError("\n".join(complaints))
    print("The tap is up to date.")
    return 0


def _stacks_with_stale_rehearsals(folder: Path) -> list[str]:
    problems = Problems()  # Rendering has shown that there are none.
    locks = matrices.load_locks(folder, matrices.load(folder, problems), problems)
    return [name for name, lock in locks.items() if lock.rehearsals != lock.current_rehearsals]


def _series_without_names(folder: Path) -> list[str]:
    """Return the series that names.json lacks. A matrix may do without that file."""
    if not (folder / names.FILE).exists():
        return []
    measured = names.load(folder).wheels
    served = releases.serving_stacks(matrices.load(folder, Problems()))
    return [series for series in served if series not in measured]
