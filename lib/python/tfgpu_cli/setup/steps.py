"""The steps of setup that write nothing: read the project, choose a plan, and ask the index."""

import os
from dataclasses import dataclass
from pathlib import Path

from tfgpu_cli.choice.planner import Planner
from tfgpu_cli.choice.table import Table
from tfgpu_cli.errors import InputError
from tfgpu_cli.machine.machine import Machine
from tfgpu_cli.setup import availability, report, resolving
from tfgpu_cli.setup.availability import Availability
from tfgpu_cli.setup.choosing import Chooser, Selection
from tfgpu_cli.setup.clients import ClientError, Clients
from tfgpu_cli.setup.options import SetupOptions
from tfgpu_cli.setup.progress import Progress
from tfgpu_cli.setup.reading import project as reading
from tfgpu_cli.setup.reading.project import Project


@dataclass(frozen=True)
class Location:
    """Where the project is, and where its environment goes. Both paths are absolute."""

    project: Path
    venv: Path


@dataclass(frozen=True)
class Chosen:
    """The plan for a project. `answer` has the keys of `plan --json`.

    `pinned` says that the project or the user asks for particular releases of TensorFlow.
    """

    project: Project
    selection: Selection
    answer: report.Answer
    pinned: bool


def locate(options: SetupOptions) -> Location:
    """Finds the project's folder, for which one of its files may have been named."""
    folder = Path(options.folder).expanduser().resolve()
    if folder.is_file():
        folder = Path.cwd() if folder.is_relative_to(Path.cwd()) else folder.parent
    if not folder.is_dir():
        raise InputError(
            f"There is no folder {options.folder}. Name the one that holds the project."
        )
    return Location(folder, Path(options.venv or folder / ".venv").expanduser().resolve())


def read(options: SetupOptions, location: Location) -> Project:
    """Reads what the project asks for."""
    folder = location.project
    project = reading.read(folder, _named_files(options, folder), options.groups)
    if project.wanted or project.addresses or options.request.tensorflow:
        return project
    lines = [
        f"{folder} has no file that lists packages, such as requirements.txt or pyproject.toml."
    ]
    for change in project.untranslated:
        lines.append(f"  {change.place}: {change.requirement}: {change.why}.")
    lines.append("Name one with --requirements, or a release with --tensorflow.")
    raise InputError("\n".join(lines))


def choose(options: SetupOptions, project: Project, machine: Machine) -> Chosen:
    """Chooses the release and the Pythons. Raises a Refusal if nothing runs on the cards."""
    planner = Planner(Table.default(), options.request, machine)
    named_by_user = bool(planner.request.release)
    again = [word for word in options.words if word not in ("--json", "--nearest")]
    selection = Chooser(project, planner, options.python_series, again).choose(options.nearest)
    named_by_project = any(line.requirement.specifier for line in selection.asked)
    facts = planner.to_json(planner.plan(selection.request))
    return Chosen(project, selection, facts, named_by_user or named_by_project)


def connect(
    options: SetupOptions, location: Location, project: Project, progress: Progress
) -> Clients:
    """Returns the clients of the Python index and of conda-forge. No server is asked yet."""
    return Clients(location.project, location.venv, project.options, progress)


def look_up(options: SetupOptions, chosen: Chosen, clients: Clients) -> Availability:
    """Asks the index about the project's pins, which settles the Python and the date."""
    candidates = chosen.selection.candidates
    while True:
        found = availability.best(candidates, options.date, options.chooses_date, clients)
        if not found.missing:
            return found
        resolving.settle_missing(found.missing, found.pins, options.nearest)
        candidates = [found.pins]


def look_up_for_dry_run(options: SetupOptions, chosen: Chosen, clients: Clients) -> Availability:
    """Like `look_up`, but goes by the release alone if the index cannot be reached."""
    try:
        return look_up(options, chosen, clients)
    except ClientError:
        pins = chosen.selection.candidates[0]
        pins.warnings.append(
            "The index could not be asked, so the project's pins may change the date and Python."
        )
        dates = availability.release_dates(pins, options.date, options.chooses_date)
        return Availability(pins, dates)


def _named_files(options: SetupOptions, folder: Path) -> list[Path]:
    """Returns the files to follow: those of --requirements, and one given in place of DIR."""
    files = []
    for name in options.requirements:
        if os.path.exists(name):
            files.append(Path(name).absolute())
        else:
            files.append(folder / name)
    in_place_of_folder = Path(options.folder).expanduser().resolve()
    if in_place_of_folder.is_file():
        files.append(in_place_of_folder)
    return files
