"""pyproject.toml: the standard's tables, and those of the tools."""

from packaging.utils import canonicalize_name

from tfgpu_cli.setup.reading import indexes, limits, poetry, uv_settings
from tfgpu_cli.setup.reading.files import ProjectFile
from tfgpu_cli.setup.reading.listing import Listing, ProjectRequirement
from tfgpu_cli.setup.reading.toml_document import Document, as_list


def read(file: ProjectFile, listing: Listing) -> None:
    document = Document(file, listing)
    project = document.table("project")
    if "requires-python" in project:
        location = document.location("project", "requires-python")
        listing.add_python(project["requires-python"], location)

    _add_list(document, None, ("project", "dependencies"))
    for keys in (("project", "optional-dependencies"), ("dependency-groups",)):
        for group in document.table(*keys):
            _add_list(document, group, (*keys, group))
    if document.array("tool", "uv", "dev-dependencies"):
        _add_list(document, "dev", ("tool", "uv", "dev-dependencies"))

    dynamic = ("tool", "setuptools", "dynamic", "dependencies")
    for name in as_list(document.table(*dynamic).get("file", [])):
        document.reader().add(f"-r {name}", document.location(*dynamic))

    poetry.read(document)
    _read_pdm_sources(document)
    uv_settings.read_pyproject(document)
    if name := project.get("name") or document.table("tool", "poetry").get("name"):
        listing.package_name = canonicalize_name(str(name))
    _expand_own_extras(listing)


def _add_list(
    document: Document, group: str | None, keys: tuple[str, ...], including: tuple[str, ...] = ()
) -> None:
    """Adds the list at `keys` to a group. `including` are the groups on the way to that list."""
    limits.NESTING.check(len(including), document.file.name)
    document.listing.group(group)  # An empty group exists too.
    for entry in document.array(*keys):
        if isinstance(entry, dict) and isinstance(other := entry.get("include-group"), str):
            document.listing.count_entry(document.file.at(None))
            if other not in including:
                _add_list(document, group, ("dependency-groups", other), (*including, other))
        else:
            document.add_requirement(document.reader(group), entry, *keys)


def _read_pdm_sources(document: Document) -> None:
    keys = ("tool", "pdm", "source")
    for table in document.array(*keys):
        if isinstance(table, dict) and "url" in table:
            url = str(table["url"])
            flat = table.get("type") == "find_links"
            location = document.location(*keys, url)
            indexes.add(document.listing, url, location, document.folder, flat=flat)


def _expand_own_extras(listing: Listing) -> None:
    """Replaces the project's own name in a group, as in `all = ["project[gpu,plots]"]`."""
    for group, entries in listing.groups.items():
        expanded: list[ProjectRequirement] = []
        seen = {group}
        pending = list(entries)
        while pending:
            entry = pending.pop(0)
            listing.count_steps(entry.location)
            if entry.name != listing.package_name:
                expanded.append(entry)
                continue
            for extra in sorted(set(map(canonicalize_name, entry.requirement.extras)) - seen):
                seen.add(extra)
                pending += listing.groups.get(extra, [])
        entries[:] = dict.fromkeys(expanded)
