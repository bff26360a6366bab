"""A project's settings for uv, in uv.toml or [tool.uv].

uv never sees these files, since they could choose where TensorFlow comes from, run code, or turn
checks off. What is safe is followed here, and the rest is listed.
"""

import dataclasses
import json

from packaging.utils import canonicalize_name

from tfgpu_cli.setup.reading import indexes
from tfgpu_cli.setup.reading.files import ProjectFile
from tfgpu_cli.setup.reading.listing import Listing, Source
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

    is_archive = str(table.get("path")).endswith((".whl", ".tar.gz", ".zip"))
    if is_archive:
        table = table | {"url": (document.folder / table["path"]).absolute().as_uri()}
        del table["path"]
    if "path" not in table and "workspace" not in table:
        reader.add(requirement_line(name, "", table, [table.get("marker", "")]), location)
        return

    # It is the project's own code. A package of that name on an index is someone else's.
    own_name = canonicalize_name(name)
    for entries in (listing.requirements, *listing.groups.values()):
        listing.count_steps(location, 1 + len(entries) // 100)
        entries[:] = [entry for entry in entries if entry.name != own_name]
    if "path" in table:
        reader.add_own_package(
            name, document.folder / str(table["path"]).replace("\0", ""), location
        )
    else:
        listing.skip(name, location, "it is a member of the workspace, which setup does not read")
