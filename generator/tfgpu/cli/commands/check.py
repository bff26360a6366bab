"""`tfgpu check`"""

from argparse import Namespace

from tfgpu.cli.arguments import changes, matrix_folder, out_options
from tfgpu.errors import TfgpuError
from tfgpu.files.yaml_tree import Problems
from tfgpu.model import matrix as matrices

options = out_options


def check(arguments: Namespace) -> int:
    """Exit 1 when a generated file, or the result of a rehearsal, is stale."""
    _, change = changes(arguments)
    folder, problems, complaints = matrix_folder(arguments), Problems(), []
    locks = matrices.load_locks(folder, matrices.load(folder, problems), problems)
    if stale := " ".join(
        name for name, lock in locks.items() if lock.rehearsals != lock.current_rehearsals
    ):
        complaints.append(
            f"These rehearsals are stale, since the packages have changed. Run: tfgpu rehearse {stale}"
        )
    if change:
        names = "".join(f"\n  {name}" for name in (*change.write, *change.remove))
        complaints.append(
            f"These files do not match the matrix. Run `make formulae` and commit the result.{names}"
        )
    if complaints:
        raise TfgpuError("\n".join(complaints))
    print("The tap is up to date.")
    return 0
