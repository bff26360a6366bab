"""The marker file of a `tfgpu venv`, by which the start-up code tells when the keg has changed."""

import json
import re
from pathlib import Path
from typing import Any, Dict, Mapping, NamedTuple, Optional

from tfgpu_cli import reader
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.keg.environments import VENV_FORMAT, VENV_MARKER, NewerVenv
from tfgpu_cli.projects import written


class Marker(NamedTuple):
    """What an environment is made from. A text is empty where an earlier release did not say.

    `keg` is Homebrew's opt link, and `python` a version. `interpreter` is None for the keg's own
    Python. `pins` has the versions of the keg's packages.
    """

    format: int = VENV_FORMAT
    keg: str = ""
    formula: str = ""
    stack: str = ""
    python: str = ""
    interpreter: Optional[str] = None
    pins: Mapping[str, str] = {}

    @property
    def site(self) -> str:
        """The path of site-packages within the environment."""
        return f"lib/python{self.python}/site-packages"

    def to_bytes(self) -> bytes:
        return json.dumps(self._asdict(), indent=2).encode() + b"\n"


def read(venv: Path) -> Optional[Marker]:
    """Returns an environment's marker, or None for a new folder. Raises for any other folder."""
    path = venv / VENV_MARKER
    try:
        if not path.exists() and written.is_free(venv):
            return None
        content = path.read_bytes()
        if not content:
            # Earlier releases left the file empty on a full disk.
            return Marker()
        stored = json.loads(content)
        if stored["format"] > VENV_FORMAT:
            raise NewerVenv(str(venv))
        return _from_json(stored)
    except (OSError, ValueError, LookupError, TypeError):
        raise TfgpuError(
            f"{venv} holds something else, and was left alone. Name a new or empty folder. "
            f"For an environment that you already have, see: {reader.command('help', 'export')}"
        ) from None


def _from_json(stored: Dict[str, Any]) -> Marker:
    """Leaves out what is of the wrong kind, since renewing the environment will replace it."""
    kinds = {"format": int, "pins": dict}
    sound: Dict[str, Any] = {
        key: stored[key]
        for key in Marker._fields
        if isinstance(stored.get(key), kinds.get(key, str))
    }
    # This becomes a part of paths that are deleted.
    if not re.fullmatch(r"\d+\.\d+", sound.get("python", "")):
        sound["python"] = ""
    return Marker(**sound)
