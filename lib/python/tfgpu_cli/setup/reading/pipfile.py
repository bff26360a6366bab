"""Pipenv's Pipfile."""

import re

from tfgpu_cli.setup.reading import indexes
from tfgpu_cli.setup.reading.files import ProjectFile
from tfgpu_cli.setup.reading.listing import USER_INDEX, Listing, Source
from tfgpu_cli.setup.reading.toml_document import Document, as_table, requirement_line

_MARKERS = ("sys_platform", "platform_system", "platform_machine", "os_name", "python_version")
_SETTINGS = ("source", "requires", "pipenv", "scripts", "pipfile")
_STANDARD_GROUPS = {"packages": None, "dev-packages": "dev"}
# Pipenv writes the public index into every Pipfile, under the name "pypi". A company's index that
# has been put in its place is told apart by its domain.
_PUBLIC_URL = re.compile(r"https?://[\w.]+\.org/simple/?")


def read(file: ProjectFile, listing: Listing) -> None:
    document = Document(file, listing)
    sources = _read_sources(document)
    for key, value in document.table("requires").items():
        if key in ("python_version", "python_full_version"):
            listing.add_python(value, document.location("requires", key))

    # Any other table is a category of the author's.
    groups = {name: name for name in document.table() if name not in _SETTINGS}
    for section, group in (groups | _STANDARD_GROUPS).items():
        for name, value in document.table(section).items():
            table = as_table(value)
            location = document.location(section, name)
            version = str(table.get("version", "")).strip().removeprefix("*")
            if version[:1].isdigit():
                version = f"=={version}"
            markers = [f"{key} {table[key]}" for key in _MARKERS if key in table]
            source = None
            if "index" in table:
                source = indexes.find(sources, table["index"], location)
            line = requirement_line(name, version, table, markers)
            document.reader(group, source).add(line, location)


def _read_sources(document: Document) -> dict[str, Source]:
    """Adds the indexes, and returns them by name. Only the first serves untied packages."""
    sources: dict[str, Source] = {}
    for table in document.array("source"):
        if not isinstance(table, dict) or "url" not in table:
            continue
        name = str(table.get("name")).lower()
        written = str(table["url"])
        if name == "pypi" and _PUBLIC_URL.fullmatch(written):
            sources[name] = USER_INDEX
            continue
        location = document.location("source", written)
        url = re.sub(r"\$(\w+)", r"${\1}", written)  # Pipenv also takes $NAME.
        sources[name] = indexes.add(
            document.listing, url, location, document.folder, explicit=bool(sources)
        )
        if table.get("verify_ssl") is False and not url.startswith("http:"):
            indexes.add_insecure_host(document.listing, url, location, "verify_ssl = false")
    return sources
