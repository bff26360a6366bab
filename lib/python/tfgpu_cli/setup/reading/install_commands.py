"""`pip install` and `conda install` in a line of shell, from a Dockerfile, cog.yaml or notebook.

Such a line was written for another machine. So what cannot be made sense of here is listed, and
is never an error.
"""

import itertools
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import conda_specs, file_names, limits
from tfgpu_cli.setup.reading.files import Location
from tfgpu_cli.setup.reading.listing import Listing
from tfgpu_cli.setup.reading.merging import Merged
from tfgpu_cli.setup.reading.requirements import LineReader

_PIP = re.compile(r"(.*/)?pip[\d.]*|\$\{?PIP\w*\}?")
_CONDA = re.compile(r"(.*/)?(conda|mamba|micromamba)")
_SEPARATORS = ";&|()"
_REDIRECTION = re.compile(r"\d?>>?([^=].*)?|<<?([^=].*)?")
_VARIABLE = re.compile(r"[$`{]")
_LONGEST_COMMAND = 20_000

_FILE_OPTIONS = ("-r", "--requirement", "-c", "--constraint")
_INDEX_OPTIONS = ("-i", "--index-url", "--extra-index-url", "-f", "--find-links", "--trusted-host")
_WITH_VALUE = re.compile(
    r"""
    -[rceiftCp] | --( requirement|constraint|editable|(extra-)?index-url|find-links|trusted-host
    | target|prefix|root|src|log|cert|client-cert|cache-dir|proxy|retries|(default-)?timeout|python
    | platform|python-version|implementation|abi|upgrade-strategy|index-strategy|progress-bar
    | use-(feature|deprecated)|(global|install|build)-option|config-settings|root-user-action
    | exists-action|(no|only)-binary|link-mode|report|group|extra )
    """,
    re.VERBOSE,
)
_CONDA_WITH_VALUE = (
    "-c",
    "--channel",
    "-n",
    "--name",
    "-p",
    "--prefix",
    "-f",
    "--file",
    "--solver",
)
# These change what is installed. The other options only say how.
_FOR_ONE_COMMAND = ("--pre", "--no-deps", "--no-binary", "--only-binary", "--no-index")


def is_in(text: str) -> bool:
    """Returns whether a text may have such a command. It is far quicker than `add`."""
    has_verb = "install" in text or "create" in text
    return has_verb and any(program in text for program in ("pip", "PIP", "conda", "mamba"))


def add(line: str, location: Location, listing: Listing) -> None:
    """Adds what a line installs. A variable in it is never filled in from the user's."""
    if not is_in(line):
        return
    listing.count_steps(location, 1 + len(line) // 20)
    try:
        commands = list(_commands(line))
    except ValueError:
        listing.skip(line, location, "setup cannot read this command")
        return
    for words in commands:
        if words[0] in ("echo", "printf"):
            continue
        if arguments := _after(words, _PIP, ("install",)):
            _add_pip(arguments, location, listing)
        elif arguments := _after(words, _CONDA, ("install", "create")):
            _add_conda(arguments, location, listing)
        elif "-c" in words[:-1] and re.fullmatch(r"(.*/)?(ba)?sh", words[0]):
            add(words[words.index("-c") + 1], location, listing)


def keep_last(listing: Listing) -> None:
    """Lets each install replace the earlier ones that it contradicts, as when they are run."""
    merged = Merged(listing.files.budget)
    for entry in reversed(listing.requirements):
        merged.add_beside([entry])
    listing.requirements[:] = reversed(merged.requirements)
    listing.untranslated += merged.overruled


def _commands(line: str) -> Iterator[list[str]]:
    """Yields the words of each simple command, up to any redirection."""
    if len(line) > _LONGEST_COMMAND:
        raise ValueError(line)
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace_split = True
    # A URL may have #egg=.
    lexer.commenters = ""
    for is_separator, run in itertools.groupby(lexer, lambda word: not word.strip(_SEPARATORS)):
        words = list(itertools.takewhile(lambda word: not _REDIRECTION.fullmatch(word), run))
        if words and not is_separator:
            yield words


def _after(words: list[str], program: re.Pattern[str], verbs: tuple[str, ...]) -> list[str]:
    """Returns a command's arguments, also behind `sudo`, `python -m` or `uv`."""
    for position, word in enumerate(words):
        if word in verbs:
            before = [earlier for earlier in words[:position] if not earlier.startswith("-")]
            # An option's value may stand between the program and its verb.
            if any(program.fullmatch(earlier) for earlier in before[-3:]):
                return words[position + 1 :]
            break
    return []


def _add_pip(arguments: list[str], location: Location, listing: Listing) -> None:
    pairs = list(_options_and_packages(arguments))
    for option, value in pairs:
        # Without its index, a private package would be looked for on the public one.
        if option in _INDEX_OPTIONS and _VARIABLE.search(value):
            command = " ".join(["pip install", *arguments])
            listing.skip(command, location, "setup does not know the value of its variable")
            return
    for option, value in pairs:
        text = f"{option} {value}".strip()
        try:
            _add_pip_argument(option, value, location, listing)
        except limits.LimitError:
            raise
        except InputError as error:
            listing.skip(text, location, str(error).removeprefix(f"{location}: ").split(". ")[0])


def _options_and_packages(arguments: list[str]) -> Iterator[tuple[str, str]]:
    """Yields each option with its value. A package has the option ""."""
    words = list(arguments)
    while words:
        word = words.pop(0)
        if not word.startswith("-"):
            # As in `tensorflow == 1.15`.
            while words and (words[0].startswith(tuple("=<>!")) or word.endswith(tuple("=<>"))):
                word += words.pop(0)
            yield "", word.rstrip(",")
            continue
        option, _, value = word.partition("=")
        if short := re.fullmatch(r"-[qvUI]*([rceift])(.*)", word):
            option = f"-{short[1]}"
            value = short[2]
        if _WITH_VALUE.fullmatch(option) and words and not value:
            value = words.pop(0)
        yield option, value


def _add_pip_argument(option: str, value: str, location: Location, listing: Listing) -> None:
    text = f"{option} {value}".strip()
    reader = LineReader(listing, listing.path.parent, as_additions=True)
    is_package = option in ("", "-e", "--editable")
    if option in _FOR_ONE_COMMAND:
        listing.skip(text, location, "it is for one command, and setup installs all at once")
    elif not (is_package or option in _FILE_OPTIONS or option in _INDEX_OPTIONS):
        return
    elif _VARIABLE.search(value):
        listing.skip(text, location, "setup does not know the value of its variable")
    elif option in _INDEX_OPTIONS or "://" in value.replace("file://", ""):
        reader.add(text, location)
    elif option or re.match(r"[.~]|[^@;]*/|.*\.(whl|tar\.gz|zip)$", value):
        _add_path(option, value, location, reader)
    elif not re.match(r"pip\b(?![-_.])", value):
        reader.add(value, location)


def _add_path(option: str, value: str, location: Location, reader: LineReader) -> None:
    listing = reader.listing
    text = f"{option} {value}".strip()
    written, _, extras = value.removesuffix("]").partition("[")
    path = _in_project(written, listing)
    if not path:
        listing.skip(text, location, "it is not among the project's files")
    elif option in _FILE_OPTIONS:
        if not file_names.is_optional(path.name):
            reader.add(f"{option} {path}", location)
    elif os.path.isdir(path):
        needed = [extra for extra in extras.split(",") if not file_names.is_optional(extra)]
        reader.add_own_package(text, path, location, needed)
    else:
        reader.add(str(path), location)


def _in_project(written: str, listing: Listing) -> Path | None:
    """Returns the project's file that a path on another machine ends with."""
    parts = [part for part in PurePosixPath(written).parts if part not in ("/", "..")]
    limits.NESTING.check(len(parts), listing.name)
    for start in range(len(parts) or 1):
        for folder in (listing.files.folder, listing.path.parent):
            if os.path.exists(path := folder.joinpath(*parts[start:])):
                return path.absolute()
    return None


def _add_conda(arguments: list[str], location: Location, listing: Listing) -> None:
    for before, word in itertools.pairwise(["", *arguments]):
        if not word.startswith("-") and before not in _CONDA_WITH_VALUE:
            listing.count_entry(location, word)
            conda_specs.add(word, location, listing)
