"""One run of setup, from its arguments to its answer."""

import dataclasses
import datetime
import hashlib
import os
import re
import shlex
import sys
from argparse import Namespace
from pathlib import Path

from tfgpu_cli import console, data, reader
from tfgpu_cli.choice.decision import Decision
from tfgpu_cli.choice.options import Options
from tfgpu_cli.doctor.variables import user_variables
from tfgpu_cli.errors import InputError, TfgpuError
from tfgpu_cli.keg import probes
from tfgpu_cli.machine.machine import Machine
from tfgpu_cli.projects import package
from tfgpu_cli.setup import availability, building, environment, report, resolving
from tfgpu_cli.setup.choosing import Chooser
from tfgpu_cli.setup.clients import ClientError, Clients
from tfgpu_cli.setup.environment import Mark, Staging
from tfgpu_cli.setup.progress import Progress
from tfgpu_cli.setup.reading import project

_LISTED_FILES = 5


def set_up(arguments: Namespace) -> int:
    with Progress() as progress:
        run = _Run(arguments, progress)
        try:
            result = run.preview() if arguments.dry_run else run.make()
        except OSError as error:
            advice = "Fix that, or put the environment elsewhere with --venv."
            raise TfgpuError(
                f"{error.filename or run.venv} cannot be written: {error.strerror}. {advice}"
            ) from None
    if arguments.json:
        console.print_json(result | {"venv": str(run.venv), "verified": run.verified})
    else:
        last = "Nothing was installed." if arguments.dry_run else report.ready(run.venv, run.state)
        print(*report.words(result), *run.verdict, last, sep="\n")
    return 0


class _Run:
    """Whatever can be refused without the network is refused as it is made."""

    def __init__(self, arguments: Namespace, progress: Progress) -> None:
        self._arguments, self._progress, self._here = arguments, progress, Machine()
        self._folder, self._project = _read(arguments)
        self.venv = Path(arguments.venv or self._folder / ".venv").expanduser().resolve()
        self._as_of, self._automatic = _date(arguments.as_of), arguments.as_of is None
        decision, typed = Decision(arguments, self._here), Options.read(arguments)
        # What an installed keg was pinned to says nothing of this project.
        forgotten = {key: None for key in ("cuda", "cudnn") if not getattr(typed, key)}
        decision.request = decision.request._replace(source=arguments.source, **forgotten)  # type: ignore[arg-type]
        self._pinned = bool(decision.request.release)
        again = [word for word in sys.argv[2:] if word not in ("--json", "--nearest")]
        self._selection = Chooser(self._project, decision, _python(arguments.python), again).choose(
            arguments.nearest
        )
        self._pinned |= any(each.requirement.specifier for each in self._selection.asked)
        self._plan_answer = decision.answer
        self._clients = Clients(self._folder, self.venv, self._project.options, progress)
        self.state, self.verdict = "ready", list[str]()
        self.verified: str | None = None

    def preview(self) -> report.Answer:
        environment.read_mark(self.venv)
        try:
            found = self._look_up()
        except ClientError:
            pins = self._selection.candidates[0]
            pins.warnings.append(
                "The index could not be asked, so the project's pins may change the date and Python."
            )
            found = availability.Availability(
                pins, availability.release_dates(pins, self._as_of, self._automatic)
            )
        return report.answer(self._plan_answer, self._project, self._selection, found, {})

    def make(self) -> report.Answer:
        if sys.platform != "linux" or self._here.reasons():
            raise TfgpuError(
                "setup makes environments on x86_64 Linux only. Here, --dry-run says what it would do."
            )
        environment.read_mark(self.venv)
        staging, inputs = Staging(self.venv), self._inputs()
        try:
            with staging.held():
                mark = environment.read_mark(self.venv)
                if mark and mark.inputs == inputs and building.is_sound(self.venv, mark):
                    self.state = "up to date"
                    return self._verify(mark).answer
                folder = staging.new_folder()
                made = self._build(folder, inputs, mark)
                staging.exchange(folder)
                try:
                    return self._verify(made).answer
                except TfgpuError as error:
                    if not (mark and mark.verified):
                        raise
                    staging.exchange(folder)
                    undone = "The earlier environment, which had passed, was put back. --no-verify keeps the new one."
                    raise TfgpuError(f"{error}\n{undone}") from None
        finally:
            for kept, files in staging.kept.items():
                listed = ", ".join(files[:_LISTED_FILES]) + ", and more" * (
                    len(files) > _LISTED_FILES
                )
                console.warn(
                    f"The earlier environment is kept as {kept}, for the files that you added or edited: {listed}."
                )

    def _inputs(self) -> str:
        """A digest of all that decides what is installed."""
        arguments, plan = self._arguments, self._selection.plan
        pins = [
            (each.python, each.release, each.wanted, each.constraints())
            for each in self._selection.candidates
        ]
        options = (
            arguments.nearest,
            self._as_of,
            self._automatic,
            self.venv,
            plan.request.capabilities,
        )
        files = (plan.lock_path.read_bytes(), package.code(), data.load("bounds"))
        return hashlib.sha256(repr((self._project, pins, options, files)).encode()).hexdigest()

    def _look_up(self) -> availability.Availability:
        nearest = self._arguments.nearest
        found = availability.best(
            self._selection.candidates, self._as_of, self._automatic, self._clients
        )
        while found.missing:
            resolving.settle_missing(found.missing, found.pins, nearest)
            found = availability.best([found.pins], self._as_of, self._automatic, self._clients)
        return found

    def _build(self, folder: Path, inputs: str, earlier: Mark | None) -> Mark:
        self._progress.step(f"Setting up {self._selection.plan.title}")
        found = self._look_up()
        resolver = resolving.Resolver(
            found, self._clients, self._arguments.nearest, self._automatic
        )
        build = building.Build(self._selection.plan, resolver, self._clients, folder, self.venv)
        build.fill(self._project.addresses, self._pinned)
        versions = environment.versions(folder)
        if earlier:
            self._carry_over(earlier, build, versions)
        build.prepare_to_move()
        environment.record_files(folder)
        result = report.answer(self._plan_answer, self._project, self._selection, found, versions)
        result["warnings"] += build.warnings
        mark = Mark(inputs, versions, result)
        mark.write(folder)
        return mark

    def _carry_over(self, earlier: Mark, build: building.Build, versions: dict[str, str]) -> None:
        """The packages that the user installed in the earlier environment."""
        for name, version in environment.versions(self.venv).items():
            if name in versions and version not in (earlier.packages.get(name), versions[name]):
                console.warn(
                    f"You had installed {name} {version}, and it is now {versions[name]}. Pin it in the project."
                )
        added = environment.added_packages(self.venv, earlier)
        lines = [f"{each.name}=={each.version}" for each in added if each.name not in versions]
        try:
            if lines:
                build.add(lines)
        except TfgpuError:
            console.warn(
                f"The packages that you had added could not be installed again. They were: {shlex.join(lines)}"
            )

    def _verify(self, mark: Mark) -> Mark:
        """On the card if this machine has it, and else on the CPU. What has passed is not run again."""
        planned = set(self._selection.plan.request.capabilities)
        absent = not planned & set(self._here.detection.capabilities) or os.environ.get(
            "HOMEBREW_TFGPU_NO_GPU"
        )
        where, python = "cpu" if absent else "gpu", self.venv / "bin/python"
        again = reader.command("verify", "--python", report.shown(self.venv))
        if mark.verified not in (where, "gpu") and not self._arguments.no_verify:
            self._progress.step("Verifying")
            skip = "this machine does not have the card" if absent else None
            outcome = probes.examine(str(python), user_variables(os.environ), skip)
            if outcome.faults and not (absent and building.lacks_driver(self.venv)):
                raise TfgpuError(
                    "\n".join(
                        [
                            "The new environment fails verify.",
                            *outcome.faults,
                            f"For more, run: {again}",
                        ]
                    )
                )
            if not outcome.faults:
                mark = dataclasses.replace(mark, verified=where)
                mark.write(self.venv)
        self.verified = mark.verified
        self.verdict = [
            {
                "gpu": "Verified: TensorFlow computes on the card.",
                "cpu": f"Verified on the CPU alone. On the machine with the card, run: {again}",
                None: f"Not verified. On the machine with the card, run: {again}",
            }[mark.verified]
        ]
        return mark


def _read(arguments: Namespace) -> tuple[Path, project.Project]:
    """A file in place of the folder is followed, as with --requirements."""
    folder, files = (
        Path(arguments.folder).expanduser().resolve(),
        list(arguments.requirements or ()),
    )
    if folder.is_file():
        files.append(folder)
        folder = Path.cwd() if folder.is_relative_to(Path.cwd()) else folder.parent
    if not folder.is_dir():
        raise InputError(
            f"There is no folder {arguments.folder}. Name the one that holds the project."
        )
    named = [Path(file).absolute() if os.path.exists(file) else folder / file for file in files]
    found = project.read(folder, named, arguments.group or ())
    if not (found.wanted or found.addresses or arguments.tensorflow):
        lines = [
            f"{folder} has no file that lists packages, such as requirements.txt or pyproject.toml."
        ]
        lines += [f"  {each.place}: {each.requirement}: {each.why}." for each in found.untranslated]
        raise InputError(
            "\n".join([*lines, "Name one with --requirements, or a release with --tensorflow."])
        )
    return folder, found


def _date(text: str | None) -> datetime.date | None:
    """None is today."""
    if text is None or text.strip().lower() == "today":
        return None
    try:
        return datetime.date.fromisoformat(text.strip())
    except ValueError:
        raise InputError(
            f'--as-of "{text}" is no date. Write it as 2022-05-15, or as today.'
        ) from None


def _python(text: str | None) -> str | None:
    match = re.fullmatch(r"(?:python ?)?(\d\.\d+)(\.\d+)?", (text or "").strip().lower())
    if text is not None and not match:
        raise InputError(
            f'--python "{text}" is no version. Write it as 3.9; setup installs that Python itself.'
        )
    return match[1] if match else None
