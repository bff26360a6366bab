"""`tfgpu render`"""

from argparse import ArgumentParser, Namespace

from tfgpu.cli.arguments import matrix_option, out_option, pending_changes, tap_folder
from tfgpu.files import tap


def options(parser: ArgumentParser) -> None:
    matrix_option(parser)
    out_option(parser)


def render(arguments: Namespace) -> int:
    """Write the formulae, casks, tables and pages. Offline; one matrix gives the same bytes."""
    changes = pending_changes(arguments)
    if not changes:
        print("The tap is up to date.")
        return 0
    tap.apply(tap_folder(arguments), changes)
    for name in changes.write:
        print(f"wrote {name}")
    for name in changes.remove:
        print(f"removed {name}")
    return 0
