"""Finds a project's files, and decides which of them to follow."""

import itertools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from packaging.specifiers import SpecifierSet

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import (
    cog,
    conda,
    dockerfile,
    file_names,
    library,
    limits,
    lock_formats,
    markers,
    notebook,
    own_packages,
    pipfile,
    pixi,
    pyproject,
    requirements,
    setuptools_files,
)
from tfgpu_cli.setup.reading.files import ProjectFiles, real_path
from tfgpu_cli.setup.reading.library import Library
from tfgpu_cli.setup.reading.listing import Change, Listing, ProjectRequirement

# Recipes install packages in the course of something else, and often more than the project needs.
_RECIPES = (cog.read, dockerfile.read, notebook.read)
_PREFERENCE = (
    requirements.read,
    pyproject.read,
    pixi.read,
    pipfile.read,
    conda.read,
    setuptools_files.read_cfg,
    setuptools_files.read_py,
    *_RECIPES,
)
_FOLDERS = (".", "requirements", "docker", "docs", "doc", "conda", "envs", "environments")
_CANDIDATES = re.compile(
    r"""
    (docs?/)?[^/]*requirement[^/]*\.txt | requirements/.*\.txt
    | (pyproject|pixi)\.toml | pipfile | setup\.(cfg|py) | (environment|env|cog)\.ya?ml
    | (docker/)?((docker|container)file(?!.*ignore$)[^/]*|[^/]*\.dockerfile)
    """,
    re.VERBOSE,
)
_MOST_COMBINATIONS = 1000


@dataclass
class Choice:
    """What becomes of each file."""

    # Where two of them contradict each other, the earlier one holds.
    followed: list[Listing] = field(default_factory=list)
    # These may narrow the release, and say which Python the project is for.
    narrowing: list[Listing] = field(default_factory=list)
    # All that were read. --group takes one that is not followed.
    available: list[Listing] = field(default_factory=list)
    unread: list[Change] = field(default_factory=list)


def choose_files(source: Library) -> Choice:
    """Follows the best file that names TensorFlow, with the general list if that is another."""
    files = source.files
    paths = _candidates(files)
    optional = [path for path in paths if file_names.is_optional(files.name_of(path))]
    broken: dict[Path, InputError] = {}
    primary = _read_all(source, [path for path in paths if path not in optional], broken)
    secondary = _read_all(source, optional, broken)
    choice = Choice(available=primary + secondary)

    listings = _outermost(primary)
    index_files = list(filter(_has_only_indexes, listings))
    listings = [listing for listing in listings if listing not in index_files]
    naming = list(filter(_tensorflows_in, listings))
    if not naming:
        # The list of the documentation is for building that, whatever it names.
        for_code = [listing for listing in secondary if not re.match("docs?/", listing.name)]
        naming = list(filter(_tensorflows_in, for_code))
    if naming:
        _follow_tensorflow(choice, naming, listings, files.budget)
    else:
        notebooks = _read_all(source, notebook.find(files), broken)
        _follow_without_tensorflow(choice, listings, notebooks)
    choice.followed += index_files

    for path, error in broken.items():
        if path in paths and path not in optional and not _can_do_without(path, choice, paths):
            raise error
        choice.unread.append(library.as_unread(files.name_of(path), error))
    return choice


def choose_group(groups: dict[str, list[ProjectRequirement]], budget: limits.Budget) -> list[str]:
    """Returns the smallest group with TensorFlow, if any has it. One for the GPU is preferred."""
    naming = {name: named for name, entries in groups.items() if (named := tensorflows(entries))}
    for_gpu = [
        name
        for name, named in naming.items()
        if file_names.is_for_gpu(" ".join([name, *map(str, named)]))
    ]
    primary = [name for name in naming if not file_names.is_optional(name)]
    candidates = for_gpu or primary or list(naming)
    advice = f"Choose with --group: {', '.join(candidates)}."
    _require_agreement([naming[name] for name in candidates], advice, budget)
    return sorted(candidates, key=lambda name: len(groups[name]))[:1]


def tensorflows(entries: Iterable[ProjectRequirement]) -> list[ProjectRequirement]:
    """Returns those that ask for TensorFlow on Linux, with some Python."""
    named = [entry for entry in entries if entry.is_tensorflow and not entry.constraint]
    return [entry for entry in named if markers.pythons_of(entry.requirement.marker)]


def is_recipe(listing: Listing) -> bool:
    return library.reader_for(listing.path) in _RECIPES


def _candidates(files: ProjectFiles) -> list[Path]:
    """Returns the files that may list packages, with the best first."""
    paths = []
    for folder in _FOLDERS:
        for path in (files.folder / folder).glob("*"):
            if os.path.isfile(path) and _is_candidate(path, files):
                paths.append(path)
                limits.FILES.check(len(paths), files.name_of(path))

    def preference(path: Path) -> tuple[int, bool, bool, int, str]:
        name = files.name_of(path).lower()
        is_other = not file_names.is_usual(name)
        return _rank(path), not file_names.is_for_gpu(name), is_other, len(name), name

    return sorted(paths, key=preference)


def _is_candidate(path: Path, files: ProjectFiles) -> bool:
    name = files.name_of(path)
    if any(name in its_locks for its_locks in library.LOCKS.values()):
        return not library.ranges_of(path)
    if _CANDIDATES.fullmatch(name.lower()):
        return True
    return path.suffix in (".yml", ".yaml") and conda.is_environment(files.peek(path))


def _rank(path: Path) -> int:
    if lock_formats.is_lock(path.name):
        return -1
    return _PREFERENCE.index(library.reader_for(path))


def _read_all(source: Library, paths: list[Path], broken: dict[Path, InputError]) -> list[Listing]:
    """Reads files, and adds those with a mistake to `broken`."""
    listings = []
    for path in paths:
        try:
            listings.append(source.read(path))
        except InputError as error:
            broken[path] = error
    # A file that is passed over must not leave the next step past the limits.
    source.files.budget.renew()
    return listings


def _can_do_without(broken: Path, choice: Choice, best_first: list[Path]) -> bool:
    """Returns whether a file that is followed stands in for one with a mistake."""
    for listing in choice.followed:
        if not listing.requirements or listing.path not in best_first:
            continue
        is_better = best_first.index(listing.path) < best_first.index(broken)
        is_whole = _tensorflows_in(listing) and not _has_only_tensorflow(listing)
        is_stray = not file_names.is_usual(listing.files.name_of(broken))
        if is_better or is_whole or is_stray or listing.lock:
            return True
    return False


def _outermost(listings: list[Listing]) -> list[Listing]:
    """Leaves out the files that another one includes, unless that one is a mere addition."""
    keys = {listing: (real_path(listing.path), None, False) for listing in listings}

    def replaces(outer: Listing, inner: Listing) -> bool:
        if keys[inner] not in outer.included or keys[outer] in inner.included:
            return False
        if is_recipe(outer):
            return False
        return _is_usual(outer) or _is_gpu_list(outer) or not _is_usual(inner)

    return [inner for inner in listings if not any(replaces(outer, inner) for outer in listings)]


def _follow_tensorflow(
    choice: Choice, naming: list[Listing], listings: list[Listing], budget: limits.Budget
) -> None:
    # A lock records what ran, and a file for the GPU speaks for this machine.
    outright = [listing for listing in naming if tensorflows(listing.requirements)]
    locked = [listing for listing in outright or naming if listing.lock]
    for_gpu = list(filter(_is_gpu_list, naming))
    usual = list(filter(_is_usual, naming))
    best = (locked or for_gpu or naming)[0]
    if usual and not (best.lock or for_gpu or _is_requirements(best)):
        best = usual[0]

    rivals = for_gpu or naming
    if _is_usual(best):
        rivals = [listing for listing in naming if _is_usual(listing) or is_recipe(listing)]
    if not best.lock:
        _require_agreement(
            [_tensorflows_in(listing) for listing in rivals if _is_list(listing)],
            "Name the file to follow with --requirements.",
            budget,
        )

    choice.followed = [best]
    rest = [listing for listing in listings if listing is not best and listing not in for_gpu]
    if general := _general_list(best, rest):
        is_better = _rank(general.path) < _rank(best.path) and not best.lock
        choice.followed.insert(0 if is_better else 1, general)
    silent = [listing for listing in listings if listing not in naming]
    choice.narrowing = [listing for listing in rivals + silent if listing not in choice.followed]


def _follow_without_tensorflow(
    choice: Choice, listings: list[Listing], notebooks: list[Listing]
) -> None:
    with_packages = [listing for listing in listings if listing.requirements]
    with_packages.sort(key=lambda listing: (is_recipe(listing), not _is_usual(listing)))
    with_urls = [listing for listing in listings if listing.urls or listing.needing_trust]
    with_groups = [listing for listing in listings if listing.groups]
    installing = [listing for listing in notebooks if listing.requirements or listing.urls]
    # What one notebook of many takes from a server of its own must not fail the others.
    if len(notebooks) > 1:
        installing = [listing for listing in installing if not _has_own_servers(listing)]
    choice.followed = (with_packages or with_urls)[:1] or with_groups[:1] + installing
    choice.narrowing = [
        listing for listing in listings + notebooks if listing not in choice.followed
    ]
    choice.available += notebooks
    # What could not be translated in the other files may have named TensorFlow.
    for listing in listings:
        choice.unread += listing.untranslated
    if not with_packages:
        for listing in notebooks:
            choice.unread += listing.untranslated


def _general_list(best: Listing, rest: list[Listing]) -> Listing | None:
    """Returns the general list of packages, if `best` needs one beside it."""
    lists = [listing for listing in rest if listing.requirements and not is_recipe(listing)]
    is_partial = _has_only_tensorflow(best) or is_recipe(best)
    general = next(filter(_is_usual, lists), None)
    if not general and is_partial and not _is_usual(best):
        general = next(iter(lists), None)
    if not general:
        return None
    if is_partial or (_is_gpu_list(best) and _is_requirements(general)):
        return general
    lowest_rank = max(_rank(best.path), _PREFERENCE.index(pyproject.read))
    if not _tensorflows_in(general) and _rank(general.path) <= lowest_rank:
        return general
    return None


def _is_usual(listing: Listing) -> bool:
    return file_names.is_usual(listing.name)


def _is_requirements(listing: Listing) -> bool:
    return _rank(listing.path) == _PREFERENCE.index(requirements.read)


def _is_gpu_list(listing: Listing) -> bool:
    return _is_requirements(listing) and file_names.is_for_gpu(listing.name)


def _is_list(listing: Listing) -> bool:
    """Returns whether it describes an environment, unlike a package's metadata or a recipe."""
    return listing.path.name not in own_packages.FILE_NAMES and not is_recipe(listing)


def _has_own_servers(listing: Listing) -> bool:
    by_url = any(entry.requirement.url for entry in listing.requirements)
    return bool(by_url or listing.urls or listing.sources)


def _has_only_tensorflow(listing: Listing) -> bool:
    return not listing.groups and all(entry.is_tensorflow for entry in listing.requirements)


def _has_only_indexes(listing: Listing) -> bool:
    """Returns whether it is a requirements file with indexes for the packages of another file."""
    has_indexes = bool(listing.sources or listing.needing_trust)
    return _is_requirements(listing) and has_indexes and not listing.requirements


def _tensorflows_in(listing: Listing) -> list[ProjectRequirement]:
    return tensorflows(listing.requirements) or tensorflows(listing.all_requirements())


def _require_agreement(
    lists: list[list[ProjectRequirement]], advice: str, budget: limits.Budget
) -> None:
    """Raises unless one release suits every list. Within a list, entries are alternatives."""
    for combination in itertools.islice(itertools.product(*lists), _MOST_COMBINATIONS):
        specifier = SpecifierSet()
        for entry in combination:
            budget.spend(limits.STEPS, entry.location, len(entry.requirement.specifier))
            specifier &= entry.requirement.specifier
        if not specifier.is_unsatisfiable():
            return
    lines = [f"  {entry.location}: {entry}" for entry in itertools.chain(*lists)]
    raise InputError(
        "\n".join(["The project asks for different releases of TensorFlow:", *lines, advice])
    )
