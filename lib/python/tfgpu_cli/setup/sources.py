"""Runs uv so that each of the project's indexes serves only what it may.

uv has no way to bar an index from some packages. So there are two kinds of question. A *search*
asks the project's indexes ahead of the user's, and leaves out TensorFlow and what it needs. Every
other question goes to the user's index, apart from the packages that are *tied* to another.
"""

import contextlib
import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup import git_logins, pylock, settings
from tfgpu_cli.setup.clients import Clients, UnresolvedError
from tfgpu_cli.setup.reading import variables
from tfgpu_cli.setup.reading.listing import USER_INDEX, Source
from tfgpu_cli.setup.reading.project import Project

_FIRST_INDEX = "--index-strategy=first-index"
_FIRST_MATCH = "--index-strategy=unsafe-first-match"
# Shorter values are no secrets, and would be found inside other words.
_SHORTEST_SECRET = 6
_ANNOTATED_PACKAGE = re.compile(r"^([\w.-]+)(?:\[.*\])?==.*\n(?: +-.*\n)* +# from (\S+)", re.M)


@dataclass(frozen=True)
class Query:
    """What uv is asked. `requirements` and `constraints` are lines of a requirements file."""

    requirements: Sequence[str]
    python: str | Path
    options: Sequence[str] = ()
    constraints: Sequence[str] = ()
    # Packages that are left out, whatever needs them.
    excluded: Sequence[str] = ()
    # The only index that may serve each of these. To tie a package also asks for it.
    ties: Mapping[str, Source] = field(default_factory=dict)
    preferred_versions: Mapping[str, str] = field(default_factory=dict)
    # These take the place of whatever any package asks of them.
    overrides: Sequence[str] = ()


class Sources:
    """The user's index, with the project's beside it."""

    def __init__(self, project: Project, clients: Clients) -> None:
        self.project = project
        self._clients = clients
        # The indexes that may serve a package which is not tied to them.
        self.searched = [source for source in project.sources if not source.explicit]
        urls = [*project.urls, *(source.url for source in project.sources)]
        urls += [pin.requirement.url or "" for pin in project.requirements]
        for name in variables.names_in(" ".join(urls)):
            if len(value := os.environ.get(name, "")) >= _SHORTEST_SECRET:
                clients.conceal(value, f"${{{name}}}")
        self._user_merges_indexes = settings.merges_indexes(clients.uv_variables)
        self._variables = self._insecure_hosts(urls)
        self._variables |= git_logins.variables_for(map(variables.expand, urls))

    def resolve(self, query: Query) -> dict[str, pylock.Entry]:
        """Resolves with the user's index and the query's ties."""
        try:
            return self._lock(query, self._variables)
        except UnresolvedError:
            if self._user_merges_indexes:
                self._require_access(query, self._variables)
            raise

    def search(self, query: Query) -> dict[str, pylock.Entry]:
        """Resolves with the project's indexes ahead of the user's."""
        if not self.searched:
            return self.resolve(query)
        try:
            return self._lock(query, self._search_variables(), _FIRST_INDEX)
        except UnresolvedError:
            if not (self._is_shared or self._user_merges_indexes):
                raise
        return self._lock(query, self._search_variables(), _FIRST_MATCH)

    def find_ties(self, query: Query, date_options: Sequence[str]) -> dict[str, Source]:
        """Searches, and returns the packages that one of the project's indexes serves."""
        if not (self._is_shared or self._user_merges_indexes):
            origins = self._origins_at_any_date(query, _FIRST_INDEX, date_options)
        else:
            self._require_access(query, self._search_variables())
            origins = self._origins_at_any_date(query, _FIRST_MATCH, date_options)
            if not self._is_shared:
                # Only the user's indexes may stand in for each other. A name that the project's
                # index has stays with it, whichever versions it has.
                names = Query(list(origins), query.python, ["--no-deps"])
                origins = self._origins(names, _FIRST_MATCH)
        return {name: source for name, source in origins.items() if source}

    def install(self, query: Query) -> None:
        with _private_folder() as folder:
            options = self._write_inputs(query, folder, "install")
            self._pip("install", query, options, self._variables)

    @property
    def _is_shared(self) -> bool:
        """Whether a version that the project's index lacks may come from a later one."""
        return any(source.shared or source.flat for source in self.searched)

    def _require_access(self, query: Query, uv_variables: Mapping[str, str]) -> None:
        """Raises if an index answers 401 or 403. When uv merges indexes, it passes over that."""
        with contextlib.suppress(UnresolvedError):
            self._lock(replace(query, options=["--no-deps"]), uv_variables, _FIRST_INDEX)

    def _lock(
        self, query: Query, uv_variables: Mapping[str, str], *options: str
    ) -> dict[str, pylock.Entry]:
        with _private_folder() as folder:
            answer = folder / "pylock.toml"
            pylock.write_versions(answer, query.preferred_versions)
            self._compile(query, answer, uv_variables, *options)
            return pylock.read(answer)

    def _origins_at_any_date(
        self, query: Query, strategy: str, date_options: Sequence[str]
    ) -> dict[str, Source | None]:
        """Tries without the dates too, since an index that gives none has nothing as of any day."""
        if date_options:
            with contextlib.suppress(UnresolvedError):
                return self._origins(query, strategy, *date_options)
        return self._origins(query, strategy)

    def _origins(self, query: Query, *options: str) -> dict[str, Source | None]:
        """Searches, and returns the project's index for each package, or None for the user's.

        uv's pylock.toml does not name a package's index. Only its annotations do.
        """
        with _private_folder() as folder:
            answer = folder / "requirements.txt"
            annotate = ("--no-annotate", "--emit-index-annotation")
            self._compile(query, answer, self._search_variables(), *annotate, *options)
            annotated = _ANNOTATED_PACKAGE.findall(answer.read_text(encoding="utf-8"))
        sources = {_identity(variables.expand(source.url)): source for source in self.searched}
        return {name: sources.get(_identity(url)) for name, url in annotated}

    def _compile(
        self, query: Query, answer: Path, uv_variables: Mapping[str, str], *options: str
    ) -> None:
        inputs = self._write_inputs(query, answer.parent, "compile")
        output = ["--no-header", f"--output-file={answer}"]
        self._pip("compile", query, [*inputs, *output, *options], uv_variables)

    def _pip(
        self, verb: str, query: Query, options: Sequence[str], uv_variables: Mapping[str, str]
    ) -> None:
        self._clients.pip(
            verb,
            map(_for_uv, query.requirements),
            query.python,
            *self.project.options,
            *query.options,
            *options,
            variables=uv_variables,
        )

    def _write_inputs(self, query: Query, folder: Path, verb: str) -> list[str]:
        """Writes the query's files, and returns the options that name them."""
        options = []
        files = {
            "constraints": query.constraints,
            "excludes": query.excluded,
            "overrides": query.overrides,
        }
        for option, lines in files.items():
            if lines:
                file = folder / f"{option}.txt"
                file.write_text("\n".join(map(_for_uv, lines)), encoding="utf-8")
                # uv 0.12 splits these paths at spaces.
                options.append(f"--{option}={file.as_uri()}")

        ties = {name: source for name, source in query.ties.items() if source != USER_INDEX}
        if ties:
            pyproject = folder / "pyproject.toml"
            pyproject.write_text(self._pyproject(ties), encoding="utf-8")
            options.append(f"--directory={folder}")
            if verb == "install":
                options.append("--requirements")
            options.append(pyproject.name)
        return options

    def _pyproject(self, ties: Mapping[str, Source]) -> str:
        """Returns a pyproject.toml, which is the only file in which uv takes ties."""
        lines = ["[project]", 'name = "tfgpu-setup"', 'version = "0"']
        lines.append(f"dependencies = {json.dumps(list(ties))}")
        # The workspace stops uv's search for settings in the folders above.
        lines += ["[tool.uv]", "no-sources = false", "pip.no-sources = false", "workspace = {}"]
        for name, source in ties.items():
            lines.append(f'sources.{name}.index = "{self._index_name(source)}"')
        for source in dict.fromkeys(ties.values()):
            lines += [
                "[[tool.uv.index]]",
                f'name = "{self._index_name(source)}"',
                "explicit = true",
            ]
            lines.append(f"url = {json.dumps(variables.expand(source.url), ensure_ascii=False)}")
            if source.flat:
                lines.append('format = "flat"')
        return "\n".join(lines)

    def _index_name(self, source: Source) -> str:
        if source not in self.project.sources:
            raise TfgpuError(f"{source.location}: this index takes --trust-project.")
        return source.name or f"tfgpu-project-{self.project.sources.index(source)}"

    def _search_variables(self) -> dict[str, str]:
        """Returns uv's variables for a search. Indexes in them come before those in any file."""
        indexes = []
        pages = []
        for source in self.searched:
            url = variables.expand(source.url)
            if source.flat:
                pages.append(url.replace(",", "%2C"))
            else:
                indexes.append(f"{self._index_name(source)}={url}")
        return (
            self._variables
            | self._ahead_of_users("UV_INDEX", " ", indexes)
            | self._ahead_of_users("UV_FIND_LINKS", ",", pages)
        )

    def _insecure_hosts(self, urls: list[str]) -> dict[str, str]:
        """Returns uv's variable for the hosts whose TLS checks a trusted project turns off.

        Only hosts that the project takes packages from count, so the user's index stays checked.
        """
        own_hosts = {urlsplit(variables.expand(url)).hostname for url in urls if url}
        hosts = []
        for written in self.project.insecure_hosts:
            host = re.sub(r"^\w+://", "", written).partition("/")[0].rpartition("@")[2]
            if re.sub(r":\d+$", "", host).strip("[]").lower() in own_hosts:
                hosts.append(host)
        return self._ahead_of_users("UV_INSECURE_HOST", " ", hosts)

    def _ahead_of_users(self, name: str, separator: str, items: list[str]) -> dict[str, str]:
        if not items:
            return {}
        users = self._clients.uv_variables.get(name)
        return {name: separator.join(filter(None, [*items, users]))}


def _for_uv(line: str) -> str:
    return git_logins.without_login(variables.expand(line))


@contextlib.contextmanager
def _private_folder() -> Iterator[Path]:
    """Yields a folder that only the user can read, since its files may hold passwords."""
    with tempfile.TemporaryDirectory(prefix="tfgpu-") as folder:
        yield Path(folder).absolute()


def _identity(url: str) -> tuple[str, str]:
    """Returns what stays the same when uv prints an index's URL in its own way."""
    parts = urlsplit(url)
    host = re.sub(r":(80|443)$", "", parts.netloc.rpartition("@")[2].lower())
    return host, os.path.normpath(unquote(parts.path) or "/")
