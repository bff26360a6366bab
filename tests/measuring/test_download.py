import gzip
import hashlib
import io
import random
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tfgpu.errors import ClientError
from tfgpu.measuring import download
from tfgpu.measuring.download import Patience

BODY = b"\x1f\x8b" + random.Random(0).randbytes(300_000)
OTHER = BODY[::-1]
QUICK = Patience(attempts=3, pause=0)


class Handler(BaseHTTPRequestHandler):
    """Gives the server's `answers` in turn, and the last from then on."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.requests.append(self.headers)
        self.close_connection = True
        self.server.answers[min(len(self.server.requests), len(self.server.answers)) - 1](self)

    def send(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def answer(status, body=b"", headers=None):
    return lambda handler: handler.send(status, headers or {}, body)


def archive(body=BODY, *, cut=None):
    """A file server that hangs up after `cut` bytes."""
    return lambda handler: handler.send(200, {"Content-Length": len(body)}, body[:cut])


def stall(handler):
    handler.server.finished.wait()


def stall_midway(handler):
    archive(cut=100)(handler)
    stall(handler)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answers, server.finished = [], [archive()], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v6.0/cudnn.tgz"
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()


def assert_is(measured, body):
    assert (measured.sha256, measured.size) == (hashlib.sha256(body).hexdigest(), len(body))
    assert measured.path.read_bytes() == body


def failure(url, cache, patience=QUICK):
    with pytest.raises(ClientError) as error:
        download.measure(url, cache, patience)
    assert str(error.value).startswith(url)
    assert not list(cache.glob("*/whole/*"))
    return str(error.value)


def test_an_archive_is_downloaded_once_and_in_silence(server, tmp_path, capfd):
    measured = download.measure(server.url, tmp_path)
    assert_is(measured, BODY)
    assert measured.path.name == "cudnn.tgz"
    assert download.measure(server.url, tmp_path) == measured
    assert len(server.requests) == 1
    assert capfd.readouterr() == ("", "")


def test_a_terminal_shows_progress(server, tmp_path, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal)
    download.measure(server.url, tmp_path)
    assert "cudnn.tgz" in terminal.getvalue()


def test_two_addresses_with_one_file_name_are_kept_apart(server, tmp_path):
    server.answers = [archive(), archive(OTHER)]
    first, second = (
        download.measure(server.url.replace("v6.0", folder), tmp_path) for folder in "ab"
    )
    assert_is(first, BODY)
    assert_is(second, OTHER)


def test_runs_at_the_same_time_share_one_download(server, tmp_path):
    with ThreadPoolExecutor() as pool:
        for measured in pool.map(download.measure, [server.url] * 4, [tmp_path] * 4):
            assert_is(measured, BODY)
    assert len(server.requests) == 1


def test_a_damaged_copy_in_the_cache_is_replaced(server, tmp_path):
    download.measure(server.url, tmp_path).path.write_bytes(OTHER)
    assert_is(download.measure(server.url, tmp_path), BODY)


def test_a_redirect_is_followed(server, tmp_path):
    server.answers = [answer(302, headers={"Location": "/elsewhere"}), archive()]
    assert_is(download.measure(server.url, tmp_path), BODY)


def test_an_archive_is_hashed_as_it_is_sent(server, tmp_path):
    packed = gzip.compress(BODY)
    server.answers = [answer(200, packed, {"Content-Encoding": "gzip"})]
    assert_is(download.measure(server.url, tmp_path), packed)


def test_a_cut_download_starts_again_and_pieces_of_two_files_are_never_joined(server, tmp_path):
    server.answers = [archive(cut=99_999), archive(OTHER)]
    assert_is(download.measure(server.url, tmp_path, QUICK), OTHER)


def test_a_download_that_stays_cut_fails(server, tmp_path):
    server.answers = [archive(cut=65_536)]
    assert "the connection was cut" in failure(server.url, tmp_path)


def test_a_download_that_the_user_interrupts_is_not_taken_for_whole(server, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(download.Progress, "advance", interrupt)
        download.measure(server.url, tmp_path)
    assert_is(download.measure(server.url, tmp_path), BODY)


def test_a_chunked_answer_counts_only_with_its_last_chunk(server, tmp_path):
    headers = {"Content-Length": None, "Transfer-Encoding": "chunked"}
    server.answers = [
        answer(200, b"3\r\nabc\r\n", headers),
        answer(200, b"4\r\nabcd\r\n0\r\n\r\n", headers),
    ]
    assert_is(download.measure(server.url, tmp_path, QUICK), b"abcd")


def test_a_busy_server_is_asked_again_after_growing_pauses(server, tmp_path, monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    server.answers = [answer(503), answer(429), answer(502), archive()]
    assert_is(download.measure(server.url, tmp_path), BODY)
    assert pauses == [2, 4]


@pytest.mark.parametrize(
    ("respond", "cause", "attempts"),
    [
        (answer(404), "404 Not Found. Correct the address", 1),
        (answer(403), "403 Forbidden, so it may be behind a login", 1),
        (answer(503), "in 3 attempts: the server answered 503", 3),
        (
            answer(200, b"Sign in", {"Content-Type": "text/html; charset=utf-8"}),
            "most likely a login",
            1,
        ),
        (answer(200, b"\xef\xbb\xbf\n<!DOCTYPE html>"), "most likely a login", 1),
        (answer(200), "is an empty file", 1),
        (answer(200, BODY, {"Content-Length": None}), "a cut would go unseen", 1),
        (lambda handler: None, "hung up without an answer", 3),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_the_archive_is_refused_with_its_cause(
    server, tmp_path, respond, cause, attempts
):
    server.answers = [respond]
    assert cause in failure(server.url, tmp_path)
    assert len(server.requests) == attempts


@pytest.mark.parametrize("respond", [stall, stall_midway])
def test_a_stall_ends(server, tmp_path, respond):
    server.answers = [respond]
    assert "sent nothing for 0.1 seconds" in failure(
        server.url, tmp_path, Patience(2, silence=0.1, pause=0)
    )


def test_a_port_where_nothing_listens_is_reported(server, tmp_path):
    with socket.socket() as idle:
        idle.bind(("127.0.0.1", 0))
        assert "could not be reached" in failure(
            f"http://127.0.0.1:{idle.getsockname()[1]}/a.tgz", tmp_path
        )


def test_a_failed_tls_handshake_names_the_variable_for_certificates(server, tmp_path):
    server.finish_request = lambda connection, _: (
        connection.recv(65_536),
        connection.sendall(b"not TLS"),
    )
    assert "REQUESTS_CA_BUNDLE" in failure(server.url.replace("http:", "https:"), tmp_path)


@pytest.mark.parametrize("url", ["cudnn.tgz", "http://[/cudnn.tgz"])
def test_a_malformed_address_is_reported(tmp_path, url):
    assert "cannot be requested" in failure(url, tmp_path)


def test_a_cache_that_cannot_be_written_is_reported(server, tmp_path):
    (tmp_path / "file").touch()
    assert "cannot be saved in" in failure(server.url, tmp_path / "file")
