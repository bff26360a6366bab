"""Finds a project's files, and decides which of them to follow."""

import dataclasses
import itertools
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from packaging.specifiers import SpecifierSet

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import (
    conda,
    dockerfile,
    limits,
    pipfile,
    pyproject,
    requirements,
    setuptools_files,
)
from tfgpu_cli.setup.reading.files import ProjectFile, ProjectFiles, real_path
from tfgpu_cli.setup.reading.listing import Listing, ProjectRequirement

Reader = Callable[[ProjectFile, Listing], None]

# By a file's name, in order of preference.
_READERS: dict[str, Reader] = {
    r".*\.(txt|in|pip)": requirements.read,
    r".*\.toml": pyproject.read,
    r"pipfile": pipfile.read,
    r".*\.ya?ml": conda.read,
    r".*\.cfg": setuptools_files.read_cfg,
    r".*\.py": setuptools_files.read_py,
    r"dockerfile.*|.*\.dockerfile": dockerfile.read,
}
_PREFERENCE = list(_READERS.values())
_CANDIDATES = re.compile(
    r"""
    [^/]*requirement[^/]*\.txt | requirements/.*\.txt | pyproject\.toml | pipfile
    | (environment|conda(?!-lock))[^/]*\.ya?ml | env\.ya?ml | setup\.(cfg|py)
    | (docker/)?(dockerfile[^/]*|[^/]*\.dockerfile)
    """,
    re.VERBOSE,
)
_FOR_GPU = re.compile(r"gpu|nvidia|cuda")
# Words in the names of files that are for another machine, or not for running the project.
_SECONDARY = re.compile(
    r"(?<![a-z])(cpu|no.?gpu|rocm|amd|mac|macos|osx|apple|m1|arm|win|windows|directml|tpu|jetson"
    r"|colab|docs?|dev|devel|tests?|testing|lint|ci|optional|extras?)(?![a-z])"
)
_PYTHONS = [f"3.{minor}" for minor in range(30)]
_MOST_COMBINATIONS = 1000


def read_file(files: ProjectFiles, path: Path, reader: Reader | None = None) -> Listing:
    """Reads one file, by default with the reader that its name calls for."""
    reader = reader or _reader_for(path)
    listing = Listing(files, path)
    file = files.open(path, is_requirements=reader is requirements.read)
    try:
        reader(file, listing)
    except RecursionError:
        raise limits.NESTING.error(file.name) from None
    everything = itertools.chain(listing.requirements, *listing.groups.values())
    limits.RELEASE_REQUIREMENTS.check(sum(entry.is_tensorflow for entry in everything), file.name)
    return listing


def choose_files(files: ProjectFiles) -> list[Listing]:
    """Returns the best file that names TensorFlow, with what the others add to it."""
    listings = _read_candidates(files)
    index_files = list(filter(_has_only_indexes, listings))
    listings = [listing for listing in listings if listing not in index_files]
    naming = [listing for listing in listings if _tensorflows_in(listing)]
    if not naming:
        return _without_tensorflow(listings) + index_files

    # A file for the GPU speaks for this machine, whatever the general one says.
    for_gpu = [listing for listing in naming if _is_gpu_list(listing)]
    best, *others = for_gpu or naming
    _require_agreement(
        [_tensorflows_in(listing) for listing in (best, *others)],
        "Name the file to follow with --requirements.",
        files.budget,
    )
    rest = [listing for listing in listings if listing is not best and listing not in for_gpu]
    followed = [best, *_general_list(best, rest)]

    # The other files may narrow the release, or say which Python the project is for.
    followed_paths = {listing.path for listing in followed}
    for listing in listings:
        if listing.path in followed_paths:
            continue
        if listing in others:
            named = tensorflows(listing.requirements)
            best.requirements += [entry for entry in named if entry.requirement.specifier]
        if listing in others or listing not in naming:
            best.pythons += listing.pythons
    return followed + index_files


def choose_group(groups: dict[str, list[ProjectRequirement]], budget: limits.Budget) -> list[str]:
    """Returns the smallest group with TensorFlow, if any has it. One for the GPU is preferred."""
    naming = {name: named for name, entries in groups.items() if (named := tensorflows(entries))}
    for_gpu = [
        name
        for name, named in naming.items()
        if _FOR_GPU.search(" ".join([name, *map(str, named)]))
    ]
    primary = [name for name in naming if not _SECONDARY.search(name)]
    candidates = for_gpu or primary or list(naming)
    advice = f"Choose with --group: {', '.join(candidates)}."
    _require_agreement([naming[name] for name in candidates], advice, budget)
    return sorted(candidates, key=lambda name: len(groups[name]))[:1]


def tensorflows(entries: Iterable[ProjectRequirement]) -> list[ProjectRequirement]:
    """Returns those that ask for TensorFlow on Linux, with some Python."""
    named = [entry for entry in entries if entry.is_tensorflow and not entry.constraint]
    return [entry for entry in named if any(map(entry.applies_on, _PYTHONS))]


def _reader_for(path: Path) -> Reader:
    for pattern, reader in _READERS.items():
        if re.fullmatch(pattern, path.name.lower()):
            return reader
    return requirements.read


def _rank(path: Path) -> int:
    return _PREFERENCE.index(_reader_for(path))


def _read_candidates(files: ProjectFiles) -> list[Listing]:
    """Reads the files that may list packages, and returns them with the best first."""
    candidates = {}
    for pattern in ("*", "requirements/*", "docker/*"):
        for path in files.folder.glob(pattern):
            name = files.name_of(path).lower()
            if _CANDIDATES.fullmatch(name) and os.path.isfile(path):
                candidates[path] = name
                limits.FILES.check(len(candidates), files.name_of(path))

    def preference(path: Path) -> tuple[int, bool, int, str]:
        name = candidates[path]
        return _rank(path), not _FOR_GPU.search(name), len(name), name

    paths = sorted(candidates, key=preference)
    secondary = [path for path in paths if _SECONDARY.search(candidates[path])]
    listings = [read_file(files, path) for path in paths if path not in secondary]
    if not any(map(_tensorflows_in, listings)):
        listings += filter(_tensorflows_in, (read_file(files, path) for path in secondary))
    return _outermost(listings)


def _outermost(listings: list[Listing]) -> list[Listing]:
    """Leaves out the files that another one includes."""
    keys = {listing: (real_path(listing.path), None, False) for listing in listings}

    def includes(outer: Listing, inner: Listing) -> bool:
        return keys[inner] in outer.included and keys[outer] not in inner.included

    return [inner for inner in listings if not any(includes(outer, inner) for outer in listings)]


def _without_tensorflow(listings: list[Listing]) -> list[Listing]:
    """Returns the first list of packages, and what could not be translated in the other files.

    That may have named TensorFlow.
    """
    with_packages = [listing for listing in listings if listing.requirements]
    with_urls = [listing for listing in listings if listing.urls or listing.needing_trust]
    first = (with_packages or with_urls)[:1]
    unread = [
        Listing(listing.files, listing.path, untranslated=listing.untranslated)
        for listing in listings
        if listing.untranslated and listing not in first
    ]
    return first + unread


def _general_list(best: Listing, rest: list[Listing]) -> list[Listing]:
    """Returns the general list of packages, if `best` needs one beside it."""
    general = next((listing for listing in rest if listing.requirements), None)
    if not general or _reader_for(general.path) is dockerfile.read:
        return []
    lowest_rank = max(_rank(best.path), _PREFERENCE.index(pyproject.read))
    if not _tensorflows_in(general) and _rank(general.path) <= lowest_rank:
        return [general]
    if all(entry.is_tensorflow for entry in best.requirements) and not best.groups:
        packages = [entry for entry in general.requirements if not entry.is_tensorflow]
        return [dataclasses.replace(general, requirements=packages)]
    return []


def _has_only_indexes(listing: Listing) -> bool:
    """Returns whether it is a requirements file with indexes for the packages of another file."""
    is_requirements = _reader_for(listing.path) is requirements.read
    has_indexes = bool(listing.sources or listing.needing_trust)
    return is_requirements and has_indexes and not listing.requirements


def _is_gpu_list(listing: Listing) -> bool:
    name = listing.files.name_of(listing.path).lower()
    return _reader_for(listing.path) is requirements.read and bool(_FOR_GPU.search(name))


def _tensorflows_in(listing: Listing) -> list[ProjectRequirement]:
    optional = itertools.chain(*listing.groups.values())
    return tensorflows(listing.requirements) or tensorflows(optional)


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
