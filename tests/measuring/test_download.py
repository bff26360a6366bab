"""Measuring an archive that nobody attests, from a server on loopback."""

import gzip
import hashlib
import random
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tfgpu.errors import ClientError
from tfgpu.measuring import download

BODY = b"\x1f\x8b" + random.Random(0).randbytes(300_000)
OTHER = BODY[::-1]
CHUNKED = {"Content-Length": None, "Transfer-Encoding": "chunked"}


class Handler(BaseHTTPRequestHandler):
    """Gives the server's `answers` in turn, and the last from then on."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.close_connection = True
        turn = min(self.server.requests, len(self.server.answers) - 1)
        self.server.requests += 1
        self.server.answers[turn](self)

    def send(self, status, headers, body):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name, value)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def answer(status, body=b"", headers=None):
    return lambda handler: handler.send(status, headers or {}, body)


def archive(body=BODY, *, cut=None):
    """Return the answer of a file server that hangs up after `cut` bytes."""
    return answer(200, body[:cut], {"Content-Length": len(body)})


def hang_up(handler):
    pass


def stall(handler):
    handler.server.finished.wait()


def stall_midway(handler):
    archive(cut=100)(handler)
    stall(handler)


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "RETRY", download.RETRY.new(total=2, backoff_factor=0))
    return tmp_path / "tfgpu"


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = 0
        server.answers = [archive()]
        server.finished = threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v6.0/cudnn.tgz"
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()


def assert_measures(url, body):
    assert download.measure(url) == download.Measured(hashlib.sha256(body).hexdigest(), len(body))


def failure(url):
    with pytest.raises(ClientError) as error:
        download.measure(url)
    assert str(error.value).startswith(url)
    return str(error.value)


def test_an_archive_is_downloaded_once(server):
    assert_measures(server.url, BODY)
    assert_measures(server.url, BODY)
    assert server.requests == 1


def test_two_urls_with_one_file_name_are_kept_apart(server):
    server.answers = [archive(), archive(OTHER)]
    assert_measures(server.url, BODY)
    assert_measures(server.url.replace("v6.0", "v7.0"), OTHER)


@pytest.mark.parametrize(
    "kept", ['{"format": 1, "sha2', '{"format": 2, "sha256": "%s", "size": 1}' % ("0" * 64)]
)
def test_a_kept_measurement_that_is_damaged_or_of_a_later_format_is_made_again(server, cache, kept):
    download.measure(server.url)
    (file,) = cache.glob("archives/*.json")
    file.write_text(kept)
    assert_measures(server.url, BODY)


def test_a_redirect_is_followed(server):
    server.answers = [answer(302, headers={"Location": "/elsewhere"}), archive()]
    assert_measures(server.url, BODY)


def test_an_archive_is_hashed_as_it_is_sent(server):
    packed = gzip.compress(BODY)
    server.answers = [answer(200, packed, {"Content-Encoding": "gzip"})]
    assert_measures(server.url, packed)


def test_a_cut_download_fails_and_nothing_of_it_is_kept(server):
    server.answers = [archive(cut=65_536), archive(OTHER)]
    assert "run the command again" in failure(server.url)
    assert_measures(server.url, OTHER)


def test_a_chunked_answer_counts_only_with_its_last_chunk(server):
    server.answers = [
        answer(200, b"3\r\nabc\r\n", CHUNKED),
        answer(200, b"4\r\nabcd\r\n0\r\n\r\n", CHUNKED),
    ]
    assert "was not downloaded" in failure(server.url)
    assert_measures(server.url, b"abcd")


def test_a_busy_server_is_asked_again(server):
    server.answers = [answer(503), answer(429), archive()]
    assert_measures(server.url, BODY)


@pytest.mark.parametrize(
    ("respond", "cause", "attempts"),
    [
        (answer(404), "404 Not Found. Correct the address", 1),
        (answer(403), "403 Forbidden, so it may be behind a login", 1),
        (answer(503), "the server answered 503", 3),
        (answer(200, b"Sign in", {"Content-Type": "text/html"}), "most likely a login", 1),
        (answer(200, b"\xef\xbb\xbf\n<!DOCTYPE html>"), "most likely a login", 1),
        (answer(200), "is an empty file", 1),
        (answer(200, BODY, {"Content-Length": None}), "a cut would go unseen", 1),
        (hang_up, "closed connection without response", 3),
    ],
)
def test_what_is_not_the_archive_is_refused_with_its_cause(server, respond, cause, attempts):
    server.answers = [respond]
    assert cause in failure(server.url)
    assert server.requests == attempts


@pytest.mark.parametrize("respond", [stall, stall_midway])
def test_a_stall_ends(server, monkeypatch, respond):
    monkeypatch.setattr(download, "SILENCE_SECONDS", 0.1)
    server.answers = [respond]
    assert "timed out" in failure(server.url)


def test_a_port_where_nothing_listens_is_reported():
    with socket.socket() as idle:
        idle.bind(("127.0.0.1", 0))
        assert "Connection refused" in failure(f"http://127.0.0.1:{idle.getsockname()[1]}/a.tgz")


def test_a_failed_tls_handshake_names_the_variable_for_certificates(server):
    def speak_plain_text(connection, _):
        connection.recv(65_536)
        connection.sendall(b"not TLS")

    server.finish_request = speak_plain_text
    assert "REQUESTS_CA_BUNDLE" in failure(server.url.replace("http:", "https:"))


@pytest.mark.parametrize("url", ["cudnn.tgz", "http://[/cudnn.tgz"])
def test_a_malformed_url_is_reported(url):
    assert "cannot be requested" in failure(url)
