"""pip's requirements files. The readers of other files translate into their lines."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup import names
from tfgpu_cli.setup.reading import conda_specs, indexes, limits, markers, ubuntu, variables
from tfgpu_cli.setup.reading.files import Location, ProjectFile, real_path
from tfgpu_cli.setup.reading.listing import (
    Listing,
    OwnFolder,
    ProjectRequirement,
    Source,
    group_key,
    parse_requirement,
    quoted,
)
from tfgpu_cli.text import plain

_REMOTE_URL = re.compile(r"(?!file:)[a-z][a-z+]*://")
_HASH = re.compile(r" --hash[= ]+(\w{3,10}:\w{1,128})(?= |$)")
_CONDA_EXPORT = re.compile(r"[\w.-]+=[\w.*+!-]+(=\S+)?")
_NEXT_OPTION = re.compile(r" (?=--\w|-[rceif] )")
_PINNED = re.compile(r"[A-Za-z][\w.-]*+(\[[\w,-]*+\])?[<>=!~]=?\d\S*+")
ARCHIVES = (".whl", ".tar.gz", ".zip")
_UNKNOWN_OPTION = "setup has no such option"


def read(file: ProjectFile, listing: Listing) -> None:
    LineReader(listing, file.path.parent).add_file(file)


def logical_lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yields each line with its number. Comments are gone, and a backslash joins two lines."""
    parts: list[str] = []
    for number, line in enumerate([*lines, ""], 1):
        # `plain` takes a leading > for the mark of quoted mail.
        starts_with_bound = parts and re.match(r"\s*>[=\d]", line)
        if starts_with_bound:
            line = plain(f"_{line}")[1:]
        else:
            line = plain(line)
        line = re.sub(r"(^|\s)#.*", "", line).strip()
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
    as_additions: bool = False
    include_depth: int = 0

    def add_file(self, file: ProjectFile) -> None:
        self.listing.included.add((real_path(file.path), self.group, self.constraint))
        self.add_lines([(file.at(number), line) for number, line in logical_lines(file.lines)])

    def add_lines(self, lines: Sequence[tuple[Location, str]]) -> None:
        ubuntus = ubuntu.packages_in(line for _, line in lines)
        for location, line in lines:
            if line in ubuntus:
                self.listing.skip(
                    line, location, "it belongs to the Ubuntu that the list was made on"
                )
            else:
                self.add(line, location)

    def add(self, line: str, location: Location) -> None:
        line = " ".join(plain(line).split())
        hashes = tuple(_HASH.findall(line))
        line = _HASH.sub("", line)
        self.listing.count_entry(location, line)
        line = line.replace("${PROJECT_ROOT}", str(self.folder))  # as uv and PDM write it
        if not variables.allow(line, location, self.listing, self.group):
            return
        limits.CLAUSES.check(len(_NEXT_OPTION.findall(line)), location)
        parts = _NEXT_OPTION.split(re.sub(r"^pip3? install ", "", line))
        for part in parts:
            if option := re.fullmatch(r"(--[\w-]+|-\w)[ =]*(.*)", part):
                value = self._before_packages(option[1], option[2], location)
                self._add_option(option[1], value.strip("\"'"), location)
            else:
                for package in _packages_in(part):
                    self.listing.count_steps(location)
                    self._add_package(package, location, hashes)

    def _before_packages(self, option: str, value: str, location: Location) -> str:
        """Returns an option's own value, and adds the packages after it, as in `--pre torch`."""
        own, _, rest = value.partition(" ")
        if option in ("--pre", "--upgrade", "-U"):
            own = ""
            rest = value
        if not (rest and all(map(_is_surely_a_package, rest.split()))):
            return value
        self.add(rest, location)
        return own

    def _add_option(self, name: str, value: str, location: Location) -> None:
        listing = self.listing
        match name:
            case "--pre" if not value:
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
                self._add_editable(value, location)
            case "-i" | "--index-url" | "--extra-index-url" | "-f" | "--find-links":
                self._add_index(name, value, location)
            case "--trusted-host":
                indexes.add_insecure_host(listing, value, location, f"{name} {value}")
            case "--no-binary" | "--only-binary":
                self._add_wheel_option(name, value, location)
            case _:
                listing.skip(f"{name} {value}", location, _UNKNOWN_OPTION)

    def _add_index(self, option: str, value: str, location: Location) -> None:
        indexes.add(
            self.listing,
            value,
            location,
            self.folder,
            flat=option in ("-f", "--find-links"),
            shared=option == "--extra-index-url",
        )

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
        file = self.listing.files.open(path, location, is_long=True)
        depth = self.include_depth + 1
        replace(self, folder=path.parent, include_depth=depth, as_additions=False).add_file(file)

    def _add_editable(self, value: str, location: Location) -> None:
        if not _is_path_or_url(value) and "@" not in value:
            value = f"./{value}"
        self._add_package(value, location)

    def _add_package(self, text: str, location: Location, hashes: tuple[str, ...] = ()) -> None:
        # In a URL a variable is likely a secret, and is filled in only on the way to uv.
        if not _REMOTE_URL.search(text.partition("${")[0]):
            text = variables.expand(text)
        if _CONDA_EXPORT.fullmatch(text):
            conda_specs.add(text, location, self.listing, self.group)
            return

        if _is_path_or_url(text):
            requirement = self._name_path_or_url(text, location)
        else:
            requirement = parse_requirement(text, location)
        if requirement and requirement.url:
            requirement = self._settle_url(requirement, requirement.url, location)
        if requirement:
            entry = ProjectRequirement(
                requirement,
                location,
                hashes,
                self.constraint,
                source=self.source,
                is_addition=self.as_additions,
            )
            self.listing.group(self.group).append(entry)

    def _name_path_or_url(self, text: str, location: Location) -> Requirement | None:
        """Returns the requirement that a path or URL stands for, or None if it has no name."""
        url, *marker = re.split(r" ?; | ;", text, maxsplit=1)
        if not _REMOTE_URL.match(url):
            bare = re.sub(r"^file:(//)?|\[[^][]*\]$|#.*", "", url)
            path = self.folder / os.path.expanduser(bare)
            is_archive = bare.endswith(ARCHIVES)
            if os.path.isdir(path) or not (is_archive or os.path.exists(path)):
                condition = parse_requirement(" ; ".join(["folder", *marker]), location).marker
                extras = "".join(re.findall(r"\[([^][]*)\]$", url)).split(",")
                if markers.pythons_of(condition):
                    self.add_own_package(text, path, location, extras)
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
            if markers.pythons_of(requirement.marker):
                self.add_own_package(text, path, location, requirement.extras)
            return None
        if os.path.exists(path):
            requirement.url = real_path(path).as_uri()
        else:
            # `pip freeze` in a conda environment names the folders in which conda built.
            self.listing.skip(text, location, "this machine has no such file", requirement.name)
            requirement.url = None
        return requirement

    def add_own_package(
        self, text: str, folder: Path, location: Location, extras: Iterable[str] = ()
    ) -> None:
        """Adds a package that is a folder."""
        if not os.path.isdir(folder):
            self.listing.skip_in(self.group, text, location, "this machine has no such folder")
            return
        named = tuple(sorted(filter(None, map(str.strip, extras))))
        self.listing.group(self.group)  # A group may have nothing but folders.
        self.listing.folders.append(OwnFolder(folder, text, location, group_key(self.group), named))


def _packages_in(text: str) -> list[str]:
    """Parts a line such as `numpy scipy==1.4`. Any other stays whole, since it may be prose."""
    words = [word.rstrip(",") for word in text.split()]
    if len(words) > 1 and all(map(_is_surely_a_package, words)):
        return words
    return [text]


def _is_surely_a_package(word: str) -> bool:
    return bool(_PINNED.fullmatch(word)) or names.from_conda(word) == canonicalize_name(word)


def _is_path_or_url(text: str) -> bool:
    if _REMOTE_URL.match(text) or text.startswith(("file:", ".", "/", "~")):
        return True
    if "@" in text or " " in text:
        return False
    return "/" in text or text.endswith(ARCHIVES)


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
