"""pyproject.toml: the standard's tables, and those of the tools."""

import os

from packaging.utils import canonicalize_name

from tfgpu_cli.setup.reading import indexes, limits, pixi, poetry, uv_settings
from tfgpu_cli.setup.reading.files import ProjectFile
from tfgpu_cli.setup.reading.listing import Listing
from tfgpu_cli.setup.reading.toml_document import Document, as_list

_DYNAMIC = ("tool", "setuptools", "dynamic")
_GROUP_TABLES = (
    ("project", "optional-dependencies"),
    ("dependency-groups",),
    ("tool", "pdm", "dev-dependencies"),
)


def read(file: ProjectFile, listing: Listing) -> None:
    document = Document(file, listing)
    project = document.table("project")
    if "requires-python" in project:
        location = document.location("project", "requires-python")
        listing.add_python(project["requires-python"], location)

    _add_list(document, None, ("project", "dependencies"))
    for keys in _GROUP_TABLES:
        for group in document.table(*keys):
            _add_list(document, group, (*keys, group))
    if document.array("tool", "uv", "dev-dependencies"):
        _add_list(document, "dev", ("tool", "uv", "dev-dependencies"))

    _add_files(document, None, (*_DYNAMIC, "dependencies"))
    for extra in document.table(*_DYNAMIC, "optional-dependencies"):
        _add_files(document, extra, (*_DYNAMIC, "optional-dependencies", extra))

    pixi.read_tables(document, ("tool", "pixi"))
    poetry.read(document)
    _read_pdm_sources(document)
    uv_settings.read_pyproject(document)
    if name := project.get("name") or document.table("tool", "poetry").get("name"):
        listing.package_name = canonicalize_name(str(name))
        listing.is_package = _is_package(document, listing.package_name)


def _is_package(document: Document, name: str) -> bool | None:
    """Returns whether the project can be built. Many only use the file as a list."""
    for_uv = document.table("tool", "uv").get("package")
    for_poetry = document.table("tool", "poetry")
    if for_uv is False or for_poetry.get("package-mode") is False:
        return False
    module = name.replace("-", "_")
    places = [module, f"{module}.py", f"src/{module}", f"src/{module}.py"]
    has_module = any(os.path.exists(document.folder / place) for place in places)
    backend = str(document.table("build-system").get("build-backend"))
    # Poetry writes a build system into every new project, also where it will find nothing to build.
    if backend.startswith("poetry") or for_poetry.get("name"):
        return has_module or "packages" in for_poetry or None
    if for_uv or document.table("build-system") or document.table("tool", "setuptools"):
        return True
    # To uv, a project with no build system is no package.
    is_uvs = os.path.exists(document.folder / "uv.lock")
    return (has_module and not is_uvs) or None


def _add_files(document: Document, group: str | None, keys: tuple[str, ...]) -> None:
    for name in as_list(document.table(*keys).get("file", [])):
        document.reader(group).add(f"-r {name}", document.location(*keys))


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
