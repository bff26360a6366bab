"""pip's requirements files."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup import names
from tfgpu_cli.setup.reading import conda_specs
from tfgpu_cli.setup.reading.listing import Change, Listing, Place, Text, Wanted, parse_requirement
from tfgpu_cli.text import plain

# pip's options, and uv's for the same.
_WITH_VALUE = {
    "-i": "--default-index",
    "--index-url": "--default-index",
    "--extra-index-url": "--index",
    "-f": "--find-links",
    "--find-links": "--find-links",
    "--trusted-host": "--allow-insecure-host",
    "--no-binary": "--no-binary",
    "--only-binary": "--only-binary",
}
_FLAGS = {"--no-index": "--no-index", "--pre": "--prerelease=allow"}
_ADDRESS = r"[a-z][a-z+]*://"
_OWN_CODE = "that would run the project's code; `pip install --no-deps -e {}` installs it"


def read(text: Text, listing: Listing, group: str | None = None, constraint: bool = False) -> None:
    listing.included.add((text.path.resolve(), group))
    for number, line in logical_lines(text.lines):
        add_line(line, text.at(number), text.path.parent, listing, group, constraint)


def logical_lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each with the number of its first line. Comments are gone, and a backslash joins two lines."""
    start, joined = 0, ""
    for number, line in enumerate([*lines, ""], 1):
        line = re.sub(r"(^|\s)#.*", "", plain(line)).strip()
        start, joined = start or number, joined + line.removesuffix("\\")
        if not line.endswith("\\"):
            if joined.strip():
                yield start, joined.strip()
            start, joined = 0, ""


def add_line(
    line: str,
    place: Place,
    folder: Path,
    listing: Listing,
    group: str | None = None,
    constraint: bool = False,
) -> None:
    """Paths in it start from `folder`."""
    line = re.sub(r"\$\{(\w+)\}", lambda match: os.environ.get(match[1], match[0]), line)
    if option := re.fullmatch(r"(--[\w-]+|-\w)[\s=]*(.*)", line):
        name, value = option[1], option[2].strip("\"'")
        if name in ("-r", "--requirement", "-c", "--constraint"):
            _include(value, place, folder, listing, group, constraint or "-c" in name)
        elif name in ("-e", "--editable"):
            _add_package(value, place, folder, listing, group, constraint)
        else:
            _add_option(name, value, place, folder, listing)
    else:
        _add_package(line, place, folder, listing, group, constraint)


def _include(
    value: str, place: Place, folder: Path, listing: Listing, group: str | None, constraint: bool
) -> None:
    if re.match(_ADDRESS, value):
        listing.skip(value, place, "it is not one of the project's files")
        return
    path = folder / value.removeprefix("file:").replace("\\", "/")
    if (path.resolve(), group) not in listing.included:  # Two files may include each other.
        read(Text(path, listing.project, place), listing, group, constraint)


def _add_option(name: str, value: str, place: Place, folder: Path, listing: Listing) -> None:
    if name in _FLAGS:
        listing.options.append(_FLAGS[name])
    elif name in _WITH_VALUE and value:
        local = _WITH_VALUE[name] == "--find-links" and not re.match(_ADDRESS, value)
        listing.options.append(f"{_WITH_VALUE[name]}={folder / value if local else value}")
    else:
        listing.skip(f"{name} {value}", place, "setup has no such option")


def _add_package(
    line: str, place: Place, folder: Path, listing: Listing, group: str | None, constraint: bool
) -> None:
    text, *options = re.split(r"\s+(?=--\w)", line)
    hashes = tuple(
        match[1] for each in options if (match := re.fullmatch(r"--hash[=\s]+(\S+)", each))
    )
    for option in options:
        if not option.startswith("--hash"):
            listing.skip(option, place, "setup has no such option")
    if re.fullmatch(r"[\w.-]+=[\w.*+]+(=\S+)?", text):  # as `conda list --export` writes it
        conda_specs.add(text, place, listing)
        return
    if re.match(rf"{_ADDRESS}|file:|[./~]|[^@\s]+(/[^@\s]*|\.whl|\.tar\.gz|\.zip)$", text):
        named = _name_location(text, place, folder, listing)
        if not named:
            return
        text = named
    requirement = parse_requirement(text, place)
    if requirement.url and requirement.url.startswith("file:"):
        path = folder / unquote(urlsplit(requirement.url).path)
        if path.is_dir():
            listing.skip(
                text, place, _OWN_CODE.format(shlex.quote(os.path.relpath(path, listing.project)))
            )
            return
        if (
            not path.exists()
        ):  # `pip freeze` in a conda environment names the folders in which conda built.
            listing.untranslated.append(
                Change(text, place, "this machine has no such file", requirement.name)
            )
        requirement.url = path.resolve().as_uri() if path.exists() else None
    listing.group(group).append(Wanted(requirement, place, hashes, constraint))


def _name_location(text: str, place: Place, folder: Path, listing: Listing) -> str | None:
    """The requirement for a path or an address. One that has no name goes into the listing by itself."""
    location, *marker = re.split(r"\s*;\s+|\s+;\s*", text, maxsplit=1)
    if not re.match(rf"(?!file:){_ADDRESS}", location):
        path = folder / os.path.expanduser(re.sub(r"^file:(//)?|\[.*\]$|#.*", "", location))
        if path.is_dir():
            listing.skip(
                text, place, _OWN_CODE.format(shlex.quote(os.path.relpath(path, listing.project)))
            )
            listing.folders.append(path)
            return None
        if not path.exists() and not path.name.startswith("tensorflow"):
            raise InputError(
                f"{place}: there is no {location}. Correct that line, or put the file there."
            )
        location = path.resolve().as_uri()
    egg = re.search(r"[#&]egg=([A-Za-z][\w.-]*?(\[.*\])?)(-\d.*|&.*)?$", location)
    try:
        name, version, *_ = parse_wheel_filename(
            unquote(urlsplit(location).path.rpartition("/")[2])
        )
        named = (
            f"{name}=={version.base_version}"
            if name in names.TENSORFLOWS
            else f"{name} @ {location}"
        )
    except InvalidWheelFilename:
        if not egg:
            listing.addresses.append(location)
            return None
        named = f"{egg[1]} @ {location}"
    return " ; ".join([named, *marker])
