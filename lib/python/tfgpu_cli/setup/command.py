"""One run of setup: read -> choose -> resolve -> install -> verify, and its answer."""

import dataclasses
import os
import sys

from tfgpu_cli import console
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.machine.machine import Machine
from tfgpu_cli.setup import (
    findings,
    folders,
    marker,
    remembering,
    report,
    staging,
    steps,
    uv_projects,
)
from tfgpu_cli.setup.choosing import NearestRefusal
from tfgpu_cli.setup.clients import Clients
from tfgpu_cli.setup.environment import Environment, Result
from tfgpu_cli.setup.folders import Folders
from tfgpu_cli.setup.marker import Marker
from tfgpu_cli.setup.options import SetupOptions
from tfgpu_cli.setup.progress import Progress
from tfgpu_cli.setup.remembering import Remembered
from tfgpu_cli.setup.verifying import Verifier


def set_up(options: SetupOptions) -> int:
    """Runs setup, prints its result, and returns the exit status."""
    where = folders.find(options)
    try:
        where, stored = _recall(options, where)
        result = _run_steps(options, where, stored)
    except OSError as error:
        raise TfgpuError(
            f"{error.filename or where.venv} cannot be read or written: {error.strerror}. "
            "Fix that, or put the environment elsewhere with --venv."
        ) from None

    if options.json:
        console.print_json(result.answer | {"venv": str(where.venv), "verified": result.verified})
        return 0
    lines = report.in_words(result.answer)
    if options.dry_run:
        lines.append("Nothing was installed.")
    else:
        lines.append(report.verdict(where.venv, result.verified))
        lines.append(report.how_to_use(where.venv, result.was_built))
    print("\n".join(lines))
    return 0


def _recall(options: SetupOptions, where: Folders) -> tuple[Folders, Remembered]:
    """Returns the folders and the options that an earlier run has stored.

    Raises if the environment's folder is not one that setup may fill.
    """
    folders.require_replaceable(where)
    existing = marker.read(staging.current(where.venv), options.trust_project)
    earlier = existing.marker if existing else None
    folders.require_own_link(options, where, _is_for_project(earlier, where))
    if existing and not earlier:
        console.warn(
            f"Nothing shows that setup made {where.venv} for you on this machine, and it may have "
            "come with the project. It is not run, and is set aside when a new one is made. "
            "If it is yours, --trust-project keeps its options and added packages."
        )
    if options.reset or not earlier:
        return where, {}
    if options.venv and not options.folder and earlier.project:
        # The advice of `import tensorflow` names only the environment, and may be run anywhere.
        project = folders.real_path(where.venv / earlier.project)
        if project.is_dir() and project != where.project:
            console.warn(f"{where.venv} is for the project in {project}. DIR names another.")
            where = dataclasses.replace(where, project=project)
    return where, earlier.options


def _is_for_project(earlier: Marker | None, where: Folders) -> bool:
    if not earlier:
        return False
    # Format 1 does not say which project it is for.
    if earlier.project is None:
        return True
    return folders.real_path(where.venv / earlier.project) == where.project


def _run_steps(typed: SetupOptions, where: Folders, stored: Remembered) -> Result:
    """Whatever can be refused without the network is refused first."""
    remembered = remembering.not_overridden(stored, typed, where.project)
    options = remembering.apply(remembered, typed, where.project)
    notes = remembering.note(remembered)
    machine = Machine()
    try:
        project = steps.read(options, where.project)
        try:
            chosen = steps.choose(options, project, machine)
        except NearestRefusal as refusal:
            if options.json or not _is_at_terminal():
                raise
            _confirm_nearest(refusal)
            typed = dataclasses.replace(typed, nearest=True)
            options = dataclasses.replace(options, nearest=True)
            chosen = steps.choose(options, project, machine)
        with Progress() as progress:
            clients = Clients(where.venv, progress)
            if options.dry_run:
                found = findings.of(steps.preview(chosen, clients), {})
                result = Result(report.answer(chosen, found))
            else:
                _require_linux(machine)
                to_store = remembering.for_next_run(
                    stored, typed, where.project, chosen.plan.request
                )
                verifier = Verifier(chosen.plan, machine)
                result = Environment(options, where, chosen, to_store, clients, verifier).update()
    except TfgpuError:
        # The cause may be an option that the user cannot see in their command.
        for note in notes:
            console.warn(note)
        raise
    notes = [*result.answer["notes"], *uv_projects.notes(where), *notes]
    return dataclasses.replace(result, answer=result.answer | {"notes": notes})


def _is_at_terminal() -> bool:
    return os.isatty(0) and sys.stderr.isatty()


def _confirm_nearest(refusal: NearestRefusal) -> None:
    """Asks whether to take the nearest plan, and raises unless the answer is yes."""
    lines = [refusal.heading, *(f"  {reason}" for reason in refusal.reasons)]
    print("\n".join(lines), file=sys.stderr)
    question = f"Go on with the nearest that works, {refusal.plan.title}? [y/N] "
    print(question, end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        offers = console.section("The nearest that works", refusal.nearest)
        raise TfgpuError("\n".join(["Nothing was installed.", *offers]))


def _require_linux(machine: Machine) -> None:
    if sys.platform != "linux" or machine.reasons():
        raise TfgpuError(
            "setup makes environments on x86_64 Linux only. Here, --dry-run says what it would do."
        )
