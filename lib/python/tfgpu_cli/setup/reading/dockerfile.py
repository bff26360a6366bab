"""The image that a Dockerfile starts from, and what it installs."""

import json
import re
import shlex
from collections.abc import Iterator

from packaging.requirements import Requirement

from tfgpu_cli.setup.reading import images, install_commands, limits
from tfgpu_cli.setup.reading.files import Location, ProjectFile
from tfgpu_cli.setup.reading.listing import Listing, ProjectRequirement
from tfgpu_cli.setup.reading.requirements import logical_lines

# $NAME, ${NAME}, ${NAME:-default} or ${NAME:+alternative}
_VARIABLE = re.compile(
    r"\$(\{(?P<braced>\w++)(:?(?P<operator>[-+])(?P<word>[^}]*+))?\}|(?P<bare>\w+))"
)
_HEREDOC = re.compile(r"(?<!\S)<<-?([A-Za-z_]\w*)")


def read(file: ProjectFile, listing: Listing) -> None:
    values: dict[str, str] = {}
    heredoc_ends: list[str] = []
    for number, line in logical_lines(_without_gaps(file.lines)):
        location = file.at(number)
        unquoted = re.sub(r"[\"']", "", line)
        words = [word for word in unquoted.split() if not word.startswith("--")]
        if not words:
            continue
        instruction = words[0].upper()

        # The lines of a heredoc are a script's, where `from tensorflow import` is no instruction.
        if heredoc_ends:
            if line == heredoc_ends[0]:
                del heredoc_ends[0]
            _add_command(line, values, location, listing)
        elif instruction in ("RUN", "COPY", "ADD"):
            heredoc_ends = _HEREDOC.findall(unquoted)
            if instruction == "RUN":
                _add_command(line[len("RUN") :].strip(), values, location, listing)
        elif instruction == "ARG":
            for word in words[1:]:
                listing.count_entry(location, word)
                name, _, value = word.partition("=")
                values[name] = _expand(value, values, location) or values.get(name, "")
        elif instruction == "ENV":
            _add_variables(line, values, location, listing)
        elif instruction == "FROM" and words[1:]:
            listing.count_entry(location, words[1])
            _add_image(_expand(words[1], values, location), location, listing)
    install_commands.keep_last(listing)


def _without_gaps(lines: list[str]) -> Iterator[str]:
    """Lets a continued instruction go on over comments and empty lines, as Docker does."""
    is_continued = False
    for line in lines:
        if line.strip()[:1] not in ("", "#"):
            is_continued = line.rstrip().endswith("\\")
        elif is_continued:
            line = "\\"
        yield line


def _add_variables(line: str, values: dict[str, str], location: Location, listing: Listing) -> None:
    """Adds `ENV NAME value` or `ENV A=1 B="2 3"`, unless a value is too odd to be a version."""
    listing.count_entry(location)
    if len(line) > limits.VALUE_LENGTH.most:
        return
    try:
        words = shlex.split(line)[1:]
        if words and "=" not in words[0]:
            words = [f"{words[0]}={' '.join(words[1:])}"]
        for word in words:
            name, _, value = word.partition("=")
            values[name] = _expand(value, values, location, keep_unknown=True)
    except (ValueError, limits.LimitError):
        return


def _add_command(
    command: str, values: dict[str, str], location: Location, listing: Listing
) -> None:
    if not install_commands.is_in(command):
        return
    command = re.sub(r"^(--\S+\s+)+", "", command)
    if command.startswith('["'):
        try:
            command = shlex.join(map(str, json.loads(command)))
        except ValueError:
            listing.skip(command, location, "setup cannot read this command")
            return
    listing.count_steps(location, command.count("$"))
    expanded = _VARIABLE.sub(lambda match: _value_of(match, values) or match[0], command)
    listing.files.budget.spend(limits.TOTAL_BYTES, location, len(expanded))
    install_commands.add(expanded, location, listing)


def _add_image(image: str, location: Location, listing: Listing) -> None:
    if "tensorflow" not in image:
        return
    if requirement := images.requirement_for(image):
        listing.requirements.append(ProjectRequirement(Requirement(requirement), location))
    else:
        listing.skip(f"FROM {image}", location, "its tag names no release of TensorFlow")


def _expand(
    text: str, values: dict[str, str], location: Location, keep_unknown: bool = False
) -> str:
    def value_of(match: re.Match[str]) -> str:
        value = _value_of(match, values)
        if keep_unknown and not value:
            return match[0]
        return value

    limits.CLAUSES.check(text.count("$"), location)
    expanded = _VARIABLE.sub(value_of, text)
    limits.VALUE_LENGTH.check(len(expanded), location)
    return expanded


def _value_of(variable: re.Match[str], values: dict[str, str]) -> str:
    value = values.get(variable["braced"] or variable["bare"], "")
    if variable["operator"] == "+":
        return value and variable["word"]
    return value or variable["word"] or ""
