"""The `tfgpu` command."""

import argparse
import importlib
import json
import os
import pkgutil
import sys
from collections.abc import Sequence

from tfgpu.cli import commands
from tfgpu.errors import TfgpuError


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        code: int = arguments.run(arguments)
        sys.stdout.flush()
        return code
    except TfgpuError as error:
        if getattr(arguments, "json", False):
            print(json.dumps({"error": str(error), "reasons": [str(error)]}, indent=2))
        print(f"Error: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        print("Interrupted. No file was left half-written.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tfgpu", description="Writes the tfgpu Homebrew tap from its matrix.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        run = getattr(module, found.name)
        command = subparsers.add_parser(found.name, help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        module.options(command)
    return parser
