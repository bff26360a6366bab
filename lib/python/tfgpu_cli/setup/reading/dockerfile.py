"""The TensorFlow image that a Dockerfile starts from."""

import re

from packaging.requirements import Requirement

from tfgpu_cli.setup.reading import limits
from tfgpu_cli.setup.reading.files import Location, ProjectFile
from tfgpu_cli.setup.reading.listing import Listing, ProjectRequirement
from tfgpu_cli.setup.reading.requirements import logical_lines

_IMAGE = re.compile(
    r"([^@]*/)?tensorflow/tensorflow"
    r"(:((?P<series>\d++\.\d++)(?P<patch>\.\d++)?+|latest)[\w.-]*+)?(@.*)?",
    re.ASCII,
)
# $NAME, ${NAME}, ${NAME:-default} or ${NAME:+alternative}
_ARGUMENT = re.compile(
    r"\$(\{(?P<braced>\w++)(:?(?P<operator>[-+])(?P<word>[^}]*+))?\}|(?P<bare>\w+))"
)
_INSTALL = re.compile(r"\b(pip[\d.]*+|conda|mamba) install\b")
_HEREDOC = re.compile(r"(?<!\S)<<-?([A-Za-z_]\w*)")


def read(file: ProjectFile, listing: Listing) -> None:
    arguments: dict[str, str] = {}
    heredoc_ends: list[str] = []
    for number, line in logical_lines(file.lines):
        location = file.at(number)
        unquoted = re.sub(r"[\"']", "", line)
        words = [word for word in unquoted.split() if not word.startswith("--")]
        if not words:
            continue
        instruction = words[0].upper()

        if (heredoc_ends or instruction == "RUN") and _INSTALL.search(line):
            listing.skip(line, location, "setup reads only the image of a Dockerfile")
        # The lines of a heredoc are a script's, where `from tensorflow import` is no instruction.
        if heredoc_ends:
            if line == heredoc_ends[0]:
                del heredoc_ends[0]
        elif instruction in ("RUN", "COPY", "ADD"):
            heredoc_ends = _HEREDOC.findall(unquoted)
        elif instruction == "ARG":
            for word in words[1:]:
                listing.count_entry(location, word)
                name, _, value = word.partition("=")
                arguments[name] = _expand(value, arguments, location) or arguments.get(name, "")
        elif instruction == "FROM" and words[1:]:
            listing.count_entry(location, words[1])
            _add_image(_expand(words[1], arguments, location), location, listing)


def _add_image(image: str, location: Location, listing: Listing) -> None:
    if "tensorflow" not in image:
        return
    match = _IMAGE.fullmatch(image)
    if not match:
        listing.skip(f"FROM {image}", location, "its tag names no release of TensorFlow")
        return
    requirement = "tensorflow"
    if match["series"]:
        requirement += f"=={match['series']}{match['patch'] or '.*'}"
    # Of several stages, the last is the one that runs.
    listing.requirements[:] = [ProjectRequirement(Requirement(requirement), location)]


def _expand(text: str, arguments: dict[str, str], location: Location) -> str:
    def value_of(match: re.Match[str]) -> str:
        value = arguments.get(match["braced"] or match["bare"], "")
        if match["operator"] == "+":
            return value and match["word"]
        return value or match["word"] or ""

    limits.CLAUSES.check(text.count("$"), location)
    expanded = _ARGUMENT.sub(value_of, text)
    limits.VALUE_LENGTH.check(len(expanded), location)
    return expanded
