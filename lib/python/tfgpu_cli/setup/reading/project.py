"""Finds a project's files, and decides which of them to follow."""

import dataclasses
import functools
import itertools
import operator
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import conda, dockerfile, requirements, setuptools_files, toml_files
from tfgpu_cli.setup.reading.listing import Change, Listing, Place, Text, Wanted

# By a file's name, in order of preference.
_READERS: dict[str, Callable[[Text, Listing], None]] = {
    r".*\.(txt|in|pip)": requirements.read,
    r".*\.toml": toml_files.read_pyproject,
    r"pipfile": toml_files.read_pipfile,
    r".*\.ya?ml": conda.read,
    r".*\.cfg": setuptools_files.read_cfg,
    r".*\.py": setuptools_files.read_py,
    r"dockerfile.*|.*\.dockerfile": dockerfile.read,
}
_PACKAGE_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
_FILES = (
    r"[^/]*requirements?[^/]*\.txt|requirements/.*\.txt|pyproject\.toml|pipfile|(environment|conda)[^/]*\.ya?ml"
    r"|env\.ya?ml|setup\.(cfg|py)|(docker/)?(dockerfile[^/]*|[^/]*\.dockerfile)"
)
_FOR_GPU = r"gpu|nvidia|cuda"
# Words in the names of files that are for another machine, or not for running the project.
_ASIDE = (
    r"(?<![a-z])(cpu|no.?gpu|rocm|amd|mac|macos|osx|apple|m1|arm|win|windows|directml|tpu|jetson|colab|docs?|dev|devel"
    r"|tests?|testing|lint|ci|optional|extras?)(?![a-z])"
)


@dataclass(frozen=True)
class Project:
    """The fields are those of a Listing, for all the `files` that are followed."""

    files: list[str]
    wanted: list[Wanted]
    pythons: list[tuple[SpecifierSet, Place]]
    options: list[str]
    addresses: list[str]
    untranslated: list[Change]
    unused_groups: list[str]


def read(folder: Path, named: Sequence[Path] = (), groups: Sequence[str] = ()) -> Project:
    """`named` files are followed in place of those that would be found."""
    listings = [_read_file(folder, path) for path in named] or _choose(folder)
    packages = [
        path / name for listing in listings for path in listing.folders for name in _PACKAGE_FILES
    ]
    followed = {listing.path.resolve() for listing in listings}
    listings += [
        _read_file(folder, path)
        for path in packages
        if path.is_file() and path.resolve() not in followed
    ]

    offered: dict[str, list[Wanted]] = {}
    for name, entries in (group for listing in listings for group in listing.groups.items()):
        offered.setdefault(name, []).extend(entries)
    chosen: list[str] = [canonicalize_name(group) for group in groups]
    if missing := [group for group in chosen if group not in offered]:
        raise InputError(
            f"The project has no group or extra `{missing[0]}`. It has: {', '.join(offered) or 'none'}."
        )
    wanted = [each for listing in listings for each in listing.wanted]
    if not _tensorflows([*wanted, *(each for group in chosen for each in offered[group])]):
        chosen += _tensorflow_group(offered)
    wanted += [each for group in chosen for each in offered[group]]

    pythons = [each for listing in listings for each in listing.pythons]
    if (version_file := folder / ".python-version").is_file():
        text, listing = Text(version_file, folder), Listing(folder, version_file)
        if version := re.match(r"\s*(\d\.\d+)", text.text):
            listing.add_python(version[1], text.at(1))
        pythons += listing.pythons
    return Project(
        files=list(
            dict.fromkeys(
                [*(_name(each) for each in listings), *(each.place.file for each in wanted)]
            )
        ),
        wanted=list(dict.fromkeys(wanted)),
        pythons=pythons,
        options=[each for listing in listings for each in listing.options],
        addresses=[each for listing in listings for each in listing.addresses],
        untranslated=list(
            dict.fromkeys(each for listing in listings for each in listing.untranslated)
        ),
        unused_groups=[group for group in offered if group not in chosen],
    )


def _read_file(folder: Path, path: Path) -> Listing:
    listing = Listing(folder, path)
    readers = list(_READERS.values())
    readers[_kind(path)](Text(path, folder), listing)
    return listing


def _kind(path: Path) -> int:
    """A file with any other name is a requirements file."""
    return next(
        (n for n, pattern in enumerate(_READERS) if re.fullmatch(pattern, path.name.lower())), 0
    )


def _name(listing: Listing) -> str:
    return os.path.relpath(listing.path, listing.project)


def _choose(folder: Path) -> list[Listing]:
    """The best file that names TensorFlow, and what the others add to it."""
    paths = [
        path for pattern in ("*", "requirements/*", "docker/*") for path in folder.glob(pattern)
    ]
    names = {path: path.relative_to(folder).as_posix().lower() for path in paths if path.is_file()}
    found = sorted(
        (path for path, name in names.items() if re.fullmatch(_FILES, name)),
        key=lambda path: (
            _kind(path),
            not re.search(_FOR_GPU, names[path]),
            len(names[path]),
            names[path],
        ),
    )
    listings = [_read_file(folder, path) for path in found if not re.search(_ASIDE, names[path])]
    if not any(map(_named_in, listings)):
        aside = [_read_file(folder, path) for path in found if re.search(_ASIDE, names[path])]
        listings += [listing for listing in aside if _named_in(listing)]
    listings = [each for each in listings if not any(_includes(other, each) for other in listings)]
    naming = [listing for listing in listings if _named_in(listing)]
    if not naming:
        # What could not be translated may have named it.
        first = [each for each in listings if each.wanted][:1]
        return first + [
            dataclasses.replace(e, wanted=[]) for e in listings if e.untranslated and e not in first
        ]

    # A file for the GPU speaks for this machine, whatever the general one says.
    for_gpu = [
        each for each in naming if _kind(each.path) == 0 and re.search(_FOR_GPU, names[each.path])
    ]
    best, *others = for_gpu or naming
    _require_agreement(
        [_named_in(each) for each in (best, *others)],
        "Name the file to follow with --requirements.",
    )
    followed = [best]
    general = next(
        (each for each in listings if each.wanted and each not in (*for_gpu, best)), None
    )
    if general and not _is_dockerfile(general):
        if not _named_in(general) and _kind(general.path) <= max(_kind(best.path), 1):
            followed.append(general)
        elif all(each.is_tensorflow for each in best.wanted) and not best.groups:
            followed.append(
                dataclasses.replace(
                    general, wanted=[e for e in general.wanted if not e.is_tensorflow]
                )
            )
    # The other files may narrow the release, or say which Python the project is for.
    for other in listings:
        if other.path not in (each.path for each in followed):
            narrowing = _tensorflows(other.wanted) if other in others else []
            best.wanted += [each for each in narrowing if each.requirement.specifier]
            best.pythons += other.pythons if other in others or not _named_in(other) else []
    return followed


def _is_dockerfile(listing: Listing) -> bool:
    return _kind(listing.path) == len(_READERS) - 1


def _includes(outer: Listing, inner: Listing) -> bool:
    def reads(one: Listing, other: Listing) -> bool:
        return (other.path.resolve(), None) in one.included

    return reads(outer, inner) and not reads(inner, outer)


def _tensorflows(wanted: Iterable[Wanted]) -> list[Wanted]:
    """Those that hold on Linux, with some Python."""
    named = [each for each in wanted if each.is_tensorflow and not each.constraint]
    return [each for each in named if any(each.applies_on(f"3.{minor}") for minor in range(30))]


def _named_in(listing: Listing) -> list[Wanted]:
    return _tensorflows(listing.wanted) or _tensorflows(itertools.chain(*listing.groups.values()))


def _tensorflow_group(groups: dict[str, list[Wanted]]) -> list[str]:
    """Where TensorFlow is optional: the smallest group that has it, one for the GPU if there is any."""
    naming = {name: named for name, entries in groups.items() if (named := _tensorflows(entries))}
    for_gpu = [
        name
        for name, named in naming.items()
        if re.search(_FOR_GPU, f"{name} {' '.join(map(str, named))}")
    ]
    candidates = for_gpu or [name for name in naming if not re.search(_ASIDE, name)] or list(naming)
    _require_agreement(
        [naming[name] for name in candidates], f"Choose with --group: {', '.join(candidates)}."
    )
    return sorted(candidates, key=lambda name: len(groups[name]))[:1]


def _require_agreement(sources: list[list[Wanted]], advice: str) -> None:
    """Within one source, requirements may be alternatives, as with markers."""
    for combination in itertools.islice(itertools.product(*sources), 1000):
        specifiers = (each.requirement.specifier for each in combination)
        if not functools.reduce(operator.and_, specifiers, SpecifierSet()).is_unsatisfiable():
            return
    lines = [f"  {each.place}: {each}" for source in sources for each in source]
    raise InputError(
        "\n".join(["The project asks for different releases of TensorFlow:", *lines, advice])
    )
