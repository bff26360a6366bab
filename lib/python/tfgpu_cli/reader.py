"""How the person who reads our advice starts this program, and whether they have Homebrew."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple, Optional

from tfgpu_cli import data


class Reader(NamedTuple):
    """`program` is what the user types to start tfgpu, such as "brew tfgpu"."""

    program: str
    has_homebrew: bool

    def command(self, *words: object) -> str:
        """Returns a command of ours as this user types it, quoted for a shell."""
        return " ".join([self.program, *(shlex.quote(str(word)) for word in words)])


HOMEBREW = Reader("brew tfgpu", has_homebrew=True)


def current() -> Reader:
    """Returns the user of this run."""
    # cmd/brew-tfgpu sets TFGPU_PROGRAM, and so does a command that starts this program again.
    program = os.environ.get("TFGPU_PROGRAM") or _temporary_install() or _path_as_typed() or "tfgpu"
    has_homebrew = program == HOMEBREW.program or homebrew_prefix() is not None
    return Reader(program, has_homebrew)


def command(*words: object) -> str:
    """Returns a command of ours as the user of this run types it."""
    return current().command(*words)


def search_path() -> str:
    """Returns the user's PATH, which Homebrew keeps in HOMEBREW_PATH, less its relative folders."""
    return absolute_folders(os.environ.get("HOMEBREW_PATH") or os.environ.get("PATH", ""))


def absolute_folders(path: str) -> str:
    """Returns a PATH without the entries that depend on the current folder.

    That folder may be a stranger's repository, and a stray colon is enough to put it on PATH.
    """
    folders = [folder for folder in path.split(os.pathsep) if os.path.isabs(folder)]
    # An empty PATH would mean the current folder too.
    return os.pathsep.join(folders) or os.devnull


def homebrew_prefix() -> Optional[str]:
    """Returns the folder that Homebrew is installed in, or None if there is no Homebrew."""
    if os.environ.get("HOMEBREW_PREFIX"):
        return os.environ["HOMEBREW_PREFIX"]
    brew = shutil.which("brew", path=search_path())
    return brew and os.path.dirname(os.path.dirname(brew))


def _temporary_install() -> Optional[str]:
    """Returns the `uvx` or `pipx run` command that started this program, if one did.

    They install into a cache, and leave no `tfgpu` on PATH. The installer records the source.
    """
    prefix = Path(sys.prefix).resolve()
    if not any((folder / "CACHEDIR.TAG").exists() for folder in prefix.parents):
        return None
    site_packages = data.ROOT.parent.parent
    record = next(site_packages.glob("tfgpu-*.dist-info/direct_url.json"), None)
    if not record:
        return None
    source = shlex.quote(_installed_from(record))
    if (prefix / "pipx_metadata.json").exists():
        return f"pipx run --spec {source} tfgpu"
    return f"uvx --from {source} tfgpu"


def _installed_from(record: Path) -> str:
    """Returns the URL in a direct_url.json, as an installer takes it."""
    origin = json.loads(record.read_bytes())
    url = str(origin["url"])
    if "vcs_info" not in origin:
        return url
    revision = origin["vcs_info"].get("requested_revision")
    if revision:
        return f"git+{url}@{revision}"
    return f"git+{url}"


def _path_as_typed() -> Optional[str]:
    """Returns the command for a checkout, or for an environment that is not activated."""
    started = sys.argv[0]
    python = shlex.quote(sys.executable)
    if started.rstrip("/").endswith("tfgpu_cli"):
        return f"{python} {shlex.quote(started)}"
    if shutil.which("tfgpu"):
        return None
    if started.endswith("/tfgpu/__main__.py"):
        return f"{python} -m tfgpu"
    if started.endswith("/tfgpu"):
        return shlex.quote(started)
    return None
