"""Finds the version and the source of every package, and installs each from its source."""

import contextlib
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup import names, pylock, tensorflow_hashes
from tfgpu_cli.setup.availability import Availability, Rules, reserved_names
from tfgpu_cli.setup.clients import UnresolvedError
from tfgpu_cli.setup.code import modules
from tfgpu_cli.setup.conflicts import Conflict
from tfgpu_cli.setup.imported import Imported
from tfgpu_cli.setup.pins import known_bounds
from tfgpu_cli.setup.reading import variables
from tfgpu_cli.setup.reading.listing import USER_INDEX, ProjectRequirement, Source
from tfgpu_cli.setup.resolution import Package, Resolution
from tfgpu_cli.setup.sources import Query, Sources


class Resolver:
    """Resolves a project beside one release, relaxing the pins that may be relaxed.

    `locked` has the stack's own versions, and `tensorflow_hashes` the lock's digest of this wheel
    if it has one. `tensorflow_is_pinned` says that the project or the user chose the release,
    and `has_one_python` that the plan is served on no other Python.
    """

    def __init__(
        self,
        found: Availability,
        rules: Rules,
        sources: Sources,
        locked: Mapping[str, str],
        tensorflow_is_pinned: bool,
        has_one_python: bool,
        tensorflow_hashes: Sequence[str] = (),
    ) -> None:
        self.pins = found.pins
        self.dates = found.dates
        self._project = sources.project
        self._rules = rules
        self._sources = sources
        self._locked = locked
        self._tensorflow_is_pinned = tensorflow_is_pinned
        self._has_one_python = has_one_python
        self._locked_hashes = tensorflow_hashes
        # The stack's CUDA is installed apart.
        self._cuda = [name for name in locked if name.startswith("nvidia-")]
        self._reserved = reserved_names(self.pins, locked)
        # Whether the bounds that other packages put on TensorFlow are set aside.
        self._overrides_tensorflow = False

    @property
    def has_urls(self) -> bool:
        """Whether the project asks for any package by its URL."""
        named = (pin.requirement.url for pin in self.pins.requirements)
        return bool(self._project.urls) or any(named)

    def resolve(self, python: Path) -> Resolution:
        """Returns every package but the stack's CUDA. `python` builds those that need it."""
        official = tensorflow_hashes.recorded(self.pins, self._locked_hashes)
        present = {pin.name for pin in self.pins.requirements if not pin.constraint}
        while True:
            bounds = self._known_bounds(present)
            try:
                entries, ties = self._try(python, bounds)
            except UnresolvedError as error:
                self.relax(error)
                continue
            # A package that came in as a dependency may have known bounds of its own.
            present |= set(entries)
            if self._known_bounds(present) == bounds and not self._amend(entries, python):
                break

        hashes = {pin.name: pin.hashes for pin in self.pins.requirements if pin.hashes}
        hashes[self.pins.release.package] = official
        packages = {}
        for name, entry in entries.items():
            packages[name] = Package(
                name,
                entry,
                source=ties.get(name),
                url=self._url_to_install(name, entry),
                hashes=hashes.get(name, ()),
            )
        return Resolution(packages)

    def install(self, packages: Iterable[Package], python: Path) -> None:
        """Installs these packages and no others. Raises UnresolvedError if one does not build."""
        packages = list(packages)
        if packages:
            query = Query(
                [package.line for package in packages],
                python,
                # Through a link into the cache, an edit would reach other projects.
                ["--no-deps", "--link-mode=copy", *self.dates.options()],
                ties={package.name: package.source for package in packages if package.source},
            )
            self._sources.install(query)

    def relax(self, error: UnresolvedError) -> None:
        """Changes one thing so that the next try may succeed, or raises."""
        conflict = Conflict(str(error))
        blamed = conflict.blamed_pins(self.pins.requirements)
        relaxable = [pin for pin in blamed if self._rules.may_relax(pin)]
        if conflict.is_build_failure:
            if not blamed and self._allow_today(conflict.unbuilt()):
                return
            why = f"it has no wheel for Python {self.pins.python}, and does not build"
        elif self._allow_later(conflict, blamed):
            return
        elif self._tensorflow_is_pinned and conflict.involves_needs_of(self.pins.tensorflow):
            # Old versions of pip let such a pin through, so the project may well have worked.
            why = f"it contradicts what TensorFlow {self.pins.release.version} needs"
            relaxable = blamed
        else:
            why = "it contradicts what the project's other packages need"

        # What the project never asked for gives way first.
        relaxable = [pin for pin in relaxable if isinstance(pin, Imported)] or relaxable
        if relaxable:
            self.pins.relax(conflict.easiest_to_relax(relaxable), why)
        elif self._override_tensorflow(conflict):
            return
        elif culprits := self._imported_culprits(conflict):
            for pin in culprits:
                self.pins.drop(pin, "it cannot be installed beside the project's other packages")
        else:
            raise self._refusal(conflict, blamed)

    def _amend(self, entries: Mapping[str, pylock.Entry], python: Path) -> bool:
        """Changes what a resolution has shown to be wrong, and returns whether anything was."""
        if self._drop_supplied_otherwise(entries) or self._drop_heavy(entries, python):
            return True
        listed = {pin.name for pin in self.pins.requirements}
        indirect = entries.keys() - listed - self._reserved
        return self._rules.automatic and self.dates.keep_with_series(indirect, self.pins.release)

    def _override_tensorflow(self, conflict: Conflict) -> bool:
        """Returns whether a listed package's bound on TensorFlow was set aside, for --nearest."""
        bound = conflict.bound_on_tensorflow()
        listed = [pin for pin in self.pins.requirements if not isinstance(pin, Imported)]
        is_listeds = conflict.roots() & {pin.name for pin in listed}
        if not (bound and is_listeds and self._rules.nearest) or self._overrides_tensorflow:
            return False
        self._overrides_tensorflow = True
        self.pins.warnings.append(
            f"{bound[0]} asks for {bound[1]}, and is installed beside "
            f"{self.pins.release.version} all the same."
        )
        return True

    def _drop_heavy(self, entries: Mapping[str, pylock.Entry], python: Path) -> bool:
        """Drops the packages that were added for imports and bring another framework."""
        listed = {pin.name for pin in self.pins.requirements if not pin.constraint}
        heavy = {name for name in entries.keys() - listed if modules.needs_compiler_or_system(name)}
        if not heavy:
            return False
        has_dropped = False
        for pin in [pin for pin in self.pins.requirements if isinstance(pin, Imported)]:
            alone = Query([str(pin)], python, self.dates.options(), excluded=self._cuda)
            with contextlib.suppress(UnresolvedError):
                if brought := sorted(heavy & self._sources.resolve(alone).keys()):
                    reason = modules.why_not_unasked(brought[0])
                    self.pins.drop(pin, f"it needs {brought[0]}, which {reason}")
                    has_dropped = True
        return has_dropped

    def _imported_culprits(self, conflict: Conflict) -> list[Imported]:
        """Returns a package that was added for an import and is blamed, or else all spare ones."""
        imported = [pin for pin in self.pins.requirements if isinstance(pin, Imported)]
        spare = [pin for pin in imported if not pin.is_needed]
        blamed = [pin for pin in [*spare, *imported] if pin.name in conflict.roots()]
        return blamed[:1] or spare

    def _drop_supplied_otherwise(self, entries: Mapping[str, pylock.Entry]) -> bool:
        """Drops a package that was added for a module which a dependency gives as well."""
        for pin in self.pins.requirements:
            if isinstance(pin, Imported) and not pin.alternatives.isdisjoint(entries):
                self.pins.requirements.remove(pin)
                return True
        return False

    def _known_bounds(self, present: set[str]) -> list[str]:
        return self.pins.unopposed(known_bounds(self.pins.release, present))

    def _try(
        self, python: Path, bounds: list[str]
    ) -> tuple[dict[str, pylock.Entry], dict[str, Source]]:
        """Resolves once. Returns the packages, and the ties of those from the project's indexes."""
        if self._project.sources or self.has_urls:
            self._reserve_all_that_tensorflow_needs(python)
        ties = self._ties(python, bounds)

        preferred: Mapping[str, str] = {}
        if self._rules.automatic and not self.pins.release.until:
            preferred = self._locked  # Any new NumPy may break TensorFlow.
        with tempfile.TemporaryDirectory(prefix="tfgpu-") as folder:
            aliases = self._write_aliases(Path(folder).absolute())
            alias_lines = [f"{name} @ {url}" for name, url in aliases.items()]
            overrides = [self.pins.tensorflow, *alias_lines] if self._overrides_tensorflow else []
            query = Query(
                [*self.pins.stack_requirements(), *bounds, *self._project_requirements()],
                python,
                self.dates.options(),
                [*self._constraints(), *alias_lines],
                excluded=self._cuda,
                ties=ties,
                preferred_versions={**preferred, **self._rules.preferred},
                overrides=overrides,
            )
            entries = self._sources.resolve(query)
        entries = {name: entry for name, entry in entries.items() if name not in aliases}
        self._require_stack_from_index(entries)
        return entries, ties

    def _project_requirements(self) -> list[str]:
        named = [str(pin) for pin in self.pins.requirements if not pin.constraint]
        return [*self._project.urls, *named]

    def _constraints(self) -> list[str]:
        projects = [str(pin) for pin in self.pins.requirements if pin.constraint]
        return [*self.pins.constraints(), *projects]

    def _reserve_all_that_tensorflow_needs(self, python: Path) -> None:
        """On another day or Python, TensorFlow's dependencies need more than the lock names."""
        query = Query(
            self.pins.stack_requirements(),
            python,
            self.dates.options(),
            self.pins.constraints(),
            excluded=self._cuda,
        )
        self._reserved |= reserved_names(self.pins, self._sources.resolve(query))
        self.pins.reserve(self._reserved)

    def _ties(self, python: Path, bounds: list[str]) -> dict[str, Source]:
        """Returns the project's index for each package that is to come from one."""
        asked = {pin.name for pin in self.pins.requirements if not pin.constraint}
        written = {name: source for name, source in self.pins.ties().items() if name in asked}
        ties = {name: source for name, source in written.items() if source != USER_INDEX}
        if not self._sources.searched:
            return ties

        from_users_index = self._reserved | (written.keys() - ties.keys())
        query = Query(
            [*bounds, *self._project_requirements()],
            python,
            constraints=self._constraints(),
            excluded=sorted({*from_users_index, *names.TENSORFLOWS}),
            ties=ties,
        )
        if self.dates.as_of:
            self._exempt_undated(self._served_beneath_undated(query))
        found = self._sources.find_ties(query, self.dates.options())
        ties = {name: source for name, source in found.items() if not names.is_cuda(name)} | ties
        if self.dates.as_of:
            self._exempt_undated(ties)
        return ties

    def _served_beneath_undated(self, query: Query) -> dict[str, Source]:
        """Returns what the project's indexes serve of the dependencies of packages with no date.

        The date would hide those on an index that gives none, and uv would go on to a public
        package of the same name.
        """
        undated = {name for name, day in self.dates.own.items() if day is None}
        undated |= {pin.name for pin in self.pins.requirements if pin.requirement.url}
        roots = [
            str(pin) for pin in self.pins.requirements if pin.name in undated and not pin.constraint
        ]
        roots += self._project.urls
        if not roots:
            return {}
        ties = {name: source for name, source in query.ties.items() if name in undated}
        return self._sources.find_ties(replace(query, requirements=roots, ties=ties), [])

    def _exempt_undated(self, ties: dict[str, Source]) -> None:
        """Lets each of these packages be of any day if its index gives no dates."""
        if ties:
            options = ["--no-deps", f"--python-version={self.pins.python}.99"]
            entries = self._sources.resolve(Query([], sys.executable, options, ties=ties))
            self.dates.exempt_undated({name: entry.first_upload for name, entry in entries.items()})

    def _write_aliases(self, folder: Path) -> dict[str, str]:
        """Writes an empty package for each other name of TensorFlow, and returns their URLs.

        They have the release's version. So a dependency's bound on tensorflow-gpu holds, and yet
        it brings no second TensorFlow.
        """
        urls = {}
        for name in names.TENSORFLOWS:
            if name != self.pins.release.package:
                (folder / name).mkdir()
                lines = [
                    "[project]",
                    f'name = "{name}"',
                    f'version = "{self.pins.release.version}"',
                ]
                (folder / name / "pyproject.toml").write_text("\n".join(lines))
                urls[name] = (folder / name).as_uri()
        return urls

    def _require_stack_from_index(self, entries: dict[str, pylock.Entry]) -> None:
        """A URL may turn out to hold one of the stack's packages, or to name one by another URL."""
        for name, entry in entries.items():
            if entry.url and (name in self._reserved or names.is_cuda(name)):
                raise TfgpuError(
                    f"The project would take {name} from {_without_path(entry.url)}, but "
                    "TensorFlow, CUDA and pip come only from your own index. So does what "
                    "TensorFlow needs, unless the project itself asks for it as `NAME @ URL`. "
                    "Remove the URL that holds or asks for it from the project's requirements."
                )

    def _url_to_install(self, name: str, entry: pylock.Entry) -> str | None:
        """Returns the URL as the project wrote it, since uv's answer may lack its password."""
        if not entry.url:
            return None
        for pin in self.pins.requirements:
            if pin.name == name and pin.requirement.url:
                return pin.requirement.url
        fragment = f"#subdirectory={entry.subdirectory}" if entry.subdirectory else ""
        for url in self._project.urls:
            if _target(variables.expand(url)) == _target(entry.url + fragment):
                return url
        return entry.url + fragment

    def _allow_later(self, conflict: Conflict, blamed: list[ProjectRequirement]) -> bool:
        """Returns whether a dependency that is younger than the date was given a later one."""
        pinned = {pin.name for pin in blamed}
        free = [name for name in conflict.too_young() if name not in pinned]
        return self._rules.automatic and any(map(self.dates.allow_later, free))

    def _allow_today(self, name: str | None) -> bool:
        """Returns whether a package that did not build was freed to be today's."""
        return bool(name and self._rules.automatic and self.dates.allow_today(name))

    def _refusal(self, conflict: Conflict, blamed: list[ProjectRequirement]) -> TfgpuError:
        version = self.pins.release.version
        lines = [f"The project's packages cannot be installed beside TensorFlow {version}."]
        lines.append(conflict.message)
        lines += [f"  {pin.location}: {pin}" for pin in blamed]
        if blamed:
            lines.append("Correct those lines, or let --nearest relax the ones in the way.")
        if conflict.is_build_failure:
            lines.append("A package with no wheel is compiled, which needs a compiler.")
            if not self._has_one_python:
                lines.append("Another --python may have a wheel.")
        elif not self._tensorflow_is_pinned:
            lines.append("If a package needs another TensorFlow, name that with --tensorflow.")
        elif self.dates.as_of:
            lines.append(f"Packages were taken as of {self.dates.as_of}. --as-of changes that.")
        return TfgpuError("\n".join(lines))


def _target(url: str) -> tuple[str | None, str, str]:
    """Returns the host, the path less any Git revision, and the subdirectory of a URL."""
    parts = urlsplit(url)
    subdirectory = parts.fragment.partition("subdirectory=")[2].partition("&")[0]
    return parts.hostname, unquote(parts.path).partition("@")[0], subdirectory


def _without_path(url: str) -> str:
    """Returns a URL's host, or a file's whole URL. A path may hold a variable's value."""
    return urlsplit(url).hostname or url
