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

    def unbuilt(self) -> str | None:
        """Returns the package that did not build, if that is the failure."""
        match = re.search(rf"Failed to (?:download and )?build `{_NAME}", self._text)
        return match and canonicalize_name(match[1])

    def roots(self) -> set[str]:
        """Returns the packages that failed, or led to one that did, whatever their versions."""
        patterns = (*_BLAMING[:2], rf"was included because `{_NAME}`")
        found = [name for pattern in patterns for name in re.findall(pattern, self._text)]
        return {canonicalize_name(name.rstrip(".")) for name in found}

    def bound_on_tensorflow(self) -> tuple[str, str] | None:
        """Returns a package that needs another TensorFlow, with its requirement on that."""
        tensorflow = r"tensorflow(?:-gpu|-cpu)?[<>=~!][\w.,<>=~!*]*[\w*]"
        match = re.search(rf"{_NAME}(?:[=<>]\S+)? depends? on ({tensorflow})", self._text)
        return (match[1], match[2]) if match else None

    def without_wheels(self) -> list[str]:
        """Returns the packages that a resolution with no builds has missed."""
        return re.findall(r"Wheels are required for `([\w.-]+)`", self._text)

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
