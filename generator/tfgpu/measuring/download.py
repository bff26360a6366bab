"""Downloads an archive into a cache, to measure its checksum.

Each address has a folder of the cache. Bytes gather in `partial`, beside the server's `validator` of them,
and move under `whole/` only when all have come.
"""

import fcntl
import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import requests
import urllib3
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn, TransferSpeedColumn

from tfgpu.errors import ClientError

_CHUNK = 1 << 16
_WORTH_RETRYING = (408, 429, 500, 502, 503, 504)
_BY_HAND = "Correct the address in the matrix, or download the file in a browser and take its SHA-256 by hand."


@dataclass(frozen=True)
class Measured:
    sha256: str
    size: int
    path: Path


@dataclass(frozen=True)
class Patience:
    """Seconds of `silence` end an attempt. The next comes at once, and later ones after 2, 4, 8... `pause`s."""

    attempts: int = 5
    silence: float = 30
    pause: float = 1


def measure(url: str, cache: Path, patience: Patience | None = None) -> Measured:
    """The file at `url`. The server is asked only if the cache has no sound copy."""
    folder = cache / hashlib.sha256(url.encode()).hexdigest()[:32]
    try:
        download = _Download(url, folder, patience or Patience())
        download.whole.parent.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return download.cached() or download.fetch()
    except (requests.RequestException, ValueError) as error:
        raise ClientError(f"{url} cannot be requested ({error}). {_BY_HAND}") from error
    except OSError as error:
        raise ClientError(
            f"{url} cannot be saved in {cache}: {error.strerror}. Make room there, or choose another folder."
        ) from error


class _Download:
    def __init__(self, url: str, folder: Path, patience: Patience) -> None:
        self.url, self.patience = url, patience
        name = re.sub(r"[^A-Za-z0-9._+-]", "_", urlsplit(url).path.rpartition("/")[2])[-200:].lstrip(".")
        self.whole = folder / "whole" / (name or "archive")
        self.partial, self.validator, self.checksum = folder / "partial", folder / "validator", folder / "sha256"

    def cached(self) -> Measured | None:
        if not self.whole.is_file():
            return None
        measured = self._measured(self.whole)
        return measured if measured.sha256 == _text(self.checksum) else None

    def fetch(self) -> Measured:
        # Given to requests, this would repeat a request but never resume a body that was cut.
        retry = urllib3.Retry(self.patience.attempts - 1, backoff_factor=self.patience.pause)
        while setback := self._attempt():
            if not retry.total:
                kept = " It will resume." if self._resume_at() else ""
                raise ClientError(
                    f"{self.url} was not downloaded in {self.patience.attempts} attempts: {setback}. Check the "
                    f"network and any proxy, and run the command again.{kept}"
                )
            retry = retry.increment()
            retry.sleep()
        measured = self._measured(self.partial)
        self.checksum.write_text(measured.sha256)
        self.partial.replace(self.whole)
        return measured

    def _measured(self, path: Path) -> Measured:
        with path.open("rb") as file:
            return Measured(hashlib.file_digest(file, "sha256").hexdigest(), file.tell(), self.whole)

    def _resume_at(self) -> int:
        """Without a validator, the rest might belong to another file: NVIDIA has replaced archives in place."""
        return self.partial.stat().st_size if _text(self.validator) and self.partial.is_file() else 0

    def _attempt(self) -> str | None:
        """The cause of a failure that another attempt may not meet; None once the file is whole."""
        start = self._resume_at()
        headers = {"Accept-Encoding": "identity"}
        if start:
            headers |= {"Range": f"bytes={start}-", "If-Range": _text(self.validator)}
        try:
            with requests.get(self.url, headers=headers, stream=True, timeout=self.patience.silence) as response:
                resumed = start and response.status_code in (206, 416)
                return self._resume(response, start) if resumed else self._begin(response)
        except requests.exceptions.SSLError as error:
            raise ClientError(
                f"{self.url} has no trusted TLS connection. Behind a proxy, name its certificate in "
                "REQUESTS_CA_BUNDLE."
            ) from error
        except (requests.Timeout, urllib3.exceptions.TimeoutError):
            return f"the server sent nothing for {self.patience.silence:g} seconds"
        except requests.ConnectionError:
            return "the server could not be reached, or hung up without an answer"
        except (urllib3.exceptions.ProtocolError, urllib3.exceptions.SSLError):
            return "the connection was cut before the end of the file"

    def _begin(self, response: requests.Response) -> str | None:
        answer = f"the server answered {response.status_code} {response.reason}".strip()
        if response.status_code in _WORTH_RETRYING:
            return answer
        if response.status_code != 200:
            login = ", so it may be behind a login" if response.status_code in (401, 403) else ""
            raise ClientError(f"{self.url} cannot be downloaded: {answer}{login}. {_BY_HAND}")
        if "html" in response.headers.get("Content-Type", "").lower():
            raise self._web_page()
        self.partial.unlink(missing_ok=True)
        self.validator.write_text(_validator(response), "utf-8")
        return self._receive(response, 0, response.raw.length_remaining)

    def _resume(self, response: requests.Response, start: int) -> str | None:
        extent = re.fullmatch(rf"bytes {start}-[0-9]+/([0-9]+)", response.headers.get("Content-Range", ""))
        if not extent or _validator(response) not in ("", _text(self.validator)):
            self.partial.unlink()
            return "the server would not resume where the download had stopped"
        return self._receive(response, start, int(extent[1]))

    def _receive(self, response: requests.Response, start: int, total: int | None) -> str | None:
        with self.partial.open("ab") as file, _progress() as progress:
            task = progress.add_task(self.whole.name, total=total, completed=start)
            # Not decoded: some servers call a .tgz "Content-Encoding: gzip", and Homebrew hashes it as it is sent.
            for chunk in response.raw.stream(_CHUNK, decode_content=False):
                if not file.tell() and chunk.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<"):
                    raise self._web_page()
                if total is None and not response.raw.chunked:
                    raise ClientError(f"{self.url} comes without a length, so a cut would go unseen. {_BY_HAND}")
                progress.advance(task, file.write(chunk))
            file.flush()
            os.fsync(file.fileno())
            size = file.tell()
        if not size:
            raise ClientError(f"{self.url} is an empty file. {_BY_HAND}")
        return None if total in (None, size) else f"the connection was cut after {size:,} of {total:,} bytes"

    def _web_page(self) -> ClientError:
        return ClientError(f"{self.url} gives a web page in place of an archive, most likely a login. {_BY_HAND}")


def _text(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.is_file() else ""


def _validator(response: requests.Response) -> str:
    """What names this version of the file in If-Range, which takes no weak tag."""
    tag = response.headers.get("ETag", "")
    return tag if tag and not tag.startswith("W/") else response.headers.get("Last-Modified", "")


def _progress() -> Progress:
    console = Console(stderr=True)
    name = TextColumn("{task.description}", markup=False)
    columns = name, BarColumn(), DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn()
    return Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.file.isatty()
    )
