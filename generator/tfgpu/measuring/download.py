"""Measures the checksum and the size of a file that nobody attests. The file is not kept."""

import codecs
import hashlib
from dataclasses import dataclass

import requests
import urllib3
from requests.adapters import HTTPAdapter

from tfgpu.errors import ClientError
from tfgpu.files.document import Count, Record
from tfgpu.measuring import cache
from tfgpu.model.facts import Sha256

SILENCE_SECONDS = 30.0
RETRY = urllib3.Retry(
    total=4,
    other=0,  # A failed TLS handshake will fail again.
    backoff_factor=1,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    respect_retry_after_header=False,  # It may ask for any wait.
    raise_on_status=False,
)

_BY_HAND = (
    "Correct the address in the matrix, "
    "or download the file in a browser and take its SHA-256 by hand."
)


@dataclass(frozen=True)
class Measured(Record):
    sha256: Sha256
    size: Count


def measure(url: str) -> Measured:
    """Return the checksum and the size of the file at `url`. The server is asked only once."""
    key = hashlib.sha256(url.encode()).hexdigest()
    return cache.measured_once(f"archives/{key}", Measured, lambda: _download(url))


def _download(url: str) -> Measured:
    session = requests.Session()
    session.headers["Accept-Encoding"] = "identity"
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=RETRY))
    try:
        with session, session.get(url, stream=True, timeout=SILENCE_SECONDS) as response:
            _require_file(url, response)
            return _hash_body(url, response)
    except requests.exceptions.SSLError as error:
        raise ClientError(
            f"{url} has no trusted TLS connection. "
            "Behind a proxy, name its certificate in REQUESTS_CA_BUNDLE."
        ) from error
    except ValueError as error:
        raise ClientError(f"{url} cannot be requested ({error}). {_BY_HAND}") from error
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise ClientError(
            f"{url} was not downloaded: the server could not be reached, hung up, or sent nothing "
            f"for {SILENCE_SECONDS:g} seconds. Check the network and any proxy, and run the "
            f"command again.\n{error}"
        ) from error


def _require_file(url: str, response: requests.Response) -> None:
    """Raise unless the headers promise a file whose end can be told from a cut."""
    if response.status_code != 200:
        answer = f"the server answered {response.status_code} {response.reason}"
        if response.status_code in (401, 403):
            answer += ", so it may be behind a login"
        raise ClientError(f"{url} cannot be downloaded: {answer}. {_BY_HAND}")
    if "html" in response.headers.get("Content-Type", "").lower():
        raise _web_page_error(url)
    if response.raw.length_remaining is None and not response.raw.chunked:
        raise ClientError(f"{url} comes without a length, so a cut would go unseen. {_BY_HAND}")


def _hash_body(url: str, response: requests.Response) -> Measured:
    checksum = hashlib.sha256()
    size = 0
    # Some servers call a .tgz "Content-Encoding: gzip", and Homebrew hashes it as it is sent.
    for chunk in response.raw.stream(decode_content=False):
        if size == 0 and chunk.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<"):
            raise _web_page_error(url)
        checksum.update(chunk)
        size += len(chunk)
    if size == 0:
        raise ClientError(f"{url} is an empty file. {_BY_HAND}")
    return Measured(Sha256(checksum.hexdigest()), size)


def _web_page_error(url: str) -> ClientError:
    return ClientError(
        f"{url} gives a web page in place of an archive, most likely a login. {_BY_HAND}"
    )
