"""Finds the command, reads its arguments, and turns errors into messages and exit codes."""

import argparse
import importlib
import os
import re
import sys
from types import ModuleType
from typing import Dict, List, NoReturn, Optional, Sequence

from tfgpu_cli import console, reader
from tfgpu_cli.commands import FOR_MAINTAINERS, FOR_USERS
from tfgpu_cli.errors import InputError, TfgpuError, UsageError


def main(argv: Optional[Sequence[str]] = None) -> int:
    if argv is None:
        # In the C locale Python 3.6 prints only ASCII, and in others no Python prints a path that is not UTF-8.
        sys.stdout = open(1, "w", 1, encoding="utf-8", errors="surrogateescape", closefd=False)  # noqa: SIM115
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        code = _dispatch(words)
        sys.stdout.flush()
        return code
    except TfgpuError as error:
        if "--json" in words:
            console.print_json(error.to_json())
        console.error(str(error))
        return error.exit_code
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _dispatch(words: List[str]) -> int:
    program = reader.current().program
    # A tap has no generator.
    maintainers = FOR_MAINTAINERS if "tfgpu" in sys.modules else {}
    if not words or words[0] in ("help", "-h", "--help"):
        words = [*(word for word in words[1:2] if not word.startswith("-")), "--help"]
    name = words[0]
    if name == "--help":
        print(_help(program, maintainers))
        return 0
    if name in FOR_USERS:
        module = importlib.import_module(f"tfgpu_cli.commands.{name}")
        run = module.run
        parser: argparse.ArgumentParser = _Parser(f"{program} {name}", description=run.__doc__)
    elif name in maintainers:
        module = generator_module(f"tfgpu.cli.commands.{name}", f"`{name}`")
        run = getattr(module, name)
        parser = argparse.ArgumentParser(f"{program} {name}", description=run.__doc__)
    else:
        raise InputError(
            f'`{program}` has no command "{name}". It has {", ".join([*FOR_USERS, *maintainers])}.'
        )
    module.options(parser)
    try:
        if name in FOR_USERS and {"-h", "--help"}.intersection(words):
            print(_capitalized(parser.format_help()))
            return 0
        return int(run(parser.parse_args(words[1:])))
    except UsageError as error:
        raise InputError(f"{error}\n{_capitalized(parser.format_usage())}") from None


def generator_module(name: str, feature: str) -> ModuleType:
    """Imports a part of the generator, or says why `feature` cannot run here."""
    cause = "this is Python {}.{}".format(*sys.version_info)
    if sys.version_info >= (3, 11):
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            cause = f"{error.name} is not installed"
    raise TfgpuError(
        f"{feature} is for maintainers, and needs Python 3.11 or later with tfgpu's dependencies; {cause}. "
        "In a checkout, `make formulae` sets that up as .venv/bin/tfgpu."
    )


def _help(program: str, maintainers: Dict[str, str]) -> str:
    lines = [
        f"Usage: {program} COMMAND [options]",
        "",
        "Gets you a TensorFlow that runs on your NVIDIA card.",
    ]
    for heading, commands in (
        ("\nCommands", FOR_USERS),
        ("\nFor maintainers of the tap", maintainers),
    ):
        lines += console.section(
            heading, [f"{name:10}{summary}" for name, summary in commands.items()]
        )
    lines += ["", f"`{program} help COMMAND` lists a command's options."]
    return "\n".join(
        [*lines, "Exit codes: 0 done; 1 refused or failed; 2 the input cannot be read."]
    )


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip()


class _Parser(argparse.ArgumentParser):
    """Raises our own error, so that --json gets its answer, and lets an optional argument follow the options."""

    def parse_args(self, words: List[str]) -> argparse.Namespace:  # type: ignore[override]
        arguments, rest = self.parse_known_args(words)
        unfilled = [
            a.dest
            for a in self._get_positional_actions()
            if getattr(arguments, a.dest) is a.default
        ]
        for word in rest:
            if word.startswith("-") and word != "-":
                raise UsageError(f"Invalid option: {word}.")
            if not unfilled:
                raise UsageError(f'"{word}" is one argument too many.')
            setattr(arguments, unfilled.pop(0), word)
        return arguments

    def error(self, message: str) -> NoReturn:
        cause = re.sub("^the following arguments are required", "An argument is missing", message)
        raise UsageError(f"{_capitalized(cause)}.")
