"""`tfgpu setup`. This file runs on Python 3.6, and finds a Python for the rest."""

import argparse

from tfgpu_cli.commands import request_options
from tfgpu_cli.setup import restart


def options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", metavar="DIR", help="the project; by default, this folder")
    add(
        "-r",
        "--requirements",
        action="append",
        metavar="FILE",
        help="follow this file, of any kind that setup reads",
    )
    add(
        "--group",
        action="append",
        metavar="NAME",
        help="also install this extra or dependency group",
    )
    add("--venv", metavar="PATH", help="make the environment here; by default, DIR/.venv")
    add("--python", metavar="X.Y", help="this Python and no other")
    add(
        "--nearest",
        action="store_true",
        help="take the nearest release that runs, and relax the pins in its way",
    )
    add(
        "--as-of",
        metavar="DATE",
        help="take unpinned packages from this day, such as 2022-05-15, or from today",
    )
    add(
        "--dry-run",
        action="store_true",
        help="say what would be done; nothing is downloaded or written",
    )
    add(
        "--no-install-project",
        action="store_true",
        help="do not install the project's own package, and so do not run its build",
    )
    add(
        "--lock",
        action="store_true",
        help="write pylock.tfgpu.toml, from which later runs take the same packages",
    )
    add("--no-verify", action="store_true", help="do not run verify at the end")
    add(
        "--trust-project",
        action="store_true",
        help="for this run, let the project's files turn TLS checks off and use your variables",
    )
    add("--reset", action="store_true", help="forget the options of earlier runs")
    add("--json", action="store_true", help="print the result as JSON")
    request_options.declare(parser)


def run(arguments: argparse.Namespace) -> int:
    """Read a project's files and code, and make an environment with the Python, TensorFlow, CUDA
    and other packages that run it on your card. It needs no Homebrew, root or conda, and edits
    none of the project's files. Options are remembered for the next run, until --reset.
    """
    status = restart.ensure_dependencies(arguments.argv)
    if status is not None:
        return status
    from tfgpu_cli.setup.command import set_up
    from tfgpu_cli.setup.options import SetupOptions

    return set_up(
        SetupOptions(
            request=request_options.read(arguments),
            typed_request=request_options.read(arguments, variables={}),
            words=tuple(arguments.argv[1:]),
            folder=arguments.folder,
            requirements=tuple(arguments.requirements or ()),
            groups=tuple(arguments.group or ()),
            venv=arguments.venv,
            python=arguments.python,
            nearest=arguments.nearest,
            as_of=arguments.as_of,
            dry_run=arguments.dry_run,
            verify=not arguments.no_verify,
            json=arguments.json,
            trust_project=arguments.trust_project,
            reset=arguments.reset,
            no_install_project=arguments.no_install_project,
            lock=arguments.lock,
        )
    )
