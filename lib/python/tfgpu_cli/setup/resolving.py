"""Finds versions of all packages with uv, loosening the pins that may be loosened."""

import datetime
import re
from pathlib import Path

from packaging.utils import canonicalize_name

from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup import availability, names
from tfgpu_cli.setup.clients import Clients, UnresolvedError
from tfgpu_cli.setup.pins import Pins, known_bounds
from tfgpu_cli.setup.reading.listing import Wanted

_NEAREST = "Correct that line, or let --nearest loosen it."


class Resolver:
    """`nearest` lets any pin be loosened, and `automatic` lets a package come from after the date."""

    def __init__(
        self, found: availability.Availability, clients: Clients, nearest: bool, automatic: bool
    ) -> None:
        self.pins, self.dates, self._clients = found.pins, found.dates, clients
        self._nearest, self._automatic = nearest, automatic

    def resolve(
        self, python: Path, folder: Path, addresses: list[str], locked: dict[str, str], pinned: bool
    ) -> dict[str, str]:
        """Each package's line for uv, by its name. `pinned` says that the project itself asks for this TensorFlow.

        `locked` has the stack's own versions. Its CUDA is installed apart, and no package may bring a second
        TensorFlow. Any new NumPy may break TensorFlow, so without a date the others are preferred: uv keeps the
        versions that its output file already has.
        """
        release, cuda = self.pins.release, [name for name in locked if name.startswith("nvidia-")]
        preferred = locked if self._automatic and not self.dates.as_of else {}
        (folder / "excludes.txt").write_text(
            "\n".join({*cuda, *names.TENSORFLOWS} - {release.package})
        )
        options: list[str | Path] = [
            "--no-header",
            "--no-annotate",
            "--output-file",
            folder / "versions.txt",
        ]
        # uv 0.12 splits these two paths at spaces.
        options += [
            f"--{kind}={(folder / f'{kind}.txt').as_uri()}" for kind in ("excludes", "constraints")
        ]
        # uv takes a pre-release only where it is named.
        previews = [
            f"{need.name}{need.specifier}"
            for need in self.pins.needs
            if ".dev" in str(need.specifier)
        ]
        fixed = [f"{release.package}=={release.version}", "pip", *previews, *addresses]
        present = {each.name for each in self.pins.wanted if not each.constraint}
        while True:
            wanted, bounds = self.pins.wanted, self.pins.unopposed(known_bounds(release, present))
            constraints = [
                *self.pins.constraints(),
                *(str(each) for each in wanted if each.constraint),
            ]
            (folder / "constraints.txt").write_text("\n".join(constraints))
            (folder / "versions.txt").write_text("\n".join(map("==".join, preferred.items())))
            asked = [*fixed, *bounds, *(str(each) for each in wanted if not each.constraint)]
            try:
                answer = self._clients.pip(
                    "compile", asked, python, *options, *self.dates.options()
                )
            except UnresolvedError as error:
                self.give_way(error, pinned)
                continue
            lines = {
                str(canonicalize_name(re.split(r"[=@ ]", line)[0])): line
                for line in answer.splitlines()
            }
            present |= set(lines)
            if self.pins.unopposed(known_bounds(release, present)) == bounds:
                return lines

    def give_way(self, error: UnresolvedError, pinned: bool) -> None:
        """Changes one thing so that the next try may succeed, or raises."""
        message, release = str(error), self.pins.release
        blamed = [
            each
            for each in availability.named_in(message, self.pins.wanted)
            if each.requirement.specifier
        ]
        if "No solution" not in message:
            culprit = re.search(r"build `([\w.-]+)", message)
            blamed = [each for each in blamed if culprit and each.name == culprit[1]]
            why = f"it has no wheel for Python {self.pins.python}, and does not build"
        elif self._automatic and self._allow_later(message, {each.name for each in blamed}):
            return
        elif (
            re.search(
                rf"{release.package}=={re.escape(release.version)} depends",
                " ".join(message.split()),
            )
            and pinned
        ):
            why = f"it contradicts what TensorFlow {release.version} needs"
            if blamed:
                self.pins.loosen(_easiest(blamed, message), why)
                return
        else:
            why = "it contradicts what the project's other packages need"
        if free := [each for each in blamed if self._nearest or each.from_conda]:
            self.pins.loosen(_easiest(free, message), why)
            return
        lines = [
            f"The project's packages cannot be installed beside TensorFlow {release.version}.",
            message,
        ]
        lines += [f"  {each.place}: {each}" for each in blamed]
        if blamed:
            lines.append(
                "Correct those lines, or let --nearest loosen the ones that stand in the way."
            )
        if "No solution" not in message:
            lines.append(
                "A package with no wheel is compiled, which needs a compiler. Another --python may have one."
            )
        elif not pinned:
            lines.append("If a package needs another TensorFlow, name that with --tensorflow.")
        elif self.dates.as_of:
            lines.append(f"Packages were taken as of {self.dates.as_of}. --as-of changes that.")
        raise TfgpuError("\n".join(lines))

    def _allow_later(self, message: str, pinned: set[str]) -> bool:
        """A package that another needs may be younger than the date. It gets half a year more at each try."""
        for name in re.findall(r"`([\w.-]+)` was filtered by", message):
            day = self.dates.own.get(name, self.dates.as_of)
            if day and name not in pinned:
                day += datetime.timedelta(days=183)
                self.dates.own[name] = day if day < datetime.date.today() else None
                return True
        return False


def settle_missing(missing: list[Wanted], pins: Pins, nearest: bool) -> None:
    """A pin that the index lacks is loosened, and a package that it lacks is left out, where that is allowed."""
    lacking = [each for each in missing if not (nearest or each.from_conda)]
    if lacking:
        lines = [f"The Python index has none of these for Python {pins.python} on this system:"]
        raise TfgpuError(
            "\n".join([*lines, *(f"  {each.place}: {each}" for each in lacking), _NEAREST])
        )
    for each in missing:
        if each.requirement.specifier:
            pins.loosen(each, f"the Python index lacks that version for Python {pins.python}")
        else:
            pins.drop(each, f"the Python index has no such package for Python {pins.python}")


def _easiest(blamed: list[Wanted], message: str) -> Wanted:
    """Of a package and what it depends on, the second: the project cares more about the first."""
    text = " ".join(message.split())
    return min(
        blamed, key=lambda each: bool(re.search(rf"(?<![\w-]){each.name}[=<>]\S* depends", text))
    )
