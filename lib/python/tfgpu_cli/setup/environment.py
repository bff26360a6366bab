"""Brings the environment up to date: it is kept where the result would be the same, or else built.

A new one is built and verified in the work folder, and only then takes the old one's place. So a
failure or an interruption at any point leaves the old one as it was.
"""

import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup import (
    additions,
    checking,
    contents,
    dependencies,
    digests,
    findings,
    importing,
    marker,
    names,
    own_packages,
    project_lock,
    report,
    stack_files,
    steps,
)
from tfgpu_cli.setup.availability import Availability
from tfgpu_cli.setup.building import Build
from tfgpu_cli.setup.checking import Problem
from tfgpu_cli.setup.clients import Clients
from tfgpu_cli.setup.findings import Findings
from tfgpu_cli.setup.folders import Folders
from tfgpu_cli.setup.marker import Existing, Marker
from tfgpu_cli.setup.options import SetupOptions
from tfgpu_cli.setup.report import Result
from tfgpu_cli.setup.resolution import Resolution
from tfgpu_cli.setup.sources import Sources
from tfgpu_cli.setup.staging import Staging
from tfgpu_cli.setup.steps import Chosen
from tfgpu_cli.setup.verifying import Verification, Verifier
from tfgpu_keg.guard.tfgpu_guard import replace_file

_LISTED_LOSSES = 5


@dataclass(frozen=True)
class Environment:
    """One run's work on the environment. `remembered` are the options to store for the next."""

    options: SetupOptions
    folders: Folders
    chosen: Chosen
    remembered: dict[str, Any]
    clients: Clients
    verifier: Verifier

    def update(self) -> Result:
        staging = Staging(self.folders.venv, self._why_keep)
        with staging.held():
            existing = marker.read(self.folders.venv, self.options.trust_project)
            sound = self._marker_if_sound(existing)
            inputs, locations = digests.of_inputs(self.chosen)
            if sound and sound.inputs == inputs and not self.options.lock:
                moved = dict(zip(sound.locations, locations, strict=True))
                return self._keep(sound, Findings(**sound.findings).with_locations(moved))

            self.chosen.project.require_trust()
            self.clients.progress.step(f"Setting up {self.chosen.plan.title}")
            for note in self.chosen.project.source_notes():
                self.clients.progress.step(note)
            found = steps.look_up(self.chosen, self.clients)
            earlier = existing.marker if existing else None
            resolution, result = self._resolve_and_update(staging, found, earlier, sound)
            if self.options.lock:
                self._write_lock(resolution, found, result)
            return result

    def _resolve_and_update(
        self, staging: Staging, found: Availability, earlier: Marker | None, sound: Marker | None
    ) -> tuple[Resolution, Result]:
        """Keeps a `sound` environment whose packages come out the same, and else builds one."""
        chosen = self.chosen
        resolver = steps.resolver(chosen, found, Sources(chosen.project, self.clients))
        resolution = None
        if sound and sound.findings["python"] == found.pins.python:
            self.clients.progress.step("Choosing the versions of packages")
            resolution = resolver.resolve(self.folders.venv / "bin/python")
            settled = findings.of(found, sound.packages, chosen.one_card)
            is_same = digests.of_packages(chosen, resolution) == sound.resolution
            if is_same and self._users_versions_fit(sound, settled):
                return resolution, self._keep(sound, settled)

        folder = staging.new_folder()
        build = Build(chosen, resolver, self.clients, folder, self.folders)
        resolution = build.fill(resolution)
        unbuilt = own_packages.install(chosen.project.packages, folder, self.clients)
        installed = contents.installed(folder)
        versions = contents.versions(folder)
        from_urls = [name for name, package in installed.items() if contents.is_from_url(package)]
        new = Marker(versions, {}, from_urls, resolution=digests.of_packages(chosen, resolution))
        new = self._described(new, findings.of(found, versions, chosen.one_card))
        if unbuilt:
            # The next run tries again.
            new = dataclasses.replace(new, inputs="", resolution="")
        new = self._replace(staging, build, folder, new, earlier)
        return resolution, self._checked(new, new.verified, unbuilt, was_built=True)

    def _keep(self, stored: Marker, settled: Findings) -> Result:
        """Renews tfgpu's own files and the marker, and verifies unless that has been done."""
        venv = self.folders.venv
        if renewed := stack_files.renew(venv, self.chosen.plan, settled, stored.packages):
            contents.record_again(venv, renewed)
        stored = self._described(stored, settled)
        if stored.verified and stored.verified_for == self.verifier.conditions(venv):
            return self._checked(stored, stored.verified)

        verification = self._verify(venv)
        if verification.faults:
            marker.write(venv, stored)
            raise self._failure("The environment fails verify.", verification, venv)
        if verification.where:
            stored = self._passed(stored, verification, venv)
        return self._checked(stored, verification.where)

    def _replace(
        self, staging: Staging, build: Build, folder: Path, new: Marker, earlier: Marker | None
    ) -> Marker:
        """Completes and verifies the new environment, and puts it in the old one's place."""
        settled = Findings(**new.findings)
        users_files = []
        if earlier:
            users_files = self._carry_additions(earlier, folder, new)
        stack_files.renew(folder, self.chosen.plan, settled, new.packages)

        verification = self._verify(folder)
        if verification.faults and earlier and earlier.verified:
            raise self._failure(
                "The new environment fails verify.",
                verification,
                folder,
                "The earlier one, which had passed, stays. --no-verify takes the new one.",
            )
        build.prepare_to_move()
        contents.record(folder, set(users_files))
        new = self._passed(new, verification, folder)
        marker.write(folder, new)
        staging.exchange(folder)
        if verification.faults:
            raise self._failure("The new environment fails verify.", verification, folder)
        return new

    def _checked(
        self,
        stored: Marker,
        verified: str | None,
        unbuilt: Sequence[Problem] = (),
        was_built: bool = False,
    ) -> Result:
        """Holds the project's code against the environment, and writes the marker."""
        venv = self.folders.venv
        checked = checking.check(venv, self.chosen.code, stored.checked, self.clients.progress)
        marker.write(venv, dataclasses.replace(stored, checked=checked))
        problems = [*unbuilt, *checking.problems(self.chosen, checked["failures"])]
        return Result(stored.answer, contents.versions(venv), problems, verified, was_built)

    def _write_lock(self, resolution: Resolution, found: Availability, result: Result) -> None:
        not_followed = [change["requirement"] for change in result.answer["changes"]]
        text = project_lock.text(resolution, found.pins, not_followed, self.chosen.reading.lock)
        path = self.folders.project / project_lock.FILE
        replace_file(str(path), self.clients.concealed(text).encode())
        self.clients.progress.step(f"Wrote {project_lock.FILE}, for the project to commit")

    def _carry_additions(self, earlier: Marker, folder: Path, new: Marker) -> list[str]:
        """Brings the user's packages and files into `folder`, and returns the files' paths."""
        venv = self.folders.venv
        settled = Findings(**new.findings)
        bounds = self._bounds(folder, new, settled)
        carrier = additions.PackageCarrier(
            venv, folder, earlier, settled.python, bounds, self.clients
        )
        packages = carrier.carry()
        files = additions.carry_files(venv, folder)
        if packages or files:
            failure = importing.failure(folder, "tensorflow")
            if failure and importing.NO_DRIVER not in failure:
                raise TfgpuError(
                    f"TensorFlow does not import beside what you added to {venv}:\n"
                    f"{importing.ending(failure)}\n"
                    f"Nothing was changed. Remove the cause from: {_listed(packages + files)}. "
                    "Or move the environment away, and run setup again."
                )
        return files

    def _marker_if_sound(self, existing: Existing | None) -> Marker | None:
        """Returns the marker of an undamaged environment with the plan's Python and CUDA.

        Only files are read: nothing in the environment is run.
        """
        if not (existing and existing.is_signed and existing.marker):
            return None
        stored = existing.marker
        settled = Findings(**stored.findings)
        if stored.stack != digests.of_stack(self.chosen, settled.python, self.folders.venv):
            return None
        present = contents.installed(existing.folder)
        if not stored.packages.keys() <= present.keys():
            return None
        setups = [name for name, package in present.items() if not stored.is_users(package)]
        if not contents.is_intact(existing.folder, setups):
            return None
        if not self._users_versions_fit(stored, settled):
            return None
        return stored

    def _users_versions_fit(self, stored: Marker, settled: Findings) -> bool:
        """Whether TensorFlow and the project allow every version that the user has installed."""
        present = contents.installed(self.folders.venv).values()
        users = {package.name: package.version for package in present if stored.is_users(package)}
        if not users.keys().isdisjoint(names.TENSORFLOWS):
            return False
        bounds = self._bounds(self.folders.venv, stored, settled)
        return all(dependencies.allow(bounds, name, version) for name, version in users.items())

    def _bounds(self, folder: Path, stored: Marker, settled: Findings) -> list[Requirement]:
        for_tensorflow = stack_files.constraints(folder, self.chosen.plan, settled, stored.packages)
        return [*for_tensorflow, *map(Requirement, settled.bounds)]

    def _described(self, stored: Marker, settled: Findings) -> Marker:
        """Returns the marker with what this run was asked for, and its answer."""
        inputs, locations = digests.of_inputs(self.chosen)
        code_date = self.chosen.rules.code_date
        return dataclasses.replace(
            stored,
            answer=report.answer(self.chosen, settled),
            inputs=inputs,
            stack=digests.of_stack(self.chosen, settled.python, self.folders.venv),
            findings=dataclasses.asdict(settled),
            locations=locations,
            options=self.remembered,
            project=os.path.relpath(self.folders.project, self.folders.venv),
            code_date=str(code_date) if code_date else None,
        )

    def _verify(self, folder: Path) -> Verification:
        if not self.options.verify:
            return Verification()
        self.clients.progress.step("Verifying")
        return self.verifier.run(folder)

    def _passed(self, stored: Marker, verification: Verification, folder: Path) -> Marker:
        conditions = self.verifier.conditions(folder)
        return dataclasses.replace(stored, verified=verification.where, verified_for=conditions)

    def _failure(
        self, heading: str, verification: Verification, folder: Path, advice: str | None = None
    ) -> TfgpuError:
        venv = self.folders.venv
        faults = [fault.replace(str(folder), str(venv)) for fault in verification.faults]
        advice = advice or f"For more, run: {report.verify_command(venv)}"
        return TfgpuError("\n".join([heading, *faults, advice]))

    def _why_keep(self, folder: Path) -> str | None:
        """Returns why an environment that has been replaced may not be deleted, if it may not."""
        try:
            existing = marker.read(folder, self.options.trust_project)
        except TfgpuError:
            existing = None
        if not (existing and existing.marker):
            return "since nothing shows that setup made it for you"
        lost = additions.missing_from(self.folders.venv, folder, existing.marker)
        if lost:
            return f"for what you added or edited and the new one lacks: {_listed(lost)}"
        return None


def _listed(items: list[str]) -> str:
    text = ", ".join(items[:_LISTED_LOSSES])
    if len(items) > _LISTED_LOSSES:
        text += f", and {len(items) - _LISTED_LOSSES} more"
    return text
