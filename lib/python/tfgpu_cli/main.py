"""Finds the command, reads its arguments, and turns errors into messages and exit codes."""

import argparse
import importlib
import os
import re
import sys
from types import ModuleType
from typing import Any, Dict, List, NoReturn, Optional, Sequence

from tfgpu_cli import __version__, console, reader
from tfgpu_cli.commands import FOR_MAINTAINERS, FOR_USERS
from tfgpu_cli.errors import InputError, TfgpuError, UsageError

# A shell reports 128 plus the signal's number for a program that SIGINT or SIGPIPE ended.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(argv: Optional[Sequence[str]] = None) -> int:
    """Runs the command that `argv` or else the command line names, and returns its exit code."""
    if argv is not None:
        with console.filtered_output():
            return _run(list(argv))
    # In the C locale Python 3.6 prints only ASCII, and in the others no Python prints a path that
    # is not UTF-8.
    sys.stdout = open(  # noqa: SIM115
        1, "w", buffering=1, encoding="utf-8", errors="surrogateescape", closefd=False
    )
    console.filter_output()
    # No program that a command starts, or that one starts in turn, comes from the current folder.
    os.environ["PATH"] = reader.absolute_folders(os.environ.get("PATH", os.defpath))
    return _run(sys.argv[1:])


def generator_module(name: str, feature: str) -> ModuleType:
    """Imports a part of the generator, or says why `feature` cannot run here."""
    cause = "this is Python {}.{}".format(*sys.version_info)
    if sys.version_info >= (3, 11):
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            cause = f"{error.name} is not installed"
    raise TfgpuError(
        f"{feature} is for maintainers, and needs Python 3.11 or later with tfgpu's dependencies; "
        f"{cause}. In a checkout, `make formulae` sets that up as .venv/bin/tfgpu."
    )


def _run(words: List[str]) -> int:
    try:
        exit_code = _dispatch(words)
        sys.stdout.flush()
        return exit_code
    except TfgpuError as error:
        if "--json" in words:
            console.print_json(error.to_json())
        console.error(str(error))
        return error.exit_code
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED


def _dispatch(words: List[str]) -> int:
    if words[:1] == ["--version"]:
        print(f"tfgpu {__version__}")
        return 0
    program = reader.current().program
    if not words or words[0] in ("help", "-h", "--help"):
        if len(words) < 2 or words[1].startswith("-"):
            print(_help(program))
            return 0
        words = [words[1], "--help"]
    name = words[0]
    if name in FOR_USERS:
        return _run_users_command(program, words)
    if name in _maintainers_commands():
        return _run_maintainers_command(program, words)
    known = ", ".join([*FOR_USERS, *_maintainers_commands()])
    raise InputError(f'`{program}` has no command "{name}". It has {known}.')


def _run_users_command(program: str, words: List[str]) -> int:
    name = words[0]
    command = importlib.import_module(f"tfgpu_cli.commands.{name}")
    parser = _Parser(f"{program} {name}", command.run.__doc__)
    # A command that starts this program again passes these words on.
    parser.set_defaults(argv=words)
    command.options(parser)
    if "-h" in words or "--help" in words:
        print(_capitalized(parser.format_help()))
        return 0
    try:
        return int(command.run(parser.parse_in_any_order(words[1:])))
    except UsageError as error:
        raise _with_usage(error, parser) from None


def _run_maintainers_command(program: str, words: List[str]) -> int:
    name = words[0]
    command = generator_module(f"tfgpu.cli.commands.{name}", f"`{name}`")
    run = getattr(command, name)
    parser = argparse.ArgumentParser(f"{program} {name}", description=run.__doc__)
    command.options(parser)
    try:
        return int(run(parser.parse_args(words[1:])))
    except UsageError as error:
        raise _with_usage(error, parser) from None


def _maintainers_commands() -> Dict[str, str]:
    """Returns no commands when this program was started from a tap, which has no generator."""
    if "tfgpu" in sys.modules:
        return FOR_MAINTAINERS
    return {}


def _help(program: str) -> str:
    lines = [
        f"Usage: {program} COMMAND [options]",
        "",
        "Gets you a TensorFlow that runs on your NVIDIA card.",
        *_listed("Commands", FOR_USERS),
        *_listed("For maintainers of the tap", _maintainers_commands()),
        "",
        f"`{program} help COMMAND` lists a command's options, and --version prints the version.",
        "Exit codes: 0 done; 1 refused or failed; 2 the input cannot be read.",
    ]
    return "\n".join(lines)


def _listed(heading: str, commands: Dict[str, str]) -> List[str]:
    rows = [f"{name:10}{summary}" for name, summary in commands.items()]
    return console.section(f"\n{heading}", rows)


def _with_usage(error: UsageError, parser: argparse.ArgumentParser) -> InputError:
    return InputError(f"{error}\n{_capitalized(parser.format_usage())}")


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip()


class _Parser(argparse.ArgumentParser):
    """Raises our own error where argparse would exit, so that --json gets its answer."""

    def __init__(self, program: str, description: Optional[str]) -> None:
        self._positional_names: List[str] = []
        super().__init__(program, description=description)

    def add_argument(self, *names: str, **settings: Any) -> argparse.Action:
        action = super().add_argument(*names, **settings)
        if not action.option_strings:
            self._positional_names.append(action.dest)
        return action

    def parse_in_any_order(self, words: List[str]) -> argparse.Namespace:
        """Parses like `parse_args`, but also takes an optional positional after the options.

        Python 3.6 has no `parse_intermixed_args`.
        """
        arguments, left_over = self.parse_known_args(words)
        unfilled = [
            name
            for name in self._positional_names
            if getattr(arguments, name) is self.get_default(name)
        ]
        for word in left_over:
            if word.startswith("-") and word != "-":
                raise UsageError(f"Invalid option: {word}.")
            if not unfilled:
                raise UsageError(f'"{word}" is one argument too many.')
            setattr(arguments, unfilled.pop(0), word)
        return arguments

    def error(self, message: str) -> NoReturn:
        cause = re.sub("^the following arguments are required", "An argument is missing", message)
        raise UsageError(f"{_capitalized(cause)}.")
