"""The commands of uv that the installer uses."""

import re
import shutil
from pathlib import Path
from typing import Callable, Dict, Mapping, Optional, Sequence

from . import errors, room, stall
from .errors import InstallError
from .lock import Package
from .programs import Programs, Result, ignore

_HTTP_TIMEOUT_SECONDS = 30
_SHOWN_LINES = 15
# A line is shared out by connection, so more would slow down the download that is waited for.
_BACKGROUND_CONNECTIONS = 3
# These would reach the Python in which uv builds a source archive, or add to what is installed.
_MISLEADING_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "UV_CONSTRAINT", "UV_OVERRIDE", "UV_EXCLUDE")


class Uv:
    """uv with the user's settings. It never runs in a project's folder, so it sees no project's.

    `variables` is its whole environment. An index belongs there and not among the `options`,
    since every user of the machine can read a command line, and a URL may hold a password.
    """

    def __init__(
        self,
        program: str,
        variables: Mapping[str, str],
        options: Sequence[str] = (),
        on_line: Callable[[str], None] = ignore,
        certificates_variable: str = "SSL_CERT_FILE",
    ) -> None:
        self._program = program
        self._options = options
        self._on_line = on_line
        self._certificates_variable = certificates_variable
        self._variables: Dict[str, str] = {"UV_HTTP_TIMEOUT": str(_HTTP_TIMEOUT_SECONDS)}
        for name, value in variables.items():
            if name not in _MISLEADING_VARIABLES:
                self._variables[name] = value
        self._programs = Programs()
        self._cache: Optional[Path] = None

    @property
    def cache(self) -> Path:
        """The folder of uv's cache."""
        if not self._cache:
            result = self._run(["cache", "dir"])
            self._require_success(result)
            self._cache = Path("/", result.output.splitlines()[-1])
        return self._cache

    def install_from_cache(self, packages: Sequence[Package], options: Sequence[object]) -> bool:
        """Install with no question to the index, and return whether the cache had all of it."""
        arguments = self._install_by_hash([*options, "--offline"])
        return self._run(arguments, stdin=_requirements(packages)).status == 0

    def download_and_install(
        self, packages: Sequence[Package], options: Sequence[object], low_priority: bool = False
    ) -> None:
        """Install from the index. What arrives before a failure is kept for the next try."""
        variables = self._variables
        if low_priority:
            variables = {"UV_CONCURRENT_DOWNLOADS": str(_BACKGROUND_CONNECTIONS), **variables}
        result = self._programs.run(
            self._command(self._install_by_hash(options)),
            variables,
            stdin=_requirements(packages),
            on_line=self._on_line,
            source="the Python index",
            stall_seconds=self._stall_seconds(),
            low_priority=low_priority,
        )
        self._require_success(result)

    def install_file(self, wheel: str, python: Path) -> None:
        """Install a wheel that was built on this machine."""
        options = ["--no-deps", "--offline", "--no-cache", "--python", python]
        self._require_success(self._run(["pip", "install", *options, wheel]))

    def forget(self, names: Sequence[str]) -> None:
        """Remove these packages from the cache."""
        # Without --force it would wait for every other uv, also for one that started this program.
        self._require_success(self._run(["cache", "clean", "--force", *names]))
        # From 0.14 uv also keeps each file under the hash that it once had, and would link a new
        # download to that copy. Other packages lose nothing by this: they have links of their own.
        for folder in self.cache.glob("files-v*"):
            shutil.rmtree(folder, ignore_errors=True)

    def stop(self) -> None:
        self._programs.stop()

    def _install_by_hash(self, options: Sequence[object]) -> Sequence[object]:
        # The user's settings could ask for symbolic links, in which TensorFlow would not find its
        # libraries, or for the byte code of thousands of modules that are never imported.
        fixed = ["--no-deps", "--require-hashes", "--link-mode=hardlink", "--no-compile-bytecode"]
        return ["pip", "install", *fixed, *self._options, *options, "--requirements", "-"]

    def _command(self, arguments: Sequence[object]) -> Sequence[object]:
        return [self._program, "--no-python-downloads", "--color=never", *arguments]

    def _run(self, arguments: Sequence[object], stdin: str = "") -> Result:
        return self._programs.run(self._command(arguments), self._variables, stdin=stdin)

    def _stall_seconds(self) -> float:
        """Return how long to wait. A user with a slow proxy may have given uv more time."""
        timeout = re.match(r"\d+", self._variables["UV_HTTP_TIMEOUT"])
        if not timeout:
            return stall.SECONDS
        return int(timeout.group()) + stall.SECONDS - _HTTP_TIMEOUT_SECONDS

    def _require_success(self, result: Result) -> None:
        if result.status == 0:
            return
        # A size such as "(403.2MiB)" in a line of progress is no HTTP status.
        lines = [line for line in result.output.splitlines() if not re.match(" *Download", line)]
        shown = "\n".join(lines[-_SHOWN_LINES:])
        advice = errors.advice(shown, self._certificates_variable)
        if self._cache and room.is_full(self._cache):
            advice = errors.DISK_FULL
        raise InstallError(f"uv failed:\n{shown}\n{advice}, and run the same command again.")


def _requirements(packages: Sequence[Package]) -> str:
    return "\n".join(package.requirement for package in packages)
