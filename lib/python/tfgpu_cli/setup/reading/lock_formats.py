"""poetry.lock, uv.lock, Pipfile.lock and pylock.toml, each turned into the same graph."""

import functools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import limits, markers, poetry, toml_document
from tfgpu_cli.setup.reading.files import Location, ProjectFile
from tfgpu_cli.setup.reading.listing import machine, parse_requirement, quoted
from tfgpu_cli.setup.reading.toml_document import Table, as_list, as_table


class Edge(NamedTuple):
    """A need for a package. `versions` tells apart several that are locked for it."""

    name: str
    extras: tuple[str, ...] = ()
    pythons: markers.Pythons = markers.ALL
    versions: SpecifierSet = SpecifierSet()


@dataclass(eq=False)
class Locked:
    """One package of a lock."""

    name: str
    version: Version | None
    location: Location
    # The index that it was locked from, if the lock says.
    index: str | None = None
    # It is a folder of the project.
    is_local: bool = False
    # It was locked from a URL or a repository, at `commit`.
    is_direct: bool = False
    commit: str | None = None
    # Where this version is meant, if the package has several.
    pythons: markers.Pythons = markers.ALL
    # What it needs, by extra. None is the package itself.
    needs: dict[str | None, list[Edge]] = field(default_factory=lambda: defaultdict(list))


@dataclass
class Lock:
    name: str
    packages: list[Locked] = field(default_factory=list)
    # In a lock that is a list and no graph: what each group has. None is the main list.
    listed: dict[str | None, list[Edge]] = field(default_factory=lambda: defaultdict(list))
    python: str | None = None


def is_lock(file_name: str) -> bool:
    return _reader_for(file_name) is not None


def read(file: ProjectFile) -> Lock:
    reader = _reader_for(file.path.name)
    assert reader
    lock = Lock(file.name)
    try:
        reader(file, lock)
    # A tool writes these files, so it is no use to say which value has the wrong type.
    except (AttributeError, IndexError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{file.name}: this is not a valid lock ({quoted(str(error))}). "
            "Write it again with its tool."
        ) from None
    return lock


def _reader_for(file_name: str) -> Callable[[ProjectFile, Lock], None] | None:
    if re.fullmatch(r"pylock(\.[^.]+)?\.toml", file_name):
        return _read_pylock
    readers = {"poetry.lock": _read_poetry, "uv.lock": _read_uv, "Pipfile.lock": _read_pipfile}
    return readers.get(file_name)


def _read_uv(file: ProjectFile, lock: Lock) -> None:
    document = toml_document.parse(file)
    _require_format(document.get("version", 1), {"1"})
    lock.python = document.get("requires-python")
    for table, package in _packages(file, document.get("package", []), lock):
        source = table.get("source", {})
        package.index = source.get("registry")
        package.is_local = bool(source.keys() & {"editable", "virtual", "directory"})
        package.is_direct = bool(source.keys() & {"git", "url", "path"})
        package.commit = source.get("git", "").partition("#")[2]
        if forks := table.get("resolution-markers"):
            package.pythons = markers.NONE.union(*map(_pythons, forks))
        lists = {None: table.get("dependencies", [])}
        lists |= table.get("optional-dependencies", {}) | table.get("dev-dependencies", {})
        for extra, needs in lists.items():
            package.needs[extra] = [_uv_edge(need) for need in needs]


def _uv_edge(need: Table) -> Edge:
    edge = _edge(need["name"], need.get("extra", []), _pythons(need.get("marker")))
    if "version" in need:
        return edge._replace(versions=SpecifierSet(f"=={need['version']}"))
    return edge


def _read_poetry(file: ProjectFile, lock: Lock) -> None:
    document = toml_document.parse(file)
    _require_format(document.get("metadata", {}).get("lock-version", 1), {"1", "2"})
    pairs = list(_packages(file, document.get("package", []), lock))
    counts = Counter(package.name for package in lock.packages)
    for table, package in pairs:
        source = table.get("source", {})
        kind = source.get("type")
        package.is_local = kind == "directory"
        package.is_direct = kind in ("git", "url", "file")
        package.index = source.get("url")
        if kind == "git":
            package.commit = source.get("resolved_reference") or source.get("reference")
        if counts[package.name] > 1:
            package.pythons = _poetry_pythons(table, package.location)

        extras_by_name: dict[str, list[str]] = defaultdict(list)
        for extra, needs in table.get("extras", {}).items():
            for need in needs:
                name = re.split(r"[^\w.-]", need, maxsplit=1)[0]
                extras_by_name[canonicalize_name(name)].append(canonicalize_name(extra))
        for name, value in table.get("dependencies", {}).items():
            for need in map(as_table, as_list(value)):
                edge = _edge(name, need.get("extras", []), markers.ALL)
                if counts[edge.name] > 1:
                    versions = poetry.specifier(need.get("version", "*"), package.location)
                    edge = edge._replace(versions=SpecifierSet(versions))
                extras: list[Any] = [None]
                if need.get("optional"):
                    extras = extras_by_name[edge.name]
                for extra in extras:
                    pythons = _pythons(need.get("markers"), extra or "")
                    package.needs[extra].append(edge._replace(pythons=pythons))


def _poetry_pythons(table: Table, location: Location) -> markers.Pythons:
    allowed = poetry.pythons(table.get("python-versions", "*"), location)
    by_group = table.get("markers")
    if not isinstance(by_group, dict):
        by_group = {None: by_group}
    return allowed & markers.NONE.union(*map(_pythons, by_group.values()))


def _read_pipfile(file: ProjectFile, lock: Lock) -> None:
    document = json.loads(file.text)
    about = document.pop("_meta", {})
    requires = about.get("requires", {})
    lock.python = requires.get("python_version") or requires.get("python_full_version")
    indexes = {source.get("name"): source.get("url") for source in about.get("sources", [])}
    limits.LOCKED_PACKAGES.check(sum(map(len, document.values())), file.name)
    for section, tables in document.items():
        group = {"default": None, "develop": "dev"}.get(section, canonicalize_name(section))
        for name, table in tables.items():
            version = table.get("version", "").lstrip("=*")
            package = _locked(name, version, file.find(f'"{section}"', f'"{name}"'))
            package.index = indexes.get(table.get("index"))
            package.is_local = "path" in table
            package.is_direct = bool(table.keys() & {"git", "hg", "svn", "bzr", "file"})
            package.commit = table.get("ref")
            lock.packages.append(package)
            pythons = _pythons(table.get("markers"))
            lock.listed[group].append(_listed(package, pythons))


def _read_pylock(file: ProjectFile, lock: Lock) -> None:
    from packaging.pylock import Pylock, PylockValidationError

    document = toml_document.parse(file)
    try:
        pylock = Pylock.from_dict(document)
    except PylockValidationError as error:
        raise ValueError(error) from None
    lock.python = document.get("requires-python")
    default = frozenset(pylock.default_groups or ())
    choices: dict[str | None, tuple[frozenset[str], frozenset[str]]] = {}
    choices[None] = (frozenset(), default)
    for extra in pylock.extras or ():
        choices[extra] = (frozenset([extra]), default)
    for name in pylock.dependency_groups or ():
        choices[canonicalize_name(name)] = (frozenset(), default | {name})
    limits.CLAUSES.check(len(choices), file.name)

    pairs = _packages(file, document["packages"], lock)
    for entry, (_, package) in zip(pylock.packages, pairs, strict=True):
        package.index = entry.index
        package.is_local = entry.directory is not None
        package.is_direct = entry.is_direct
        package.commit = entry.vcs.commit_id if entry.vcs else None
        for group, choice in choices.items():
            pythons = _selected_on(entry.marker, *choice)
            lock.listed[group].append(_listed(package, pythons))


@functools.cache
def _selected_on(
    marker: Marker | None, extras: frozenset[str], groups: frozenset[str]
) -> markers.Pythons:
    if not marker:
        return markers.ALL
    limits.VALUE_LENGTH.check(len(str(marker)), "pylock.toml")
    choice = {"extras": extras, "dependency_groups": groups}
    return markers.where(
        marker, lambda python: marker.evaluate({**machine(python), **choice}, context="lock_file")
    )


def _packages(file: ProjectFile, tables: list[Table], lock: Lock) -> Iterator[tuple[Table, Locked]]:
    """Adds the packages of a TOML lock, and yields each with its table."""
    limits.LOCKED_PACKAGES.check(len(tables), file.name)
    # The name is on the line after the heading.
    lines = (
        number + 1
        for number, line in enumerate(file.lines, 1)
        if line.strip() in ("[[package]]", "[[packages]]")
    )
    for table in tables:
        package = _locked(table["name"], table.get("version"), file.at(next(lines, None)))
        lock.packages.append(package)
        yield table, package


def _locked(name: str, version: str | None, location: Location) -> Locked:
    limits.VALUE_LENGTH.check(len(name) + len(version or ""), location)
    package = Locked(canonicalize_name(name, validate=True), None, location)
    if version:
        # An old lock may have a version such as 2013b, which no present tool can ask for.
        try:
            package.version = Version(version)
        except ValueError:
            package.version = None
    return package


def _edge(name: str, extras: list[str], pythons: markers.Pythons) -> Edge:
    return Edge(canonicalize_name(name), tuple(map(canonicalize_name, extras)), pythons)


def _listed(package: Locked, pythons: markers.Pythons) -> Edge:
    if package.version:
        return Edge(package.name, (), pythons, SpecifierSet(f"=={package.version}"))
    return Edge(package.name, (), pythons)


@functools.cache
def _pythons(marker: str | None, extra: str = "") -> markers.Pythons:
    """Returns where a marker holds. Under one that cannot be read, the resolver decides."""
    if not marker:
        return markers.ALL
    try:
        requirement = parse_requirement(f"any; {marker}", Location("lock"))
    except InputError:
        return markers.NONE
    return markers.pythons_of(requirement.marker, extra)


def _require_format(version: object, known: set[str]) -> None:
    if str(version).partition(".")[0] not in known:
        raise ValueError(f"setup does not know its format {version}")
