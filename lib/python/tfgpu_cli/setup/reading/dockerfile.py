"""The TensorFlow image that a Dockerfile starts from."""

import re

from packaging.requirements import Requirement

from tfgpu_cli.setup.reading.listing import Listing, Text, Wanted
from tfgpu_cli.setup.reading.requirements import logical_lines


def read(text: Text, listing: Listing) -> None:
    arguments: dict[str, str] = {}
    for number, line in logical_lines(text.lines):
        instruction, *words = re.sub(r"[\"']", "", line).split()
        words = [word for word in words if not word.startswith("--")]
        place = text.at(number)
        if instruction.upper() == "ARG":
            for name, _, value in (word.partition("=") for word in words):
                arguments[name] = _expand(value, arguments) or arguments.get(name, "")
        elif (
            instruction.upper() == "FROM"
            and words
            and "tensorflow" in (image := _expand(words[0], arguments))
        ):
            match = re.fullmatch(
                r"(?:.*/)?tensorflow/tensorflow(?::(?:(\d+\.\d+(?:\.\d+)?)|latest)[\w.-]*)?(@.*)?",
                image,
            )
            if match:
                pin = f"=={match[1]}{'.*' * (match[1].count('.') == 1)}" if match[1] else ""
                # Of several stages, the last is the one that runs.
                listing.wanted[:] = [Wanted(Requirement(f"tensorflow{pin}"), place)]
            else:
                listing.skip(f"FROM {image}", place, "its tag names no release of TensorFlow")
        elif instruction.upper() == "RUN" and re.search(
            r"\b(pip[\d.]*|conda|mamba) install\b", line
        ):
            listing.skip(line[:100], place, "setup reads only the image of a Dockerfile")


def _expand(text: str, arguments: dict[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        given = arguments.get(match[1] or match[4], "")
        return (given and match[3]) if match[2] == "+" else (given or match[3] or "")

    return re.sub(r"\$(?:\{(\w+)(?::?([-+])([^}]*))?\}|(\w+))", value, text)
