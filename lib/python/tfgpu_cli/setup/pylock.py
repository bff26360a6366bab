"""uv's answers in pylock.toml, the standard's format for a resolution."""

import datetime
import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any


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


def _entry(package: dict[str, Any], folder: Path) -> Entry:
    files = package.get("wheels") or [package.get("sdist", {})]
    uploads = [file["upload-time"].date() for file in files if "upload-time" in file]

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
    )
