"""`tfgpu kernels`"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

import rich

from tfgpu.cli.arguments import json_option
from tfgpu.measuring import kernels as kernel_reader


def options(parser: ArgumentParser) -> None:
    json_option(parser)
    parser.add_argument("file", type=Path, metavar="FILE")


def kernels(arguments: Namespace) -> int:
    """List the machine code and the PTX in a wheel, a conda package or a shared library."""
    libraries = kernel_reader.read(arguments.file)
    if arguments.json:
        print(json.dumps(kernel_reader.summary(libraries), indent=2))
    else:
        rich.print(kernel_reader.report(libraries))
    return 0
