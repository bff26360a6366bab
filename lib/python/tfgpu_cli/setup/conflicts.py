"""Reads whom uv blames for a failure. For this it has no machine-readable output."""

import re

from packaging.utils import canonicalize_name

from tfgpu_cli.setup.reading.listing import ProjectRequirement

_NAME = r"([A-Za-z0-9][\w.-]*+)"
# From the surest sign of blame to the weakest.
_BLAMING = (
    rf"(?:[Yy]ou require|Failed to (?:download and )?build `)\s*{_NAME}",
    rf"[Yy]ou require \S+ and {_NAME}",
    rf"(?<![\w.-]){_NAME}(?:\[[^][]*\])?[=<>]",
)


class Conflict:
    """The message of a uv that found no solution, or could not build a package."""

    def __init__(self, message: str) -> None:
        self.message = message
        self._text = " ".join(message.split())

    @property
    def is_build_failure(self) -> bool:
        return "No solution" not in self._text

    def blamed_pins(self, requirements: list[ProjectRequirement]) -> list[ProjectRequirement]:
        """Returns the requirements that uv blames and that bound a version, in uv's order."""
        if self.is_build_failure:
            found = re.findall(rf"build `{_NAME}", self._text)[:1]
        else:
            without_hints = self._text.partition("hint:")[0]
            found = [name for pattern in _BLAMING for name in re.findall(pattern, without_hints)]
        blamed = dict.fromkeys(canonicalize_name(name.rstrip(".")) for name in found)
        bounded = [pin for pin in requirements if pin.requirement.specifier]
        return [pin for name in blamed for pin in bounded if pin.name == name]

    def too_young(self) -> list[str]:
        """Returns the packages of which the date has left no version that fits."""
        return re.findall(r"`([\w.-]+)` was filtered by", self._text)

    def involves_needs_of(self, requirement: str) -> bool:
        """Returns whether what `name==version` depends on is a part of the conflict."""
        return f"{requirement} depends" in self._text

    def easiest_to_relax(self, blamed: list[ProjectRequirement]) -> ProjectRequirement:
        """Prefers a dependency to the package that needs it, about which the project cares more."""

        def needs_another(pin: ProjectRequirement) -> bool:
            return bool(re.search(rf"(?<![\w-]){pin.name}[=<>]\S* depends", self._text))

        return min(blamed, key=needs_another)
