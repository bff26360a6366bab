"""pixi's tables, in pixi.toml or under [tool.pixi]."""

from tfgpu_cli.setup.reading import conda_specs, indexes
from tfgpu_cli.setup.reading.files import ProjectFile
from tfgpu_cli.setup.reading.listing import Listing
from tfgpu_cli.setup.reading.toml_document import Document, as_list, as_table, requirement_line

_TARGETS = ("unix", "linux", "linux-64")


def read(file: ProjectFile, listing: Listing) -> None:
    read_tables(Document(file, listing), ())


def read_tables(document: Document, root: tuple[str, ...]) -> None:
    """Reads the tables under `root`. A feature outside the default environment is a group."""
    _read_feature(document, root, None)
    default = document.table(*root, "environments").get("default", [])
    if isinstance(default, dict):
        default = default.get("features", [])
    for feature in document.table(*root, "feature"):
        group = None if feature in as_list(default) else feature
        _read_feature(document, (*root, "feature", feature), group)
    for keys in (root, (*root, "workspace"), (*root, "project")):
        _read_indexes(document, (*keys, "pypi-options"))


def _read_feature(document: Document, keys: tuple[str, ...], group: str | None) -> None:
    for place in (keys, *((*keys, "target", target) for target in _TARGETS)):
        _read_conda(document, (*place, "dependencies"), group)
        _read_pypi(document, (*place, "pypi-dependencies"), group)


def _read_conda(document: Document, keys: tuple[str, ...], group: str | None) -> None:
    for name, value in document.table(*keys).items():
        location = document.location(*keys, name)
        document.listing.count_entry(location)
        table = as_table(value)
        if table.keys() & {"path", "git", "url"}:
            document.listing.skip_in(group, name, location, "it is a conda package from a source")
            continue
        version = str(table.get("version", "*")).strip()
        # To pixi, a bare 2.12 is every 2.12.x.
        if version.replace(".", "").isdigit():
            version = f"={version}"
        conda_specs.add(f"{name} {version}", location, document.listing, group)


def _read_pypi(document: Document, keys: tuple[str, ...], group: str | None) -> None:
    for name, value in document.table(*keys).items():
        location = document.location(*keys, name)
        table = as_table(value)
        source = None
        if "index" in table:
            url = str(table["index"])
            source = indexes.add(document.listing, url, location, document.folder, explicit=True)
        version = str(table.get("version", "")).strip().removeprefix("*")
        document.reader(group, source).add(requirement_line(name, version, table, []), location)


def _read_indexes(document: Document, keys: tuple[str, ...]) -> None:
    options = document.table(*keys)
    for key in ("extra-index-urls", "index-url", "find-links"):
        for value in as_list(options.get(key, [])):
            if isinstance(value, dict):
                value = value.get("url") or value.get("path")
            location = document.location(*keys, key)
            flat = key == "find-links"
            indexes.add(document.listing, str(value), location, document.folder, flat=flat)
