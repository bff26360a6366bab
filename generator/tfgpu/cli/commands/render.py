"""`tfgpu render`"""

from argparse import Namespace

from tfgpu.cli.arguments import (
    changes,
    out_options,
)
from tfgpu.files import tap

options = out_options


def render(arguments: Namespace) -> int:
    """Write the formulae, casks, tables and pages. Offline; the same matrix gives the same bytes."""
    folder, change = changes(arguments)
    if change:
        tap.apply(folder, change)
    print(
        "\n".join(
            [
                *(f"wrote {name}" for name in change.write),
                *(f"removed {name}" for name in change.remove),
            ]
        )
        or "The tap is up to date."
    )
    return 0
