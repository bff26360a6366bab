"""The steps of setup that write nothing: read the project, choose a plan, and ask the index."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.choice.planner import Planner
from tfgpu_cli.choice.table import Table
from tfgpu_cli.errors import InputError
from tfgpu_cli.machine.machine import Machine
from tfgpu_cli.setup import availability, folders, locks
from tfgpu_cli.setup.availability import Availability, Rules
from tfgpu_cli.setup.choosing import Chooser, Selection
from tfgpu_cli.setup.clients import Clients
from tfgpu_cli.setup.options import SetupOptions
from tfgpu_cli.setup.reading import project as reading
from tfgpu_cli.setup.reading.project import Project
from tfgpu_cli.setup.resolving import Resolver


@dataclass(frozen=True)
class Chosen:
    """What is to be installed for a project, as far as that is known without the index."""

    project: Project
    selection: Selection
    rules: Rules
    # The keys of `plan --json`.
    facts: dict[str, Any]
    # Whether the project or the user asks for particular releases of TensorFlow.
    is_pinned: bool

    @property
    def plan(self) -> Plan:
        return self.selection.plan


def read(options: SetupOptions, folder: Path) -> Project:
    """Reads what the project in a folder asks for."""
    files = folders.named_files(options, folder)
    project = reading.read(folder, files, options.groups, trusted=options.trust_project)
    asks_for_packages = project.requirements or project.urls or project.needing_trust
    if asks_for_packages or options.request.tensorflow:
        return project
    lines = [
        f"{folder} has no file that lists packages, such as requirements.txt or pyproject.toml."
    ]
    for change in project.untranslated:
        lines.append(f"  {change.location}: {change.requirement}: {change.why}.")
    lines.append("Name one with --requirements, or a release with --tensorflow.")
    raise InputError("\n".join(lines))


def choose(options: SetupOptions, project: Project, machine: Machine) -> Chosen:
    """Chooses the release and the Pythons. Raises a Refusal if nothing runs on the cards."""
    rules = Rules(options.date, options.chooses_date, options.nearest)
    planner = Planner(Table.default(), options.request, machine)
    again = [word for word in options.words if word not in ("--json", "--nearest")]
    selection = Chooser(project, planner, options.python_series, again).choose(options.nearest)
    facts = planner.to_json(planner.plan(selection.request))
    named_by_user = bool(planner.request.release)
    named_by_project = any(line.requirement.specifier for line in selection.asked)
    return Chosen(project, selection, rules, facts, named_by_user or named_by_project)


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


def resolver(chosen: Chosen, found: Availability, clients: Clients) -> Resolver:
    """Returns what finds the versions of all packages, once there is a Python to ask."""
    release = found.pins.release
    locked = locks.wheels(chosen.plan, found.pins.python)
    hashes = [
        wheel["sha256"]
        for wheel in locked
        if wheel["name"] == release.package and wheel["version"] == release.version
    ]
    return Resolver(
        chosen.project,
        found,
        chosen.rules,
        clients,
        locked=locks.versions(locked),
        tensorflow_is_pinned=chosen.is_pinned,
        tensorflow_hashes=hashes,
    )
