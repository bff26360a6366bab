"""`tfgpu setup`. This file runs on Python 3.6, and finds a Python for the rest."""

import argparse
import importlib.util
import os
import shutil
import sys
from typing import List

from tfgpu_cli import data, reader
from tfgpu_cli.commands import request_options
from tfgpu_cli.errors import TfgpuError

# Each module, and its package as pyproject.toml has it.
DEPENDENCIES = {
    "packaging": "packaging>=26.1",
    "rattler": "py-rattler>=0.30,<0.31",
    "rich": "rich>=13",
    "ruamel": "ruamel.yaml>=0.18",
    "uv": "uv>=0.12",
}
# The options whose values argparse stores under another name.
_OPTION_NAMES = {"file": "--from"}
_RESTARTED = "TFGPU_SETUP_RESTARTED"


def options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folder", nargs="?", default=".", metavar="DIR", help="the project; by default, this folder"
    )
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
        help="take the nearest release that runs, and loosen the pins in its way",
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
    """Read what a project asks for, and make an environment with the Python, TensorFlow, CUDA and
    other packages that run it on your card. It needs no Homebrew, root or conda, and edits none of
    the project's files.
    """
    words = _command_line(arguments)
    missing = [
        package for module, package in DEPENDENCIES.items() if not importlib.util.find_spec(module)
    ]
    if sys.version_info < (3, 11):
        _restart("this is Python {}.{}".format(*sys.version_info), ["setup", *words])
    elif missing:
        _restart(f"this Python lacks {', '.join(missing)}", ["setup", *words])
    from tfgpu_cli.setup.command import set_up
    from tfgpu_cli.setup.options import SetupOptions

    return set_up(
        SetupOptions(
            request=request_options.read(arguments),
            words=tuple(words),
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
        )
    )


def _command_line(arguments: argparse.Namespace) -> List[str]:
    """Returns the words after `setup` that parse to these arguments."""
    values = dict(vars(arguments))
    folder = values.pop("folder")
    words = []
    if folder.startswith("-"):
        words.append(os.path.join(".", folder))
    elif folder != ".":
        words.append(folder)
    for name, value in values.items():
        option = _OPTION_NAMES.get(name, "--" + name.replace("_", "-"))
        if value is True:
            words.append(option)
        elif isinstance(value, str):
            words.append(f"{option}={value}")
        elif name == "cc":  # Each use of it takes several words.
            words += [f"{option}={' '.join(card)}" for card in value or ()]
        elif value:
            words += [f"{option}={item}" for item in value]
    return words


def _restart(cause: str, words: List[str]) -> None:
    """With a Python and dependencies that uv supplies."""
    uv = shutil.which("uv") or shutil.which("uv", path=reader.search_path())
    if not uv or os.environ.get(_RESTARTED):
        install = (
            "brew install uv"
            if reader.current().has_homebrew
            else "pipx install uv, or pip install uv"
        )
        raise TfgpuError(
            f"setup needs Python 3.11 or later with tfgpu's dependencies, and {cause}. "
            f"uv can supply both: install it ({install}), and run the same command again."
        )
    given = os.environ.get
    variables = {
        "UV_SYSTEM_CERTS": "1",
        "UV_DEFAULT_INDEX": given("PIP_INDEX_URL") or given("HOMEBREW_PIP_INDEX_URL"),
        "SSL_CERT_FILE": given("HOMEBREW_TFGPU_CA_BUNDLE"),
    }
    variables = {
        **variables,
        **os.environ,
        _RESTARTED: "1",
        "TFGPU_PROGRAM": reader.current().program,
    }
    command = [uv, "run", "--no-project", "--isolated", "--python", ">=3.11"]
    command += [f"--with={package}" for package in DEPENDENCIES.values()]
    command += ["python", "-BI", str(data.ROOT / "lib/python/tfgpu_cli"), *words]
    os.execve(uv, command, {name: value for name, value in variables.items() if value})
