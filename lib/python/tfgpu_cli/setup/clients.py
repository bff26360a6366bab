"""Runs uv and the conda client, and says what their failures mean."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import uv

from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup import settings
from tfgpu_cli.setup.progress import Progress

_MIRROR = "Check your mirror or proxy"
# The first that matches a client's output.
_ADVICE = {
    r"hash mismatch|hash.* (does not|doesn't) match": f"A download does not match its checksum. {_MIRROR}",
    r"certificate|UnknownIssuer": "A certificate is not trusted. Name your company's in SSL_CERT_FILE",
    r"timeout|timed out": "A download stalled. Check the network",
    r"\b40[134]\b": f"The server refuses, or lacks, a file. {_MIRROR}",
    r"": "If a download failed, check the network and any proxy",
}
_SHOWN_LINES = 25


class ClientError(TfgpuError):
    """A download failed, or the disk is full."""


class UnresolvedError(TfgpuError):
    """No versions fit, or a package does not build. The message is uv's."""


class Clients:
    """`options` are those of the project's requirements files. Two threads may each run a client."""

    def __init__(
        self, project: Path, environment: Path, options: Sequence[str], progress: Progress
    ) -> None:
        self._project, self._environment, self.progress = project, environment, progress
        self._options = [*settings.uv_options(), *options]
        self._uv_variables = settings.uv_variables(project)
        if any(option.startswith("--index=") for option in options):
            self._uv_variables.setdefault("UV_INDEX_STRATEGY", "unsafe-best-match")
        self._conda_cache = (
            Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tfgpu/conda"
        )
        self._running: list[subprocess.Popen[str]] = []

    def uv(self, *arguments: str | Path, stdin: str = "") -> str:
        """In the project's folder, so that the project's own settings for uv hold too."""
        command = [
            uv.find_uv_bin(),
            "--directory",
            str(self._project),
            "--no-python-downloads",
            "--color=never",
        ]
        return self._run("uv", [*command, *arguments], stdin, self._uv_variables)

    def pip(
        self, verb: str, requirements: Iterable[str], python: str | Path, *options: str | Path
    ) -> str:
        arguments = [
            "pip",
            verb,
            *(["-"] if verb == "compile" else ["--requirements", "-"]),
            "--python",
            str(python),
        ]
        return self.uv(*arguments, *self._options, *options, stdin="\n".join(requirements))

    def conda(
        self,
        packages: list[dict[str, Any]],
        specs: list[str],
        prefix: Path,
        final: Path,
        cache: str,
    ) -> None:
        """`packages` are a lock's, and `specs` are solved. The prefix is made to be moved to `final`.

        rattler locks a whole cache while it works, so what takes minutes to unpack needs a `cache` of its own.
        """
        channel, variables = settings.conda()
        job = {
            "packages": packages,
            "specs": specs,
            "prefix": prefix,
            "final_prefix": final,
            **channel,
        }
        program = [sys.executable, "-P", str(Path(__file__).with_name("conda_client.py"))]
        given = json.dumps(job | {"cache": self._conda_cache / cache}, default=str)
        self._run("The conda client", program, given, variables)

    def stop(self) -> None:
        for process in self._running:
            process.kill()

    def _run(
        self, name: str, command: Sequence[str | Path], stdin: str, variables: dict[str, str]
    ) -> str:
        with tempfile.TemporaryFile("w+") as given, tempfile.TemporaryFile("w+") as answer:
            given.write(stdin)
            given.seek(0)
            with subprocess.Popen(
                command,
                stdin=given,
                stdout=answer,
                stderr=subprocess.PIPE,
                env=variables,
                errors="replace",
            ) as process:
                self._running.append(process)
                said = []
                for line in process.stderr or ():
                    self.progress.client_said(line)
                    if not re.match(
                        r"\s*(Download|Buil(ding|t) |Using |Resolved |warning: )", line
                    ):
                        said.append(line.rstrip())
            if process.returncode:
                raise self._failure(name, "\n".join(said).strip())
            answer.seek(0)
            return answer.read()

    def _failure(self, name: str, said: str) -> TfgpuError:
        lines = said.splitlines()
        shown = "\n".join(
            lines
            if len(lines) <= _SHOWN_LINES
            else [*lines[:3], "  ...", *lines[3 - _SHOWN_LINES :]]
        )
        if re.search(r"No space left|quota exceeded", said, re.IGNORECASE):
            return ClientError(f"{name} failed:\n{shown}\n{self._full_disk(name, said)}")
        if (
            re.search(r"No solution found|Failed to build|build backend returned", said)
            and "network was" not in said
        ):
            return UnresolvedError(shown)
        advice = next(
            text for pattern, text in _ADVICE.items() if re.search(pattern, said, re.IGNORECASE)
        )
        return ClientError(f"{name} failed:\n{shown}\n{advice}, and run the same command again.")

    def _full_disk(self, name: str, said: str) -> str:
        """A client may clear up before it exits, so the folder that it names is believed before the free space."""
        cache, variable = self._conda_cache, "XDG_CACHE_HOME"
        if name == "uv":
            asked = [uv.find_uv_bin(), "--directory", str(self._project), "cache", "dir"]
            cache, variable = (
                Path(subprocess.check_output(asked, text=True).strip()),
                "UV_CACHE_DIR",
            )
        folder = self._environment.parent
        if str(self._environment) not in said and (
            str(cache) in said or _free(cache) <= _free(folder)
        ):
            return f"The disk of the download cache, {cache}, is full. Make room, or set {variable} to another disk."
        return f"The disk of {folder} is full. Make room, or put the environment on another disk with --venv."


def _free(folder: Path) -> int:
    return shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free
