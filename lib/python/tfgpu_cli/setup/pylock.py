"""uv's answers in pylock.toml, the standard's format for a resolution."""

import datetime
import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tfgpu_stack import redaction


@dataclass(frozen=True)
class Entry:
    """One package. It comes from an index unless it has a `url`."""

    version: str | None
    has_wheel: bool
    # Of its first wheel for this Python, if it has any: some came long after the source.
    first_upload: datetime.date | None
    url: str | None
    subdirectory: str | None
    # The commit or the SHA-256 of what is at the URL.
    revision: str | None
    # As uv wrote it.
    table: dict[str, Any]

    @property
    def size(self) -> int:
        """The bytes of one of its files, or 0 if the index does not say."""
        return max((file.get("size", 0) for file in _files(self.table)), default=0)


def read(file: Path) -> dict[str, Entry]:
    """Returns the packages by their normalised names."""
    packages = tomllib.loads(file.read_text(encoding="utf-8")).get("packages", [])
    return {package["name"]: _entry(package, file.parent) for package in packages}


def write_versions(file: Path, versions: Mapping[str, str]) -> None:
    """Writes a file with versions alone. uv prefers those that its output file already has."""
    lines = ['lock-version = "1.0"', 'created-by = "tfgpu"']
    for name, version in versions.items():
        lines += ["[[packages]]", f"name = {json.dumps(name)}", f"version = {json.dumps(version)}"]
    if not versions:
        lines.append("packages = []")
    file.write_text("\n".join(lines))


def hashes_of(package: dict[str, Any]) -> list[str]:
    """Returns the `sha256:...` of each of a package's files, or none unless every file has one."""
    files = [*package.get("wheels", []), *filter(None, [package.get("sdist")])]
    digests = [file.get("hashes", {}).get("sha256") for file in files]
    if not all(digests):
        return []
    return [f"sha256:{digest}" for digest in digests]


def for_sharing(entry: Entry) -> dict[str, Any]:
    """Returns a package's table with no login or query in any address."""

    def cleaned(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: cleaned(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [cleaned(item) for item in value]
        if key in ("url", "index"):
            parts = urlsplit(value)
            address = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
            return redaction.clean(address)
        return value

    return dict(cleaned(entry.table))


def _files(package: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns the files of which an installer would take one."""
    return list(package.get("wheels") or [package.get("sdist", {})])


def _entry(package: dict[str, Any], folder: Path) -> Entry:
    uploads = [file["upload-time"].date() for file in _files(package) if "upload-time" in file]

    direct = package.get("vcs") or package.get("archive") or package.get("directory") or {}
    url = direct.get("url")
    if "path" in direct:
        url = Path(os.path.normpath(folder / direct["path"])).as_uri()
    if "vcs" in package:
        url = f"git+{url}@{direct['commit-id']}"
    return Entry(
        version=package.get("version"),
        has_wheel=bool(package.get("wheels")),
        first_upload=min(uploads, default=None),
        url=url,
        subdirectory=direct.get("subdirectory"),
        revision=direct.get("commit-id") or direct.get("hashes", {}).get("sha256"),
        table=package,
    )
