"""`tfgpu check`"""

from argparse import ArgumentParser, Namespace

from tfgpu.cli.arguments import changes, out_options
from tfgpu.errors import TfgpuError


def options(parser: ArgumentParser) -> None:
    out_options(parser)


def check(arguments: Namespace) -> int:
    """Exit 1 when a generated file is stale."""
    _, change = changes(arguments)
    if change:
        names = "".join(f"\n  {name}" for name in (*change.write, *change.remove))
        raise TfgpuError(f"These files do not match the matrix. Run `make formulae` and commit the result.{names}")
    print("The tap is up to date.")
    return 0
