"""Downloads an archive into a cache, to measure its checksum. A file moves under `whole/` only when all has come."""

import fcntl
import hashlib
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import requests
import urllib3
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from tfgpu.errors import ClientError
from tfgpu_cli.text import read_if_any
from tfgpu_keg.checksums import checksum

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
        name = re.sub(r"[^A-Za-z0-9._+-]", "_", urlsplit(url).path.rpartition("/")[2])[
            -200:
        ].lstrip(".")
        whole, known = folder / "whole" / (name or "archive"), folder / "sha256"
        whole.parent.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (whole.is_file() and read_if_any(str(known)) == checksum(str(whole))):
                _fetch(url, folder / "partial", patience or Patience())
                known.write_text(checksum(f"{folder}/partial"))
                (folder / "partial").replace(whole)
            return Measured(known.read_text(), whole.stat().st_size, whole)
    except (requests.RequestException, ValueError) as error:
        raise ClientError(f"{url} cannot be requested ({error}). {_BY_HAND}") from error
    except OSError as error:
        raise ClientError(
            f"{url} cannot be saved in {cache}: {error.strerror}. Make room there, or choose another folder."
        ) from error


def _fetch(url: str, path: Path, patience: Patience) -> None:
    # Given to requests, this would repeat a request, but not one whose body was cut.
    retry = urllib3.Retry(patience.attempts - 1, backoff_factor=patience.pause)
    while setback := _attempt(url, path, patience.silence):
        if not retry.total:
            raise ClientError(
                f"{url} was not downloaded in {patience.attempts} attempts: {setback}. Check the network and any "
                "proxy, and run the command again."
            )
        retry = retry.increment()
        retry.sleep()


def _attempt(url: str, path: Path, silence: float) -> str | None:
    """The cause of a failure that another attempt may not meet; None once the file is whole."""
    try:
        with requests.get(
            url, headers={"Accept-Encoding": "identity"}, stream=True, timeout=silence
        ) as response:
            answer = f"the server answered {response.status_code} {response.reason}".strip()
            if response.status_code in _WORTH_RETRYING:
                return answer
            if response.status_code != 200:
                login = (
                    ", so it may be behind a login" if response.status_code in (401, 403) else ""
                )
                raise ClientError(f"{url} cannot be downloaded: {answer}{login}. {_BY_HAND}")
            _save(url, response, path)
            return None
    except requests.exceptions.SSLError as error:
        raise ClientError(
            f"{url} has no trusted TLS connection. Behind a proxy, name its certificate in REQUESTS_CA_BUNDLE."
        ) from error
    except (requests.Timeout, urllib3.exceptions.TimeoutError):
        return f"the server sent nothing for {silence:g} seconds"
    except requests.ConnectionError:
        return "the server could not be reached, or hung up without an answer"
    except (urllib3.exceptions.ProtocolError, urllib3.exceptions.SSLError):
        return "the connection was cut before the end of the file"


def _save(url: str, response: requests.Response, path: Path) -> None:
    total, is_html = (
        response.raw.length_remaining,
        "html" in response.headers.get("Content-Type", "").lower(),
    )
    progress = Progress(
        console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    )
    with path.open("wb") as file, progress:
        task = progress.add_task(escape(url.rpartition("/")[2]), total=total)
        # Not decoded: some servers call a .tgz "Content-Encoding: gzip", and Homebrew hashes it as it is sent.
        for chunk in response.raw.stream(1 << 16, decode_content=False):
            if is_html or (
                not file.tell() and chunk.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<")
            ):
                raise ClientError(
                    f"{url} gives a web page in place of an archive, most likely a login. {_BY_HAND}"
                )
            if total is None and not response.raw.chunked:
                raise ClientError(
                    f"{url} comes without a length, so a cut would go unseen. {_BY_HAND}"
                )
            progress.advance(task, file.write(chunk))
        if not file.tell():
            raise ClientError(f"{url} is an empty file. {_BY_HAND}")
