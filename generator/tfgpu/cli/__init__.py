"""The `tfgpu` command."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from tfgpu.cli import commands
from tfgpu.errors import TfgpuError
from tfgpu.model.stack import Family, System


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

    def add(name: str, *, matrix: bool = True, as_json: bool = False) -> argparse.ArgumentParser:
        run = getattr(commands, name)
        command = subparsers.add_parser(name, help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        if matrix:
            text = "the matrix (default: ./matrix, or else the tap's, or else tfgpu's own)"
            command.add_argument("--matrix", type=Path, metavar="DIR", help=text)
        if as_json:
            command.add_argument("--json", action="store_true", help="print the answer as JSON")
        return command

    for name in ("render", "check"):
        text = "the tap's folder (default: the one that holds the matrix)"
        add(name).add_argument("--out", type=Path, metavar="DIR", help=text)

    explain = add("explain", as_json=True)
    cards = explain.add_mutually_exclusive_group(required=True)
    cards.add_argument("--cc", metavar="LIST", nargs="+", help="compute capabilities, such as 8.6 or 3.0,6.1")
    cards.add_argument("--without-cuda", action="store_true", help="libtensorflow for the CPU alone")
    explain.add_argument("--driver", metavar="V", help="the NVIDIA driver, such as 535.183.01 (default: any)")
    explain.add_argument("--os", type=str.lower, choices=[each.value for each in System], default="linux")
    explain.add_argument("--source", action="store_true", help="as with --build-from-source")
    explain.add_argument("--formula", metavar="NAME", default=Family.PYTHON.value, help="(default: %(default)s)")
    for name, what in (("tensorflow", "TensorFlow"), ("cuda", "CUDA"), ("cudnn", "cuDNN")):
        explain.add_argument(f"--{name}", metavar="V", help=f"this {what} release and no other")
    explain.add_argument("--no-avx", action="store_true", help="the CPU has no AVX")

    lock = add("lock")
    lock.add_argument("stacks", nargs="*", metavar="STACK", help="(default: all)")
    lock.add_argument("--upgrade", action="store_true", help="take the newest packages that fit")

    add("outdated", as_json=True)
    add("kernels", matrix=False, as_json=True).add_argument("file", type=Path, metavar="FILE")
    return parser
