"""One run of setup: read -> choose -> resolve -> install -> verify -> check, and its answer."""

import dataclasses
import os
import sys

from tfgpu_cli import console
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.machine.machine import Machine
from tfgpu_cli.setup import (
    checking,
    findings,
    folders,
    marker,
    preview,
    remembering,
    report,
    staging,
    steps,
    uv_projects,
)
from tfgpu_cli.setup.choosing import NearestRefusal
from tfgpu_cli.setup.clients import Clients
from tfgpu_cli.setup.environment import Environment
from tfgpu_cli.setup.folders import Folders
from tfgpu_cli.setup.marker import Marker
from tfgpu_cli.setup.options import SetupOptions
from tfgpu_cli.setup.progress import Progress
from tfgpu_cli.setup.report import Result
from tfgpu_cli.setup.steps import Chosen
from tfgpu_cli.setup.verifying import Verifier


def set_up(options: SetupOptions) -> int:
    """Runs setup, prints its result, and returns the exit status."""
    where = folders.find(options)
    try:
        where, earlier = _recall(options, where)
        result = _run_steps(options, where, earlier)
    except OSError as error:
        raise TfgpuError(
            f"{error.filename or where.venv} cannot be read or written: {error.strerror}. "
            "Fix that, or put the environment elsewhere with --venv."
        ) from None

    return _tell(result, options, where)


def _tell(result: Result, options: SetupOptions, where: Folders) -> int:
    """Prints the result, and returns the exit status."""
    error = None
    if result.stops_main_code and not options.dry_run:
        error = TfgpuError(report.not_ready(result, where.venv))
    if options.json:
        console.print_json(report.to_json(result, where.venv) | (error.to_json() if error else {}))
    else:
        print("\n".join(_in_words(result, where)), flush=True)
    if error:
        console.error(str(error))
        return error.exit_code
    return 0


def _in_words(result: Result, where: Folders) -> list[str]:
    lines = report.in_words(result)
    if result.preview:
        return lines + report.dry_run(result, result.preview)
    lines.append(report.verdict(where.venv, result.verified))
    if not result.stops_main_code:
        lines.append(report.how_to_use(where.venv, result.was_built))
    return lines


def _recall(options: SetupOptions, where: Folders) -> tuple[Folders, Marker | None]:
    """Returns the folders, and what an earlier run has stored unless that is to be forgotten.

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
        return where, None
    if options.venv and not options.folder and earlier.project:
        # The advice of `import tensorflow` names only the environment, and may be run anywhere.
        project = folders.real_path(where.venv / earlier.project)
        if project.is_dir() and project != where.project:
            console.warn(f"{where.venv} is for the project in {project}. DIR names another.")
            where = dataclasses.replace(where, project=project)
    return where, earlier


def _is_for_project(earlier: Marker | None, where: Folders) -> bool:
    if not earlier:
        return False
    # Format 1 does not say which project it is for.
    if earlier.project is None:
        return True
    return folders.real_path(where.venv / earlier.project) == where.project


def _run_steps(typed: SetupOptions, where: Folders, earlier: Marker | None) -> Result:
    """Whatever can be refused without the network is refused first."""
    stored = earlier.options if earlier else {}
    remembered = remembering.not_overridden(stored, typed, where.project)
    options = remembering.apply(remembered, typed, where.project)
    notes = remembering.note(remembered)
    machine = Machine()
    try:
        reading = steps.read(options, where, _code_date(earlier, where))
        try:
            chosen = steps.choose(options, reading, machine)
        except NearestRefusal as refusal:
            if options.json or not _is_at_terminal():
                raise
            _confirm_nearest(refusal)
            typed = dataclasses.replace(typed, nearest=True)
            options = dataclasses.replace(options, nearest=True)
            chosen = steps.choose(options, reading, machine)
        with Progress() as progress:
            clients = Clients(where.venv, progress)
            if options.dry_run:
                result = _dry_run(chosen, clients)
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


def _code_date(earlier: Marker | None, where: Folders) -> str | None:
    if earlier and _is_for_project(earlier, where):
        return earlier.code_date
    return None


def _dry_run(chosen: Chosen, clients: Clients) -> Result:
    found = steps.preview(chosen, clients)
    foreseen = preview.of(chosen, found, clients)
    settled = findings.of(found, foreseen.packages, chosen.one_card)
    failures = checking.foresee(chosen, settled.python, foreseen.packages)
    problems = checking.problems(chosen, failures)
    return Result(report.answer(chosen, settled), foreseen.packages, problems, preview=foreseen)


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
