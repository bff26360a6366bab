"""Adds to a project's lists what its code imports and they leave out."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfgpu_cli import bounds
from tfgpu_cli.setup import names
from tfgpu_cli.setup.code import modules
from tfgpu_cli.setup.code.model import Code, Use
from tfgpu_cli.setup.reading.listing import ProjectRequirement
from tfgpu_cli.setup.reading.project import Project

_KERNEL = "ipykernel"


@dataclass(frozen=True)
class Imported(ProjectRequirement):
    """A requirement that no followed file has. Where it is in the way, it gives way."""

    # Other packages that give the same module.
    alternatives: frozenset[str] = frozenset()
    # Whether main code cannot start without it.
    is_needed: bool = False


def complete(project: Project, code: Code, is_dated: bool) -> Project:
    """Returns the project with the packages and the bounds that its code needs as well.

    Where the code `is_dated`, its date chooses the Python, and not a name that may be unused.
    """
    listed = {line.name for line in project.requirements if not line.constraint}
    listed.update(canonicalize_name(own.name) for own in project.packages if own.name)
    added: dict[str, Imported] = {}
    for line in _packages(project, code):
        if listed.isdisjoint({line.name, *line.alternatives}):
            added.setdefault(line.name, line)

    requirements = [*project.requirements, *added.values()]
    pythons = list(project.pythons)
    for removal, use in _removals(code).items():
        if removal.python and not (is_dated and removal.needs):
            pythons.append((SpecifierSet(removal.python), use.location))
        for need in removal.needs:
            line = Imported(_where_it_has_wheels(need, removal), use.location, is_needed=True)
            if not _is_contradicted(line, project.requirements):
                requirements.append(line)
    return dataclasses.replace(project, requirements=requirements, pythons=pythons)


def offers(project: Project, module: str) -> dict[str, ProjectRequirement]:
    """Returns each optional list or group that was not taken, with its line for a module."""
    providers = {*modules.providers(module), canonicalize_name(module.partition(".")[0])}
    found: dict[str, ProjectRequirement] = {}
    for group, lines in project.offered.items():
        for line in lines:
            if line.name in providers and not line.constraint:
                found.setdefault(group, line)
    return found


def _packages(project: Project, code: Code) -> Iterator[Imported]:
    """Yields a requirement for each import that is to be met. The surest needs come first."""
    for use in sorted(code.imports, key=lambda use: (use.is_optional, not use.is_main)):
        if (line := _package(project, use)) and not line.is_tensorflow:
            yield line
    for notebook in code.notebooks[:1]:
        yield Imported(Requirement(_KERNEL), notebook.location)


def _package(project: Project, use: Use) -> Imported | None:
    if use.is_optional and not (use.is_deferred and use.is_main):
        return None
    if use.location.file == "setup.py":
        return None  # A build brings what it needs.
    is_needed = use.is_main and not use.is_optional
    providers = modules.providers(use.name)
    offered = next(iter(offers(project, use.name).values()), None)
    name = offered.name if offered else next(iter(providers), None)
    if not name or names.is_cuda(name) or modules.needs_compiler_or_system(name):
        return None
    alternatives = frozenset(providers) - {name}
    if not offered:
        return Imported(
            Requirement(name), use.location, alternatives=alternatives, is_needed=is_needed
        )
    if not is_needed:
        return None  # The project itself calls it optional.
    # Its line may tie it to a private index, which must not be lost.
    fields = {field.name: getattr(offered, field.name) for field in dataclasses.fields(offered)}
    return Imported(**fields, alternatives=alternatives, is_needed=is_needed)


def _removals(code: Code) -> dict[bounds.Removal, Use]:
    """Returns what the main code uses and a later package or Python has removed."""
    found: dict[bounds.Removal, Use] = {}
    for use in [*code.imports, *code.names]:
        removal = bounds.removal_of(use.name)
        if removal and use.is_main and not use.is_optional:
            found.setdefault(removal, use)
    return found


def _where_it_has_wheels(need: str, removal: bounds.Removal) -> Requirement:
    requirement = Requirement(need)
    if removal.python:
        clauses = SpecifierSet(removal.python)
        markers = [f"python_version {clause.operator} '{clause.version}'" for clause in clauses]
        requirement.marker = Marker(" and ".join(markers))
    return requirement


def _is_contradicted(line: ProjectRequirement, listed: list[ProjectRequirement]) -> bool:
    specifier = line.requirement.specifier
    return any(
        other.name == line.name and (other.requirement.specifier & specifier).is_unsatisfiable()
        for other in listed
    )
