"""Runs uv and the conda client with the user's own settings, and explains their failures."""

import json
import re
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import uv

from tfgpu_cli import data
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup import settings
from tfgpu_cli.setup.progress import Progress
from tfgpu_keg import errors, stall
from tfgpu_keg.programs import Programs

_UV = "uv"
_CONDA = "The conda client"
_PROGRESS_LINE = re.compile(r"\s*(Download|Buil(ding|t) |Using |Resolved |warning: )")
_DISK_FULL = re.compile(r"No space left|quota exceeded", re.IGNORECASE)
_UNRESOLVED = re.compile(r"No solution found|Failed to build|build backend returned")
# uv takes a refusal for a missing package, and mentions the status only in a hint.
_REFUSED = re.compile(r"401\s+Unauthorized|403\s+Forbidden")
_OFFLINE = re.compile(r"network\s+was")
_FIRST_LINES = 3
_LAST_LINES = 22


class ClientError(TfgpuError):
    """A download failed, or the disk is full."""


class RefusedError(ClientError):
    """An index answered 401 or 403, so nobody knows which packages it has."""


class UnresolvedError(TfgpuError):
    """No versions fit, or a package does not build. The message is uv's."""


class Clients:
    """uv and the conda client, for the environment at `venv`. Several threads may use them.

    Other users can read a command line, so whatever may hold a secret goes in a variable or a file.
    """

    def __init__(self, venv: Path, progress: Progress) -> None:
        self.progress = progress
        self.uv_variables = settings.uv_variables()
        self._venv = venv
        self._pip_options = settings.uv_options()
        self._programs = Programs()
        self._placeholders: dict[str, str] = {}
        self._conda_cache = data.cache_folder() / "conda"

    def uv(
        self,
        *arguments: str | Path,
        stdin: str = "",
        variables: Mapping[str, str] | None = None,
    ) -> str:
        """Runs uv and returns what it printed. `variables` are laid over the user's."""
        command = [uv.find_uv_bin(), "--no-python-downloads", "--color=never", *arguments]
        return self._run(_UV, command, stdin, {**self.uv_variables, **(variables or {})})

    def pip(
        self,
        verb: str,
        requirements: Iterable[str],
        python: str | Path,
        *options: str | Path,
        variables: Mapping[str, str] | None = None,
    ) -> str:
        """Runs `uv pip compile` or `uv pip install` on the lines of a requirements file."""
        arguments: list[str | Path] = ["pip", verb, "--python", python, *self._pip_options]
        if verb == "compile":
            arguments.append("-")
        else:
            arguments += ["--verify-hashes", "--requirements", "-"]
        return self.uv(*arguments, *options, stdin="\n".join(requirements), variables=variables)

    def conda(
        self,
        packages: list[dict[str, Any]],
        specs: list[str],
        prefix: Path,
        final: Path,
        cache: str,
    ) -> None:
        """Installs a lock's `packages` and solves `specs`, in a prefix that will move to `final`.

        rattler locks a whole cache while it works, so what takes minutes needs its own `cache`.
        """
        conda = settings.conda()
        job = {
            "packages": packages,
            "specs": specs,
            "prefix": str(prefix),
            "final_prefix": str(final),
            "cache": str(self._conda_cache / cache),
            "channel": conda.channel,
            "verify": conda.verify_certificates,
        }
        command: list[str | Path] = [
            sys.executable,
            "-P",
            Path(__file__).with_name("conda_client.py"),
        ]
        self._run(_CONDA, command, json.dumps(job), conda.variables, conda.stall_seconds)

    def conceal(self, value: str, placeholder: str) -> None:
        """Shows a placeholder wherever a client prints this value."""
        self._placeholders[value] = placeholder

    def concealed(self, text: str) -> str:
        """Returns the text with the placeholders in place of their values."""
        for value, placeholder in self._placeholders.items():
            text = text.replace(value, placeholder)
        return text

    def stop(self) -> None:
        """Kills the clients that are running."""
        self._programs.stop()

    def _run(
        self,
        name: str,
        command: Sequence[str | Path],
        stdin: str,
        variables: Mapping[str, str],
        stall_seconds: float = stall.SECONDS,
    ) -> str:
        try:
            result = self._programs.run(
                command,
                variables,
                stdin=stdin,
                cwd=settings.NEUTRAL_FOLDER,
                on_line=lambda line: self.progress.client_said(self.concealed(line)),
                # uv has time-outs of its own, and rattler has none.
                source="the conda channel" if name == _CONDA else None,
                stall_seconds=stall_seconds,
            )
        except errors.InstallError as error:
            raise ClientError(str(error)) from None
        if result.status:
            raise self._failure(name, self.concealed(result.output))
        return result.output

    def _failure(self, name: str, output: str) -> TfgpuError:
        lines = [line.rstrip() for line in output.splitlines() if not _PROGRESS_LINE.match(line)]
        message = "\n".join(lines).strip()
        shown = message
        if len(lines) > _FIRST_LINES + _LAST_LINES:
            shown = "\n".join([*lines[:_FIRST_LINES], "  ...", *lines[-_LAST_LINES:]])

        if _DISK_FULL.search(message):
            return ClientError(f"{name} failed:\n{shown}\n{self._full_disk(name, message)}")
        if "No solution" in message and _REFUSED.search(message):
            hints = message[message.find("hint:") :]
            return RefusedError(
                f"A Python index refuses access, so setup cannot tell what it has.\n{hints}\n"
                "Give uv your credentials for it, as in ~/.netrc, and run the same command again."
            )
        if _UNRESOLVED.search(message) and not _OFFLINE.search(message):
            return UnresolvedError(shown)
        advice = errors.advice(message, "SSL_CERT_FILE")
        return ClientError(f"{name} failed:\n{shown}\n{advice}, and run the same command again.")

    def _full_disk(self, name: str, message: str) -> str:
        """Returns advice that names the disk which is full."""
        cache = self._conda_cache
        variable = "XDG_CACHE_HOME"
        if name == _UV:
            asked = self._programs.run([uv.find_uv_bin(), "cache", "dir"], self.uv_variables)
            cache = Path(settings.NEUTRAL_FOLDER, asked.output.strip())
            variable = "UV_CACHE_DIR"
        folder = self._venv.parent
        # A client may clear up before it exits, so the folder that it names counts for more than
        # the free space.
        blames_cache = str(cache) in message or _free_bytes(cache) <= _free_bytes(folder)
        if blames_cache and str(self._venv) not in message:
            return (
                f"The disk of the download cache, {cache}, is full. "
                f"Make room, or set {variable} to another disk."
            )
        return (
            f"The disk of {folder} is full. "
            "Make room, or put the environment on another disk with --venv."
        )


def _free_bytes(folder: Path) -> int:
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    return shutil.disk_usage(existing).free
