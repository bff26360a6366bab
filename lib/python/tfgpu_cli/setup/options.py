"""What the user asks of one run of setup."""

import datetime
import re
from dataclasses import dataclass

from tfgpu_cli.choice.options import Options
from tfgpu_cli.errors import InputError


@dataclass(frozen=True)
class SetupOptions:
    """The command line. Each field stands for the option of the same name.

    `request` has the options that setup shares with `plan`, and `typed_request` the same without
    what HOMEBREW_TFGPU_ variables add. `words` are the arguments as they were typed, for advice.
    """

    request: Options
    typed_request: Options
    words: tuple[str, ...] = ()
    folder: str | None = None
    requirements: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    venv: str | None = None
    python: str | None = None
    nearest: bool = False
    as_of: str | None = None
    dry_run: bool = False
    verify: bool = True
    json: bool = False
    trust_project: bool = False
    reset: bool = False
    no_install_project: bool = False
    lock: bool = False

    @property
    def date(self) -> datetime.date | None:
        """The day that --as-of names. None is today."""
        text = (self.as_of or "today").strip()
        if text.lower() == "today":
            return None
        try:
            return datetime.date.fromisoformat(text)
        except ValueError:
            raise InputError(
                f'--as-of "{self.as_of}" is no date. Write it as 2022-05-15, or as today.'
            ) from None

    @property
    def chooses_date(self) -> bool:
        """Whether it is left to setup from which day unpinned packages are taken."""
        return self.as_of is None

    @property
    def python_series(self) -> str | None:
        """The X.Y that --python names."""
        if self.python is None:
            return None
        match = re.fullmatch(r"(?:python ?)?(\d\.\d+)(\.\d+)?", self.python.strip().lower())
        if not match:
            raise InputError(
                f'--python "{self.python}" is no version. '
                "Write it as 3.9; setup installs that Python itself."
            )
        return match[1]
