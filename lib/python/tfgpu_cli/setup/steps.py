"""The steps of setup that write nothing: read the project, choose a plan, and ask the index."""

import datetime
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.choice.planner import Planner
from tfgpu_cli.choice.table import Table
from tfgpu_cli.errors import InputError
from tfgpu_cli.machine.machine import Machine
from tfgpu_cli.setup import (
    availability,
    folders,
    imported,
    locks,
    one_card,
    project_lock,
    signs,
)
from tfgpu_cli.setup.availability import Availability, Rules
from tfgpu_cli.setup.choosing import Chooser, Selection
from tfgpu_cli.setup.clients import Clients
from tfgpu_cli.setup.code import history, readme, scanning
from tfgpu_cli.setup.code.model import Code
from tfgpu_cli.setup.folders import Folders
from tfgpu_cli.setup.options import SetupOptions
from tfgpu_cli.setup.project_lock import ProjectLock
from tfgpu_cli.setup.reading import project as reading
from tfgpu_cli.setup.reading.project import Project
from tfgpu_cli.setup.resolving import Resolver
from tfgpu_cli.setup.signs import Fit, Signs
from tfgpu_cli.setup.sources import Sources

# A command that is offered has to install, and to be read by a person.
_NOT_REPEATED = ("--json", "--nearest", "--dry-run")


@dataclass(frozen=True)
class Reading:
    """What a project's files and code say. `project` includes what its code and lock add."""

    project: Project
    code: Code
    signs: Signs
    lock: ProjectLock | None
    notes: list[str]


@dataclass(frozen=True)
class Chosen:
    """What is to be installed for a project, as far as that is known without the index."""

    reading: Reading
    fit: Fit
    selection: Selection
    rules: Rules
    # The keys of `plan --json`.
    facts: dict[str, Any]
    # Whether the project or the user asks for particular releases of TensorFlow.
    is_pinned: bool
    # Whether the stack's packages for several cards are left out.
    one_card: bool

    @property
    def project(self) -> Project:
        return self.reading.project

    @property
    def code(self) -> Code:
        return self.reading.code

    @property
    def plan(self) -> Plan:
        return self.selection.plan


def read(options: SetupOptions, where: Folders, code_date: str | None) -> Reading:
    """Reads a project. `code_date` is the day of its code, if an earlier run has stored one."""
    folder = where.project
    files = folders.named_files(options, folder)
    project = reading.read(folder, files, options.groups, trusted=options.trust_project)
    code = scanning.scan(folder, skip=[where.venv])
    lock = project_lock.read(folder, options.trust_project)
    if not (lock or options.request.tensorflow):
        _require_content(folder, project, code)

    found = replace(signs.of_code(code), keras_2=bool(lock and lock.keras_2))
    if code_date:
        found = replace(found, date=datetime.date.fromisoformat(code_date))
    elif code.files:
        found = replace(found, date=history.last_code_change(folder))
    if code.files and not found.date:
        found = replace(found, readme=readme.releases_named(folder))

    project = imported.complete(project, code, is_dated=bool(found.date))
    if options.no_install_project:
        project = replace(project, packages=[])

    notes = []
    if lock:
        outdated = lock.outdated_by(project)
        if outdated and not options.lock:
            notes.append(
                f"{project_lock.FILE} is older than {outdated[0]} ({outdated[0].location}), so its "
                "versions are kept only where they fit. --lock brings it up to date."
            )
        project = lock.apply(project, exactly=not (outdated or options.lock))
    return Reading(project, code, found, lock, notes)


def choose(options: SetupOptions, read: Reading, machine: Machine) -> Chosen:
    """Chooses the release and the Pythons. Raises a Refusal if nothing runs on the cards."""
    planner = Planner(Table.default(), options.request, machine)
    named_by_user = bool(planner.request.release)
    rules = Rules(
        as_of=options.date,
        automatic=options.chooses_date,
        nearest=options.nearest,
        code_date=read.signs.date,
        overrules_lock=named_by_user or bool(options.python),
        preferred=read.lock.versions if read.lock else {},
    )
    fit = Fit(read.signs, planner.table.releases())
    again = [word for word in options.words if word not in _NOT_REPEATED]
    chooser = Chooser(
        read.project, fit, planner.table, planner.request, options.python_series, again
    )
    selection = chooser.choose(options.nearest)
    return Chosen(
        reading=read,
        fit=fit,
        selection=selection,
        rules=rules,
        facts=planner.to_json(planner.plan(selection.request)),
        is_pinned=named_by_user or any(line.requirement.specifier for line in selection.asked),
        one_card=bool(selection.plan.stack.for_several_cards)
        and one_card.is_all(options.request, machine, read.project, read.code),
    )


def preview(chosen: Chosen, clients: Clients) -> Availability:
    """Asks the user's own index about the project's pins, if it can be reached."""
    locked = locks.versions(locks.read(chosen.plan.stack.id)["pip"])
    candidates = chosen.selection.candidates
    return availability.preview(chosen.project, candidates, locked, chosen.rules, clients)


def look_up(chosen: Chosen, clients: Clients) -> Availability:
    """Asks the indexes about the project's pins, which settles the Python and the date."""
    locked = locks.versions(locks.read(chosen.plan.stack.id)["pip"])
    candidates = chosen.selection.candidates
    return availability.look_up(chosen.project, candidates, locked, chosen.rules, clients)


def resolver(chosen: Chosen, found: Availability, sources: Sources) -> Resolver:
    """Returns what finds the versions of all packages, once there is a Python to ask."""
    release = found.pins.release
    locked = locks.wheels(chosen.plan, found.pins.python)
    if chosen.one_card:
        # Another package may still need one of these, and then gets it like any dependency.
        left_out = chosen.plan.stack.for_several_cards
        locked = [wheel for wheel in locked if wheel["name"] not in left_out]
    hashes = [
        wheel["sha256"]
        for wheel in locked
        if wheel["name"] == release.package and wheel["version"] == release.version
    ]
    return Resolver(
        found,
        chosen.rules,
        sources,
        locked=locks.versions(locked),
        tensorflow_is_pinned=chosen.is_pinned,
        has_one_python=chosen.plan.has_one_python,
        tensorflow_hashes=hashes,
    )


def _require_content(folder: Path, project: Project, code: Code) -> None:
    uses_tensorflow = any(signs.is_tensorflows(use.name) for use in code.imports)
    if project.requirements or project.urls or project.needing_trust or uses_tensorflow:
        return
    lines = [
        f"{folder} has no file that lists packages, such as requirements.txt or pyproject.toml, "
        "and no code that imports TensorFlow."
    ]
    for change in project.untranslated:
        lines.append(f"  {change.location}: {change.requirement}: {change.why}.")
    lines.append("Name one with --requirements, or a release with --tensorflow.")
    raise InputError("\n".join(lines))
