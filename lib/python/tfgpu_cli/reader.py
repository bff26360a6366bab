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
    program: str
    has_homebrew: bool

    def command(self, *words: object) -> str:
        """A command of ours as this reader types it, quoted for a shell."""
        return " ".join([self.program, *(shlex.quote(str(word)) for word in words)])


HOMEBREW = Reader("brew tfgpu", True)


def current() -> Reader:
    """cmd/brew-tfgpu sets TFGPU_PROGRAM, and so does a command that starts this program again."""
    program = os.environ.get("TFGPU_PROGRAM") or _temporary_install() or _path_as_typed() or "tfgpu"
    return Reader(program, program == HOMEBREW.program or homebrew_prefix() is not None)


def command(*words: object) -> str:
    return current().command(*words)


def search_path() -> str:
    """The user's PATH, which Homebrew keeps in HOMEBREW_PATH."""
    return os.environ.get("HOMEBREW_PATH") or os.environ.get("PATH", "")


def homebrew_prefix() -> Optional[str]:
    brew = shutil.which("brew")
    return os.environ.get("HOMEBREW_PREFIX") or (
        os.path.dirname(os.path.dirname(brew)) if brew else None
    )


def _temporary_install() -> Optional[str]:
    """`uvx` and `pipx run` install into a cache, and leave no `tfgpu` on PATH. The installer records the source."""
    prefix = Path(sys.prefix).resolve()
    if any((folder / "CACHEDIR.TAG").exists() for folder in prefix.parents):
        for record in data.ROOT.parent.parent.glob("tfgpu-*.dist-info/direct_url.json"):
            origin = json.loads(record.read_bytes())
            source = ("git+" if "vcs_info" in origin else "") + origin["url"]
            revision = origin.get("vcs_info", {}).get("requested_revision")
            runner = "pipx run --spec" if (prefix / "pipx_metadata.json").exists() else "uvx --from"
            return f"{runner} {shlex.quote(f'{source}@{revision}' if revision else source)} tfgpu"
    return None


def _path_as_typed() -> Optional[str]:
    """For a checkout, or an environment that is not activated."""
    started = sys.argv[0]
    if started.rstrip("/").endswith("tfgpu_cli"):
        return f"{shlex.quote(sys.executable)} {shlex.quote(started)}"
    if shutil.which("tfgpu"):
        return None
    if started.endswith("/tfgpu/__main__.py"):
        return f"{shlex.quote(sys.executable)} -m tfgpu"
    return shlex.quote(started) if started.endswith("/tfgpu") else None
