"""One run of setup, from its arguments to its answer."""

import dataclasses
import hashlib
import os
import shlex
import sys
from pathlib import Path

from tfgpu_cli import console, data, reader
from tfgpu_cli.doctor.variables import user_variables
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.keg import probes
from tfgpu_cli.machine.machine import Machine
from tfgpu_cli.projects import package
from tfgpu_cli.setup import building, environment, report, resolving, steps
from tfgpu_cli.setup.clients import Clients
from tfgpu_cli.setup.environment import Mark, Staging
from tfgpu_cli.setup.options import SetupOptions
from tfgpu_cli.setup.progress import Progress

_LISTED_FILES = 5


def set_up(options: SetupOptions) -> int:
    """Runs the steps. Whatever can be refused without the network is refused first."""
    machine = Machine()
    location = steps.locate(options)
    project = steps.read(options, location)
    chosen = steps.choose(options, project, machine)
    with Progress() as progress:
        clients = steps.connect(options, location, project, progress)
        run = _Run(options, location, chosen, machine, clients)
        try:
            result = run.preview() if options.dry_run else run.make()
        except OSError as error:
            advice = "Fix that, or put the environment elsewhere with --venv."
            raise TfgpuError(
                f"{error.filename or run.venv} cannot be written: {error.strerror}. {advice}"
            ) from None
    if options.json:
        console.print_json(result | {"venv": str(run.venv), "verified": run.verified})
    else:
        last = "Nothing was installed." if options.dry_run else report.ready(run.venv, run.state)
        print(*report.words(result), *run.verdict, last, sep="\n")
    return 0


class _Run:
    def __init__(
        self,
        options: SetupOptions,
        location: steps.Location,
        chosen: steps.Chosen,
        machine: Machine,
        clients: Clients,
    ) -> None:
        self._options, self._progress, self._here = options, clients.progress, machine
        self._chosen, self._clients, self.venv = chosen, clients, location.venv
        self._project, self._selection = chosen.project, chosen.selection
        self._as_of, self._automatic = options.date, options.chooses_date
        self._pinned, self._plan_answer = chosen.pinned, chosen.answer
        self.state, self.verdict = "ready", list[str]()
        self.verified: str | None = None

    def preview(self) -> report.Answer:
        environment.read_mark(self.venv)
        found = steps.look_up_for_dry_run(self._options, self._chosen, self._clients)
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
        arguments, plan = self._options, self._selection.plan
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

    def _build(self, folder: Path, inputs: str, earlier: Mark | None) -> Mark:
        self._progress.step(f"Setting up {self._selection.plan.title}")
        found = steps.look_up(self._options, self._chosen, self._clients)
        resolver = resolving.Resolver(found, self._clients, self._options.nearest, self._automatic)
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
        if mark.verified not in (where, "gpu") and self._options.verify:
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
