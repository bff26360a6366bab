"""Tells which files of a venv are ours, where the release that made it kept no record of them."""

import os
import re
import urllib.parse
from pathlib import Path
from typing import List, Mapping

from tfgpu_cli.projects import sharing, skeleton, written
from tfgpu_cli.projects.marker import Marker
from tfgpu_keg.guard.tfgpu_guard import CONSTRAINTS
from tfgpu_stack import packages


def claim(
    folder: written.Folder,
    files: Mapping[str, written.Content],
    before: Marker,
    now: Marker,
    shared: List[packages.Package],
) -> None:
    """Claims each file that still holds what such a release wrote. `files` are today's."""
    venv = folder.path
    folder.claim_unrecorded(files, site=f"{sharing.SHARED}/")

    # Many files hold the environment's path, and it may have been moved since.
    made_at = _original_location(venv)
    pip_settings = f"[install]\nconstraint = {(made_at / CONSTRAINTS).as_uri()}\n\n"
    pins = "".join(f"{name}=={version}\n" for name, version in before.pins.items())
    as_written = {
        **skeleton.files(made_at, now, old_settings=b""),
        "pip.conf": pip_settings.encode(),
        CONSTRAINTS: pins.encode(),
    }
    for name, content in as_written.items():
        folder.ours[name].add(written.checksum(content))

    paths = [venv / f"bin/python{version}" for version in ("", "3", before.python)]
    paths += venv.glob("lib/python*/site-packages/00-tfgpu.pth")
    for package in shared:
        paths += sharing.unchanged_files(package, made_at)
    for path in paths:
        folder.claim(os.path.relpath(path, venv))


def _original_location(venv: Path) -> Path:
    url = re.search(f"file://(/.*)/{CONSTRAINTS}", packages.text(str(venv / "pip.conf")))
    if not url:
        return venv
    return Path(urllib.parse.unquote(url.group(1)))
