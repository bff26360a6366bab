"""tfgpu-setup.json, which marks an environment as setup's, and the proof that setup wrote it.

A repository can ship a .venv with a marker file and a bin/python in it. So the marker is signed
with a key in the user's home, and an environment without that signature is neither run nor read.
"""

import dataclasses
import hmac
import json
import os
import re
import secrets
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfgpu_cli import console
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup import MARKER_FILE, contents
from tfgpu_keg.guard.tfgpu_guard import replace_file
from tfgpu_stack import redaction
from tfgpu_stack.packages import Package

FORMAT = 2
_MOVE_IT = "Move it away, or name another folder with --venv."


@dataclass(frozen=True)
class Marker:
    """What setup knows of an environment."""

    # The versions that setup installed, without the user's additions.
    packages: dict[str, str]
    # What `setup --json` printed.
    answer: dict[str, Any]
    # Those of them that came from a URL or a folder, and not from an index.
    from_urls: list[str] = field(default_factory=list)
    # Digests of all that was asked for, of Python and CUDA, and of the resolved packages.
    inputs: str = ""
    stack: str = ""
    resolution: str = ""
    # What the index said, and the lines of the project's files to which that refers.
    findings: dict[str, Any] = field(default_factory=dict)
    locations: list[str] = field(default_factory=list)
    # The options that are remembered, and the project's path from the environment.
    options: dict[str, Any] = field(default_factory=dict)
    project: str | None = None
    # Where verify passed, "gpu" or "cpu", and a digest of the cards, driver and packages.
    verified: str | None = None
    verified_for: str = ""
    # When the project's code had last changed, as the first run found it. It stays, so that the
    # user's own commits do not move old code to today's packages.
    code_date: str | None = None
    # What the last check of the project's code found.
    checked: dict[str, Any] = field(default_factory=dict)

    def is_users(self, package: Package) -> bool:
        """Whether the user installed this package, perhaps in place of the one that setup did."""
        if package.version != self.packages.get(package.name):
            return True
        return contents.is_from_url(package) and package.name not in self.from_urls


@dataclass(frozen=True)
class Existing:
    """An environment that has a marker file.

    `marker` is None if nothing shows that the environment is this user's. Only one that
    `is_signed` may be run and kept; any other is built again.
    """

    folder: Path
    marker: Marker | None
    is_signed: bool = False


def read(folder: Path, trusted: bool = False) -> Existing | None:
    """Returns the environment in a folder, or None if the folder is missing or empty.

    `trusted` takes the marker for the user's own without proof. Raises if the folder holds
    something that setup may not replace.
    """
    if not os.path.lexists(folder) or (folder.is_dir() and not os.listdir(folder)):
        return None
    path = folder / MARKER_FILE
    if not path.is_file():
        raise TfgpuError(f"{folder} was not made by setup, and was left alone. {_MOVE_IT}")
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise TfgpuError(
                f"{folder} was made by a later tfgpu, and was left alone. Upgrade tfgpu."
            )
        if stored["format"] == 1:
            marker = _from_format_1(stored, folder)
            is_own = contents.was_recorded_here(folder)
            is_signed = False
        else:
            marker = Marker(**{key.name: stored[key.name] for key in dataclasses.fields(Marker)})
            is_own = is_signed = _has_own_signature(stored)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise TfgpuError(
            f"{path} is damaged, so the environment was left alone. {_MOVE_IT}"
        ) from None
    if not (is_own or trusted):
        return Existing(folder, None)
    return Existing(folder, marker, is_signed)


def write(folder: Path, marker: Marker) -> None:
    """Writes the marker, signed and without secrets, unless the file already says the same."""
    stored = redaction.clean_json({"format": FORMAT, **dataclasses.asdict(marker)})
    try:
        stored["signature"] = _signature(stored, _make_key())
    except OSError as error:
        console.warn(
            f"{_key_file()} cannot be written ({error.strerror}), so the next setup will not know "
            "this environment. Set XDG_DATA_HOME to a folder of yours."
        )
    content = json.dumps(stored, indent=1).encode() + b"\n"
    path = folder / MARKER_FILE
    if not (path.exists() and path.read_bytes() == content):
        replace_file(str(path), content)


def _from_format_1(stored: dict[str, Any], folder: Path) -> Marker:
    """Format 1 kept no options, so they are read from their traces in the answer."""
    answer = dict(stored["answer"])
    options: dict[str, Any] = {}
    if stored["verified"] != "gpu":
        # The cards are not known to be this machine's, so they were probably named.
        options["cc"] = ",".join(answer["capabilities"])
    if any("as --as-of says" in note for note in answer["notes"]):
        options["as-of"] = answer["as_of"]

    names_release = "--tensorflow=" in answer["command"] or "tensorflow-gpu@" in answer["command"]
    operators = set(re.findall(r"[<>=!~]+", answer["requirement"] or ""))
    # An open range got this note unless --tensorflow was given.
    has_range_note = any("sets no ceiling" in note for note in answer["notes"])
    if names_release and operators <= {">", ">="} and not has_range_note:
        options["tensorflow"] = answer["tensorflow"]
    for change in answer["changes"]:
        if change["why"] == "--python asks for another":
            options["python"] = answer["python"]
        elif change["why"] == "--tensorflow asks for another":
            options["tensorflow"] = answer["tensorflow"]
        elif change["requirement"] == answer["requirement"]:
            options["nearest"] = True

    listed = contents.listed_paths(folder)
    from_urls = [
        name
        for name, package in contents.installed(folder).items()
        if os.path.relpath(f"{package.info}/direct_url.json", folder) in listed
    ]
    return Marker(
        dict(stored["packages"]), answer, from_urls, options=options, verified=stored["verified"]
    )


def _has_own_signature(stored: dict[str, Any]) -> bool:
    try:
        key = _key_file().read_bytes()
    except OSError:
        return False
    return bool(key) and stored.get("signature") == _signature(stored, key)


def _signature(stored: dict[str, Any], key: bytes) -> str:
    signed = {name: value for name, value in stored.items() if name != "signature"}
    return hmac.new(key, json.dumps(signed, sort_keys=True).encode(), "sha256").hexdigest()


def _make_key() -> bytes:
    """Returns the user's key, which is made at its first use."""
    path = _key_file()
    if not (path.exists() and path.stat().st_size):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            file.write(secrets.token_hex())
        os.replace(file.name, path)
    return path.read_bytes()


def _key_file() -> Path:
    """It is not in the cache, which may be deleted at any time."""
    data = os.environ.get("XDG_DATA_HOME", "")
    if not os.path.isabs(data):
        data = os.path.expanduser("~/.local/share")
    return Path(data, "tfgpu/setup-key")
