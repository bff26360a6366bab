"""Asks the indexes about the project's own pins: their dates, and the Pythons that they fit.

Only the lists of files are read. No package is installed or built.
"""

import contextlib
import datetime
import sys
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup import names, pylock, tensorflow_hashes
from tfgpu_cli.setup.clients import ClientError, Clients, RefusedError, UnresolvedError
from tfgpu_cli.setup.dates import Date, Dates
from tfgpu_cli.setup.imported import Imported
from tfgpu_cli.setup.pins import Pins
from tfgpu_cli.setup.project_lock import LockedPin
from tfgpu_cli.setup.reading.listing import USER_INDEX, ProjectRequirement
from tfgpu_cli.setup.reading.project import Project
from tfgpu_cli.setup.sources import Query, Sources

_OLDEST = "--resolution=lowest-direct"
_PARALLEL_QUESTIONS = 8


@dataclass(frozen=True)
class Rules:
    """The user's options on versions."""

    # The day that --as-of names. None is today.
    as_of: Date | None
    # --as-of was not given, so setup chooses the date.
    automatic: bool
    # Any pin may be relaxed.
    nearest: bool
    # The day on which the project's code last changed, if that is known.
    code_date: Date | None = None
    # The user has named a release or a Python, for which pylock.tfgpu.toml need not be.
    overrules_lock: bool = False
    # Versions that are kept where nothing speaks against them.
    preferred: dict[str, str] = field(default_factory=dict)

    def first_dates(self, pins: Pins, locked: Collection[str]) -> Dates:
        """Returns the dates as they are before any index has been asked."""
        if not self.automatic:
            return Dates(self.as_of, "as --as-of says")
        if self.code_date:
            return Dates.of_code(self.code_date, pins, locked)
        return Dates.of_release(pins.release)

    def may_relax(self, pin: ProjectRequirement) -> bool:
        if isinstance(pin, LockedPin):
            return self.nearest or self.overrules_lock
        return self.nearest or pin.may_be_relaxed or isinstance(pin, Imported)


@dataclass(frozen=True)
class Availability:
    """`missing` pins have no file for this Python, and those in `source_only` no wheel."""

    pins: Pins
    dates: Dates
    missing: list[ProjectRequirement] = field(default_factory=list)
    source_only: list[str] = field(default_factory=list)
    # False only in a dry run.
    index_answered: bool = True


def look_up(
    project: Project,
    candidates: list[Pins],
    locked: Collection[str],
    rules: Rules,
    clients: Clients,
) -> Availability:
    """Settles the Python and the dates. `locked` are the names in the stack's lock."""
    project.require_trust()
    return _LookUp(project, locked, rules, clients, dry_run=False).settle(candidates)


def preview(
    project: Project,
    candidates: list[Pins],
    locked: Collection[str],
    rules: Rules,
    clients: Clients,
) -> Availability:
    """Like `look_up`, but asks only the user's own index, and does without it if need be."""
    try:
        found = _LookUp(project, locked, rules, clients, dry_run=True).settle(candidates)
    except RefusedError:
        raise
    except ClientError:
        pins = tensorflow_hashes.require_agreement(candidates)[0]
        pins.warnings.append(
            "The index could not be asked, so the project's pins may change the date and Python."
        )
        return Availability(pins, rules.first_dates(pins, locked), index_answered=False)
    if project.sources or project.needing_trust:
        found.pins.warnings.append(
            "A dry run asks none of the project's indexes, so their packages may change the date "
            "and Python."
        )
    return found


def reserved_names(pins: Pins, also_needed: Collection[str]) -> set[str]:
    """Returns the packages that only the user's index may serve.

    Those are TensorFlow, CUDA, pip, and what TensorFlow needs. A dependency that the project asks
    for from a source of its own is not among them, or a public package would take its place.
    """
    needed = {canonicalize_name(need.name) for need in pins.needs}
    needed.update(map(canonicalize_name, also_needed))
    asked = {pin.name for pin in pins.requirements if not pin.constraint}
    # uv's table of sources is read as constraints, so the source may be on another line.
    tied = {pin.name for pin in pins.requirements if pin.source or pin.requirement.url}
    cuda = filter(names.is_cuda, needed)
    return {"pip", pins.release.package, *cuda, *(needed - (asked & tied))}


class _LookUp:
    def __init__(
        self,
        project: Project,
        locked: Collection[str],
        rules: Rules,
        clients: Clients,
        dry_run: bool,
    ) -> None:
        self._locked = locked
        self._rules = rules
        self._sources = Sources(project, clients)
        self._dry_run = dry_run
        # For the candidate that is being examined.
        self._from_users_index: set[str] = set()
        self._has_unasked_index = dry_run and bool(self._sources.searched or project.needing_trust)

    def settle(self, candidates: list[Pins]) -> Availability:
        """Returns the best candidate, with the pins that the index lacks relaxed or left out."""
        found = self._best(tensorflow_hashes.require_agreement(candidates))
        while found.missing:
            self._settle_missing(found.missing, found.pins)
            found = self._examine(found.pins)
        return found

    def _best(self, candidates: list[Pins]) -> Availability:
        """Returns the first Python with the fewest packages missing or to be compiled."""
        tried = []
        for pins in candidates:
            found = self._examine(pins)
            tried.append(found)
            if not found.missing and not found.source_only:
                break
        return min(tried, key=lambda found: (len(found.missing), len(found.source_only)))

    def _examine(self, pins: Pins) -> Availability:
        dates = self._rules.first_dates(pins, self._locked)
        reserved = self._reserved_names(pins, dates)
        pins.reserve(reserved)
        tied_to_user = {name for name, source in pins.ties().items() if source == USER_INDEX}
        self._from_users_index = reserved | tied_to_user
        asked = self._to_ask(pins)
        if not asked and not dates.as_of:
            return Availability(pins, dates)

        oldest, missing = self._oldest(asked, pins)
        missing_ids = set(map(id, missing))
        asked = [pin for pin in asked if id(pin) not in missing_ids]
        if dates.as_of:
            self._fit_dates(dates, asked, oldest, pins)
        try:
            newest = self._ask(asked, pins, *dates.options())
        except UnresolvedError:  # Resolving says more about it.
            newest = {}
        if self._has_unasked_index:
            missing = [pin for pin in missing if pin.name in self._from_users_index]
        source_only = [name for name, entry in newest.items() if not entry.has_wheel]
        return Availability(pins, dates, missing, source_only)

    def _to_ask(self, pins: Pins) -> list[ProjectRequirement]:
        """Returns the requirements that an index is asked about."""
        elsewhere = {pin.name for pin in pins.requirements if pin.requirement.url}
        if self._dry_run:
            elsewhere |= {name for name, source in pins.ties().items() if source != USER_INDEX}
        return [
            pin for pin in pins.requirements if not pin.constraint and pin.name not in elsewhere
        ]

    def _oldest(
        self, asked: list[ProjectRequirement], pins: Pins
    ) -> tuple[dict[str, pylock.Entry], list[ProjectRequirement]]:
        """Returns TensorFlow and the oldest version that each pin allows, and the missing pins."""
        try:
            return self._ask(asked, pins, _OLDEST, with_tensorflow=True), []
        except UnresolvedError:
            pass
        try:
            oldest = self._ask([], pins, with_tensorflow=True)
        except UnresolvedError as error:
            raise TfgpuError(
                f"The Python index lacks {pins.tensorflow}. Check your mirror.\n{error}"
            ) from None

        def ask_alone(pin: ProjectRequirement) -> dict[str, pylock.Entry]:
            try:
                return self._ask([pin], pins, _OLDEST)
            except UnresolvedError:
                return {}

        # uv names only the first pin that fails. To ask for all again without it would take a
        # quadratic number of requests.
        missing = []
        pool = ThreadPoolExecutor(_PARALLEL_QUESTIONS)
        try:
            for pin, answer in zip(asked, pool.map(ask_alone, asked), strict=True):
                oldest |= answer
                if not answer:
                    missing.append(pin)
        finally:
            pool.shutdown(cancel_futures=True)
        return oldest, missing

    def _ask(
        self,
        asked: list[ProjectRequirement],
        pins: Pins,
        *options: str,
        with_tensorflow: bool = False,
    ) -> dict[str, pylock.Entry]:
        """Returns a version for each pin by itself, from the index that may serve it."""
        all_options = [f"--python-version={pins.python}.99", "--no-deps", *options]
        all_ties = pins.ties()
        ties = {pin.name: all_ties[pin.name] for pin in asked if pin.name in all_ties}
        searching = bool(self._sources.searched) and not self._dry_run
        direct = [pins.tensorflow] if with_tensorflow else []
        searched = []
        for pin in asked:
            if searching and pin.name not in ties and pin.name not in self._from_users_index:
                searched.append(str(pin))
            else:
                direct.append(str(pin))

        answer: dict[str, pylock.Entry] = {}
        if direct:
            answer |= self._sources.resolve(Query(direct, sys.executable, all_options, ties=ties))
        if searched:
            answer |= self._sources.search(Query(searched, sys.executable, all_options))
        return answer

    def _reserved_names(self, pins: Pins, dates: Dates) -> set[str]:
        """Returns what TensorFlow needs. Before a search, that has to be its whole tree."""
        needed = set(self._locked)
        if self._sources.searched and not self._dry_run:
            options = [f"--python-version={pins.python}.99", *dates.options()]
            query = Query(pins.stack_requirements(), sys.executable, options, pins.constraints())
            with contextlib.suppress(UnresolvedError):  # Resolving says more about it.
                needed |= set(self._sources.resolve(query))
        return reserved_names(pins, needed)

    def _fit_dates(
        self,
        dates: Dates,
        asked: list[ProjectRequirement],
        oldest: dict[str, pylock.Entry],
        pins: Pins,
    ) -> None:
        uploads = {name: entry.first_upload for name, entry in oldest.items()}
        if not uploads[pins.release.package]:
            raise TfgpuError(
                "Your Python index gives no upload dates, so packages cannot be taken as of "
                f"{dates.as_of}. Use an index that has them, or take the newest with "
                "--as-of today, though some may not fit this TensorFlow."
            )
        if self._rules.automatic:
            for pin in asked:
                if upload := uploads.get(pin.name):
                    uploads[pin.name] = self._first_upload(pin, upload, dates, pins)
            dates.fit_to(asked, uploads, pins)
        dates.exempt_undated(uploads)

    def _first_upload(self, pin: ProjectRequirement, day: Date, dates: Dates, pins: Pins) -> Date:
        """Goes back from the `day` of a pin's lowest version, until the date allows an upload.

        Wheels of low versions may have come years after those of higher ones.
        """
        clauses = pin.requirement.specifier
        if any(clause.operator == "==" and "*" not in clause.version for clause in clauses):
            return day
        while dates.is_too_young(pin.name, day):
            before = Dates(day - datetime.timedelta(days=1))
            try:
                earlier = self._ask([pin], pins, _OLDEST, *before.options())[pin.name].first_upload
            except UnresolvedError:
                break
            if not earlier or earlier >= day:
                break
            day = earlier
        return day

    def _settle_missing(self, missing: list[ProjectRequirement], pins: Pins) -> None:
        """Relaxes a pin that the index lacks, or leaves its package out. Raises if not allowed."""
        python = f"Python {pins.python}"
        if fixed := [pin for pin in missing if not self._rules.may_relax(pin)]:
            heading = f"The Python index has none of these for {python} on this system:"
            lines = [f"  {pin.location}: {pin}" for pin in fixed]
            advice = "Correct that line, or let --nearest relax it."
            raise TfgpuError("\n".join([heading, *lines, advice]))
        for pin in missing:
            if pin.requirement.specifier:
                pins.relax(pin, f"the Python index lacks that version for {python}")
            else:
                pins.drop(pin, f"the Python index has no such package for {python}")
