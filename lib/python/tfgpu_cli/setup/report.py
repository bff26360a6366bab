"""What setup says of its result, as JSON and in words."""

import re
import shlex
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tfgpu_cli import console
from tfgpu_cli.setup.availability import Availability
from tfgpu_cli.setup.choosing import Selection, source_of
from tfgpu_cli.setup.reading.listing import Change
from tfgpu_cli.setup.reading.project import Project

Answer = dict[str, Any]


def answer(
    plan: Answer,
    project: Project,
    selection: Selection,
    found: Availability,
    versions: dict[str, str],
) -> Answer:
    """The plan's keys and setup's own. `versions` are those that were installed, if any were."""
    pins, dates = found.pins, found.dates
    changes = [
        *selection.changes,
        *(_settled(each, versions) for each in pins.changes),
        *project.untranslated,
    ]
    notes = [f"Unpinned packages are as of {dates.as_of}, {dates.why}."] if dates.as_of else []
    if own := [f"{name} ({day or 'today'})" for name, day in dates.own.items()]:
        notes.append(f"These have a date of their own: {', '.join(own)}.")
    if not selection.asked and not selection.plan.request.release:
        notes.append("The project's files name no TensorFlow. --tensorflow chooses a release.")
    if selection.oldest:
        notes.append(
            "The project sets no ceiling on TensorFlow, and old code often fails on a new release. If it does, "
            f"--tensorflow {selection.oldest} takes the oldest that it allows and the card runs."
        )
    if project.unused_groups:
        notes.append(f"--group adds any of: {', '.join(project.unused_groups)}.")
    return plan | {
        "python": pins.python,
        **source_of(selection.asked),
        "files": project.files,
        "as_of": dates.as_of and str(dates.as_of),
        "changes": [_entry(each) for each in changes if each],
        "notes": plan["notes"] + notes,
        "warnings": plan["warnings"] + pins.warnings,
    }


def words(result: Answer) -> list[str]:
    lines = [console.paint(f"{result['title']}, on Python {result['python']}", "bold")]
    lines += [f"{result['source']} asks for {result['requirement']}."] if result["source"] else []
    lines += [f"Followed: {', '.join(result['files'])}."] if result["files"] else []
    lines.append(
        f"For compute capability {', '.join(result['capabilities'])}. Evidence: {result['evidence']}."
    )
    changes = []
    for each in result["changes"]:
        instead = f" -> {each['instead']}" if each["instead"] else ""
        changes.append(f"{each['source']}: {each['requirement']}{instead}: {each['why']}.")
    sections = console.section("Not followed", changes) + console.section(
        "Warning", result["warnings"]
    )
    return [*lines, *result["notes"], *sections]


def ready(folder: Path, state: str) -> str:
    return f"{shown(folder)} is {state}. To use it, run: source {shlex.quote(str(shown(folder) / 'bin/activate'))}"


def shown(folder: Path) -> Path:
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder


def _settled(change: Change, versions: dict[str, str]) -> Change | None:
    """With the version that a loosened pin came to. None if that meets the pin after all."""
    try:
        pin = Requirement(change.requirement)
    except InvalidRequirement:
        return change
    version = versions.get(canonicalize_name(pin.name)) if change.instead else None
    if not version:
        return change
    return (
        None
        if version in pin.specifier
        else Change(change.requirement, change.place, change.why, f"{pin.name}=={version}")
    )


def _entry(change: Change) -> Answer:
    """An address may hold a password."""
    requirement = re.sub(r"://[^/@\s]+@", "://****@", change.requirement)
    return {
        "requirement": requirement,
        "source": str(change.place),
        "why": change.why,
        "instead": change.instead,
    }
