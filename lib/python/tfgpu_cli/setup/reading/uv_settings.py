"""A project's settings for uv, in uv.toml or [tool.uv].

uv never sees these files, since they could choose where TensorFlow comes from, run code, or turn
checks off. What is safe is followed here, and the rest is listed.
"""

import dataclasses
import fnmatch
import json
import os
from pathlib import Path, PurePosixPath

from packaging.utils import canonicalize_name

from tfgpu_cli.setup.reading import indexes, limits
from tfgpu_cli.setup.reading.files import Location, ProjectFile
from tfgpu_cli.setup.reading.listing import Listing, OwnFolder, Source
from tfgpu_cli.setup.reading.requirements import ARCHIVES
from tfgpu_cli.setup.reading.toml_document import Document, Table, as_list, requirement_line

_TOOL_UV = ("tool", "uv")
# These are read elsewhere, or say how to build, lock and publish the project itself.
_NOT_ABOUT_PACKAGES = {
    "build-backend",
    "cache-keys",
    "conflicts",
    "dev-dependencies",
    "environments",
    "managed",
    "package",
    "pip",
    "publish-url",
    "required-environments",
    "sources",
    "workspace",
}
_REASONS = {
    "override-dependencies": "it would replace what TensorFlow and other packages need",
    "default-groups": "--group adds a group",
    "exclude-newer": "--as-of sets the date",
}


def read_uv_toml(file: ProjectFile, listing: Listing) -> None:
    _read_settings(Document(file, listing), ())


def read_settings_only(file: ProjectFile, listing: Listing) -> None:
    """Reads [tool.uv] of a pyproject.toml whose dependencies are not followed."""
    _read_settings(Document(file, listing), _TOOL_UV)


def read_pyproject(document: Document) -> None:
    """Reads [tool.uv], and ties the requirements that have been read to their sources."""
    named_indexes = _read_settings(document, _TOOL_UV)
    for name, value in document.table(*_TOOL_UV, "sources").items():
        for table in as_list(value):
            if isinstance(table, dict):
                _add_package_source(document, name, table, named_indexes)
    _read_workspace(document)


def _read_workspace(document: Document) -> None:
    keys = (*_TOOL_UV, "workspace")
    listing = document.listing
    location = document.location(*keys, "members")
    excluded = [os.path.normpath(str(pattern)) for pattern in document.array(*keys, "exclude")]
    for pattern in document.array(*keys, "members"):
        listing.count_entry(location, str(pattern))
        for folder in _folders_like(document, str(pattern), location):
            name = os.path.relpath(folder, document.folder)
            listing.count_steps(location, len(excluded))
            is_excluded = any(fnmatch.fnmatch(name, other) for other in excluded)
            if name != "." and not is_excluded and os.path.isfile(folder / "pyproject.toml"):
                listing.members.append(OwnFolder(folder, name, location))
                limits.FILES.check(len(listing.members), location)


def _folders_like(document: Document, pattern: str, location: Location) -> list[Path]:
    """Returns what a pattern matches. Unlike Path.glob, it counts its work towards the limits."""
    folders = [document.folder]
    for part in PurePosixPath(pattern).parts:
        if part in ("/", ".."):
            document.listing.skip(pattern, location, "it is outside the workspace")
            return []
        children = [child for folder in folders for child in sorted(folder.glob("*"))]
        document.listing.count_steps(location, len(children))
        folders = [
            child
            for child in children
            if fnmatch.fnmatch(child.name, part) and os.path.isdir(child)
        ]
    return folders


def _read_settings(document: Document, keys: tuple[str, ...]) -> dict[str, Source]:
    """Reads the table at `keys` and its [pip] table, and returns the indexes by name."""
    named_indexes: dict[str, Source] = {}
    for table_keys in (keys, (*keys, "pip")):
        for key, value in document.table(*table_keys).items():
            if key == "index":
                named_indexes |= _read_indexes(document, (*table_keys, key))
            elif key not in _NOT_ABOUT_PACKAGES:
                _read_setting(document, (*table_keys, key), value)
    return named_indexes


def _read_setting(document: Document, keys: tuple[str, ...], value: object) -> None:
    listing = document.listing
    key = keys[-1]
    location = document.location(*keys)
    listing.count_entry(location)
    if key in ("index-url", "extra-index-url", "find-links"):
        for url in as_list(value):
            indexes.add(listing, str(url), location, document.folder, flat=key == "find-links")
    elif key in ("allow-insecure-host", "trusted-host"):
        for host in as_list(value):
            indexes.add_insecure_host(listing, str(host), location, f"{key} = {host}")
    elif key == "constraint-dependencies":
        for entry in as_list(value):
            document.add_requirement(document.reader(constraint=True), entry, *keys)
    elif key == "prerelease" and value == "allow":
        listing.options.append("--prerelease=allow")
    else:
        why = _REASONS.get(key, "setup takes this setting only from your own uv.toml")
        listing.skip(f"{key} = {json.dumps(value, default=str)}", location, why)


def _read_indexes(document: Document, keys: tuple[str, ...]) -> dict[str, Source]:
    tables = [table for table in document.array(*keys) if isinstance(table, dict)]
    # uv asks the default index last, wherever it stands.
    tables.sort(key=lambda table: bool(table.get("default")))
    named_indexes = {}
    for table in tables:
        url = str(table.get("url"))
        name = str(table.get("name", ""))
        named_indexes[name.lower()] = indexes.add(
            document.listing,
            url,
            document.location(*keys, url),
            document.folder,
            flat=table.get("format") == "flat",
            explicit=bool(table.get("explicit")),
            name=name,
        )
    return named_indexes


def _add_package_source(
    document: Document, name: str, table: Table, named_indexes: dict[str, Source]
) -> None:
    """Follows one entry of [tool.uv.sources], as a constraint on the package."""
    listing = document.listing
    location = document.location(*_TOOL_UV, "sources", name)
    listing.count_entry(location)
    reader = document.reader(constraint=True)
    if group := table.get("extra") or table.get("group"):
        reader = dataclasses.replace(reader, group=str(group))
    if "index" in table:
        source = indexes.find(named_indexes, table["index"], location)
        reader = dataclasses.replace(reader, source=source)

    is_archive = str(table.get("path")).endswith(ARCHIVES)
    if is_archive:
        table = table | {"url": (document.folder / table["path"]).absolute().as_uri()}
        del table["path"]
    if "path" not in table and "workspace" not in table:
        reader.add(requirement_line(name, "", table, [table.get("marker", "")]), location)
        return

    # It is the project's own code. A package of that name on an index is someone else's.
    folder = document.folder / str(table.get("path", name)).replace("\0", "")
    # For a member of the workspace that is a guess, which holds only if no member has the name.
    listing.local[canonicalize_name(name)] = folder
