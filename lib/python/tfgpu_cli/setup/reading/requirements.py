"""pip's requirements files. The readers of other files translate into their lines."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup import names
from tfgpu_cli.setup.reading import conda_specs, indexes, limits, variables
from tfgpu_cli.setup.reading.files import Location, ProjectFile, real_path
from tfgpu_cli.setup.reading.listing import (
    Listing,
    ProjectRequirement,
    Source,
    parse_requirement,
    quoted,
)
from tfgpu_cli.text import plain

_REMOTE_URL = re.compile(r"(?!file:)[a-z][a-z+]*://")
_HASH = re.compile(r" --hash[= ]+(\w{3,10}:\w{1,128})(?= |$)")
_CONDA_EXPORT = re.compile(r"[\w.-]+=[\w.*+]+(=\S+)?")
_UNKNOWN_OPTION = "setup has no such option"


def read(file: ProjectFile, listing: Listing) -> None:
    LineReader(listing, file.path.parent).add_file(file)


def logical_lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yields each line with its number. Comments are gone, and a backslash joins two lines."""
    parts: list[str] = []
    for number, line in enumerate([*lines, ""], 1):
        line = re.sub(r"(^|\s)#.*", "", plain(line)).strip()
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if joined := "".join(parts).strip():
                yield number - len(parts) + 1, joined
            parts = []


@dataclass(frozen=True)
class LineReader:
    """Adds lines to a listing. Paths in them start from `folder`."""

    listing: Listing
    folder: Path
    group: str | None = None
    constraint: bool = False
    # The index that the lines' packages are tied to.
    source: Source | None = None
    include_depth: int = 0

    def add_file(self, file: ProjectFile) -> None:
        self.listing.included.add((real_path(file.path), self.group, self.constraint))
        for number, line in logical_lines(file.lines):
            self.add(line, file.at(number))

    def add(self, line: str, location: Location) -> None:
        line = " ".join(plain(line).split())
        hashes = tuple(_HASH.findall(line))
        line = _HASH.sub("", line)
        self.listing.count_entry(location, line)
        line = line.replace("${PROJECT_ROOT}", str(self.folder))  # as uv and PDM write it
        if not variables.allow(line, location, self.listing, self.group):
            return
        if option := re.fullmatch(r"(--[\w-]+|-\w)[ =]*(.*)", line):
            self._add_option(option[1], option[2].strip("\"'"), location)
        else:
            self._add_package(line, location, hashes)

    def _add_option(self, name: str, value: str, location: Location) -> None:
        listing = self.listing
        match name:
            case "--pre":
                listing.options.append("--prerelease=allow")
            case "--no-index":
                listing.skip(name, location, "what the project lacks comes from your own index")
            case _ if not value:
                listing.skip(name, location, _UNKNOWN_OPTION)
            case "-r" | "--requirement":
                self._include(value, location)
            case "-c" | "--constraint":
                replace(self, constraint=True)._include(value, location)
            case "-e" | "--editable":
                self._add_package(value, location)
            case "-i" | "--index-url" | "--extra-index-url" | "-f" | "--find-links":
                self._add_index(name, value, location)
            case "--trusted-host":
                host = self._before_next_option(value, location)
                indexes.add_insecure_host(listing, host, location, f"{name} {host}")
            case "--no-binary" | "--only-binary":
                self._add_wheel_option(name, value, location)
            case _:
                listing.skip(f"{name} {value}", location, _UNKNOWN_OPTION)

    def _add_index(self, option: str, value: str, location: Location) -> None:
        indexes.add(
            self.listing,
            self._before_next_option(value, location),
            location,
            self.folder,
            flat=option in ("-f", "--find-links"),
            shared=option == "--extra-index-url",
        )

    def _before_next_option(self, value: str, location: Location) -> str:
        """Returns an option's own value, and adds the options that follow it on its line."""
        own, *others = re.split(r" (?=--\w|-[if] )", value)
        for other in others:
            self.add(other, location)
        return own.strip("\"'")

    def _add_wheel_option(self, option: str, value: str, location: Location) -> None:
        for package in value.split(","):
            setting = f"{option}={package.strip()}"
            if re.fullmatch(r"--[\w-]+=\w[\w.-]*|--only-binary=:all:", setting, re.ASCII):
                self.listing.count_entry(location)
                self.listing.options.append(setting)
            else:
                self.listing.skip(setting, location, "setup follows it only for named packages")

    def _include(self, value: str, location: Location) -> None:
        if _REMOTE_URL.match(value):
            self.listing.skip(value, location, "it is not one of the project's files")
            return
        relative = variables.expand(value).removeprefix("file:").replace("\\", "/")
        path = self.folder / relative
        # Two files may include each other.
        if (real_path(path), self.group, self.constraint) in self.listing.included:
            return
        limits.INCLUDE_DEPTH.check(self.include_depth + 1, location)
        file = self.listing.files.open(path, location, is_requirements=True)
        replace(self, folder=path.parent, include_depth=self.include_depth + 1).add_file(file)

    def _add_package(self, line: str, location: Location, hashes: tuple[str, ...] = ()) -> None:
        # In a URL a variable is likely a secret, and is filled in only on the way to uv.
        if not _REMOTE_URL.search(line.partition("${")[0]):
            line = variables.expand(line)
        text, *options = re.split(r" (?=--\w)", line)
        for option in options:
            self.add(option, location)
        if _CONDA_EXPORT.fullmatch(text):
            conda_specs.add(text, location, self.listing)
            return

        if _is_path_or_url(text):
            requirement = self._name_path_or_url(text, location)
        else:
            requirement = parse_requirement(text, location)
        if requirement and requirement.url:
            requirement = self._settle_url(requirement, requirement.url, location)
        if requirement:
            entry = ProjectRequirement(
                requirement, location, hashes, self.constraint, source=self.source
            )
            self.listing.group(self.group).append(entry)

    def _name_path_or_url(self, text: str, location: Location) -> Requirement | None:
        """Returns the requirement that a path or URL stands for, or None if it has no name."""
        url, *marker = re.split(r" ?; | ;", text, maxsplit=1)
        if not _REMOTE_URL.match(url):
            bare = re.sub(r"^file:(//)?|\[[^][]*\]$|#.*", "", url)
            path = self.folder / os.path.expanduser(bare)
            if os.path.isdir(path):
                self.add_own_package(text, path, location)
                return None
            if not os.path.exists(path) and not path.name.startswith("tensorflow"):
                raise InputError(
                    f"{location}: there is no {quoted(url)}. "
                    "Correct that line, or put the file there."
                )
            url = real_path(path).as_uri()
        indexes.require_valid_url(url, location)

        if wheel := _wheel_in(url):
            name = wheel[0]
        elif egg := re.search(r"[#&]egg=([A-Za-z][\w.-]*)(\[[^][]*\])?", url):
            name = re.split(r"-\d", egg[1])[0] + (egg[2] or "")
        else:
            self.listing.urls.append(url)
            return None
        return parse_requirement(" ; ".join([f"{name} @ {url}", *marker]), location)

    def _settle_url(
        self, requirement: Requirement, url: str, location: Location
    ) -> Requirement | None:
        """Returns what to install for `name @ url`, or None if that is a folder."""
        text = str(requirement)
        indexes.require_valid_url(url, location)
        if names.is_tensorflow(requirement.name):
            official = requirement.name
            if wheel := _wheel_in(url):
                official += f"=={wheel[1]}"
            self.listing.skip(text, location, "TensorFlow comes only from your own index", official)
            replacement = Requirement(official)
            replacement.marker = requirement.marker
            return replacement
        if _REMOTE_URL.match(url):
            return requirement

        path = self.folder / unquote(urlsplit(url).path).replace("\0", "")
        if os.path.isdir(path):
            self.add_own_package(text, path, location)
            return None
        if os.path.exists(path):
            requirement.url = real_path(path).as_uri()
        else:
            # `pip freeze` in a conda environment names the folders in which conda built.
            self.listing.skip(text, location, "this machine has no such file", requirement.name)
            requirement.url = None
        return requirement

    def add_own_package(self, text: str, folder: Path, location: Location) -> None:
        """Lists a package that is a folder. Only its dependencies are installed."""
        shown = shlex.quote(self.listing.files.name_of(folder))
        why = f"that would run the project's code; `pip install --no-deps -e {shown}` installs it"
        self.listing.skip(text, location, why)
        self.listing.folders.append(folder)


def _is_path_or_url(text: str) -> bool:
    if _REMOTE_URL.match(text) or text.startswith(("file:", ".", "/", "~")):
        return True
    if "@" in text or " " in text:
        return False
    return "/" in text or text.endswith((".whl", ".tar.gz", ".zip"))


def _wheel_in(url: str) -> tuple[str, str] | None:
    """Returns the name and the public version of the wheel at a URL, if it is one."""
    file_name = unquote(re.split("[?#]", url)[0].rpartition("/")[2])
    # The parser multiplies out the tags, as in py2.py3-none-any.
    if file_name.count(".") > limits.CLAUSES.most:
        return None
    try:
        name, version, *_ = parse_wheel_filename(file_name)
    except InvalidWheelFilename:
        return None
    return name, version.base_version
