"""Faults, through the real Homebrew: each names its cause, spares the keg, and goes with it."""

import contextlib
import http.client
import json
import os
import re
import signal
import ssl
import subprocess
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from standins.homebrew import TAP
from standins.server import Server

pytestmark = pytest.mark.install

SWITCH = ("reinstall", "tensorflow-gpu", "--with-cc=3.0")
PHASES = {
    "archive": "/archives/cudnn",
    "conda": "/channel/linux-64/python-",
    "pip": "/wheels/tensorflow-gpu/",
}


def cut(request, data, then=lambda: None):
    request.send_response(200)
    request.send_header("Content-Length", str(len(data)))
    request.end_headers()
    if request.command == "GET":
        request.wfile.write(data[:100])
        request.wfile.flush()
        then()


FAULTS = {
    "cut": (cut, "was cut off|partial file|transfer closed"),
    "stall": (
        lambda request, data: cut(request, data, lambda: request.rfile.read(1)),
        "stalled|too slow",
    ),
    "silence": (lambda request, _: request.rfile.read(1), "stalled|too slow"),
    "404": (lambda request, _: request.send_error(404), "404"),
    "503": (lambda request, _: request.send_error(503), "503"),
    "login": (
        lambda request, _: request.answer(b"<!DOCTYPE html><title>Log in</title>", "text/html"),
        "web page|checksum",
    ),
    "hash": (
        lambda request, data: request.answer(data[:10] + bytes([data[10] ^ 1]) + data[11:]),
        "checksum|SHA-?256 mismatch",
    ),
}


@pytest.mark.parametrize("phase", PHASES)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_download(brew, wheel_world, cold, phase, fault):
    answer, cause = FAULTS[fault]
    asked = []

    def count_and_answer(request, data):
        asked.append(request)
        answer(request, data)

    wheel_world.server.faults[PHASES[phase]] = count_and_answer
    said = brew.refuses(*SWITCH, env=cold)
    # So many waits fit into the minute.
    tries = {"stall": 2, "silence": 2}
    if phase == "archive":
        # Of curl's requests, two in three are for the headers and meet no stall.
        tries = {"stall": 6, "silence": 3}
    assert fault not in tries or len(asked) <= tries[fault]
    assert re.search(cause, said), said
    assert ("HOMEBREW_TFGPU_CUDNN_ARCHIVE" in said) == ((phase, fault) == ("archive", "login"))
    assert brew.running() == "2.14.1"
    wheel_world.server.faults.clear()
    brew(*SWITCH, env=cold)
    assert brew.running() == "1.4.1"


@pytest.mark.parametrize("phase", [*PHASES, "finish"])
@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL], ids=["SIGINT", "SIGKILL"])
def test_an_interruption(brew, wheel_world, cold, phase, sign):
    reached = threading.Event()
    if phase in PHASES:
        wheel_world.server.faults[PHASES[phase]] = lambda request, _: (
            reached.set() or request.rfile.read(1)
        )
    process = brew.start_on_a_terminal(*SWITCH, env=cold)
    if phase in PHASES:
        assert reached.wait(120)
    while phase == "finish" and not (brew.cellar / "tensorflow-gpu/1.4.1/bin/tf-python").exists():
        assert process.poll() is None
        time.sleep(0.005)
    if sign == signal.SIGINT:
        process.ctrl_c()
    else:
        os.killpg(process.pid, sign)
    assert process.wait(120) != 0
    assert sign == signal.SIGKILL or brew.running() == "2.14.1"
    wheel_world.server.faults.clear()
    brew(*SWITCH, env=cold)
    assert (brew.running(), brew.kegs()) == ("1.4.1", ["1.4.1"])


@pytest.mark.parametrize(
    ("pattern", "said"),
    [
        ("tfgpu--uv/archive-*/*/six.py", "cached copy of six is damaged"),
        ("tfgpu--conda/pkgs/**/pyvenv.cfg", ""),
        ("downloads/*cudnn*", ""),
        ("tfgpu--byte-code/*.zip", ""),
    ],
)
def test_a_damaged_file_in_the_cache_is_fetched_again(brew, cold, pattern, said):
    brew(*SWITCH, env=cold)
    (file,) = cold["HOMEBREW_CACHE"].glob(pattern)
    file.unlink()
    file.write_text("(")
    brew.own(file)
    assert said in brew(*SWITCH, env=cold).output
    assert brew.running() == "1.4.1"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small disk")
@pytest.mark.parametrize(
    ("size", "cause"), [(10**9, "MB free, and the packages need about"), (1, "The disk is full")]
)
def test_a_full_disk_is_seen_beforehand_or_met_half_way(brew, new_world, cold, size, cause):
    """The lock says how large the wheel is: truly, or far too small."""
    world = new_world()
    world.add_wheel_stacks()
    world.server.add_wheel("six", "1.0", {"six.py": "#" * 20_000_000})
    world.tfgpu("lock", "1.4.1")
    world.render()
    path = world.tap / "matrix/locks/1.4.1-cuda8.0.json"
    lock = json.loads(path.read_text())
    lock["pip"][0]["size"] = min(size, lock["pip"][0]["size"])
    path.write_text(json.dumps(lock))
    brew.update(world.tap)
    disk = cold["HOMEBREW_CACHE"]
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=10m,mode=777", "tmpfs", disk], check=True)
    try:
        assert cause in brew.refuses(*SWITCH, env=cold | world.mirrors)
        assert brew.running() == "2.14.1"
        subprocess.run(["mount", "-o", "remount,size=200m", disk], check=True)
        brew(*SWITCH, env=cold | world.mirrors)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
    assert brew.running() == "1.4.1"


def test_a_reinstall_from_a_warm_cache_needs_no_network(brew, wheel_world):
    brew(*SWITCH)
    wheel_world.server.faults["/"] = lambda request, _: request.connection.close()
    wheel_world.server.requests.clear()
    brew("reinstall", "tensorflow-gpu")
    assert brew.running() == "1.4.1"
    assert all(path.startswith("/archives/") for path in wheel_world.server.requests)


def test_everything_goes_through_a_proxy(brew, wheel_world, cold):
    def forward(request, _):
        target = urlsplit(request.path)
        assert target.hostname == "127.0.0.1"
        connection = http.client.HTTPConnection(target.netloc)
        connection.request("GET", target.path)
        response = connection.getresponse()
        request.answer(response.read(), response.getheader("Content-Type"))

    proxy = Server()
    proxy.faults["/"] = forward
    wheel_world.server.requests.clear()
    brew(*SWITCH, env={**cold, "http_proxy": proxy.url, "no_proxy": ""})
    proxy.close()
    assert sorted(urlsplit(url).path for url in proxy.requests) == sorted(
        wheel_world.server.requests
    )
    assert all(any(part in url for url in proxy.requests) for part in PHASES.values())


def test_a_mirror_with_a_company_certificate(brew, wheel_world, cold, open_folder):
    folder = open_folder()
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    leaf = [
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-addext",
        "basicConstraints=CA:FALSE",
        "-CA",
        "ca.pem",
        "-CAkey",
        "ca.key",
    ]
    for name, more in (("ca", []), ("mirror", leaf)):
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*make, *files, *more], cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "mirror.pem", folder / "mirror.key")
    mirror = Server(context)
    mirror.files = wheel_world.server.files
    env = {
        **cold,
        "HOMEBREW_PIP_INDEX_URL": mirror.index,
        "HOMEBREW_TFGPU_CONDA_CHANNEL": mirror.channel,
    }
    assert "HOMEBREW_TFGPU_CA_BUNDLE" in brew.refuses(*SWITCH, env=env)
    brew(*SWITCH, env={**env, "HOMEBREW_TFGPU_CA_BUNDLE": folder / "ca.pem"})
    mirror.close()
    assert brew.running() == "1.4.1" and any("/wheels/" in path for path in mirror.requests)


@pytest.mark.parametrize("phase", ["conda", "pip"])
def test_a_password_in_a_mirrors_url_is_neither_shown_nor_kept(brew, wheel_world, cold, phase):
    secret = "s3cret-password"
    mirrors = {
        name: url.replace("://", f"://someone:{secret}@")
        for name, url in wheel_world.mirrors.items()
    }
    command_lines = []

    def refuse(request, _):
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                command_lines.append(path.read_bytes())
        request.send_error(404)

    wheel_world.server.faults[PHASES[phase]] = refuse
    assert secret not in brew.refuses(*SWITCH, env=cold | mirrors)
    assert command_lines and not [line for line in command_lines if secret.encode() in line]

    wheel_world.server.faults.clear()
    brew(*SWITCH, env=cold | mirrors)
    kept = [*(brew.folder / "logs").rglob("*"), *(brew.cellar / "tensorflow-gpu").rglob("*")]
    files = [path for path in kept if path.is_file()]
    assert not [path for path in files if secret.encode() in path.read_bytes()]


def test_a_changed_lock_reaches_users_by_upgrade_and_keeps_their_card(homebrew, new_world):
    world = new_world()
    world.add_wheel_stacks()
    homebrew.use(world.render(), world.mirrors)
    homebrew("install", "tensorflow-gpu", "--with-cc=3.7")
    world.server.add_wheel("six", "2.0", {"six.py": "origin = 'newer'"})

    world.tfgpu("lock", "2.22", "--upgrade")
    homebrew.update(world.render())
    assert homebrew("outdated").stdout == ""

    world.tfgpu("lock", "2.14", "--upgrade")
    homebrew.update(world.render())
    assert "tensorflow-gpu" in homebrew("outdated").stdout
    homebrew("upgrade")
    assert (homebrew.plan()["revision"], homebrew.plan()["capabilities"]) == (1, ["3.7"])
    assert homebrew.python("import six; print(six.origin)") == "newer"


def test_a_brewfile_installs_again_and_uninstall_leaves_nothing(brew, open_folder):
    def traces():
        folders = [
            path
            for path in brew.prefix.iterdir()
            if path.name not in ("Homebrew", "Library", ".git", "docs")
        ]
        found = (
            path
            for folder in folders
            for pattern in ("*tensorflow*", "*tf-python*", "*tfgpu*")
            for path in folder.rglob(pattern)
        )
        return [path for path in found if "var/homebrew/locks" not in str(path)]

    brewfile = open_folder() / "Brewfile"
    brew("bundle", "dump", f"--file={brewfile}", "--formula")
    dumped = brewfile.read_text()
    (line,) = [
        line for line in dumped.splitlines() if line.startswith(f'brew "{TAP}/tensorflow-gpu"')
    ]
    assert "with-cc=" in line and traces()
    brew("uninstall", "--force", "tensorflow-gpu")
    assert traces() == []

    brewfile.write_text(line)
    brew("bundle", f"--file={brewfile}", env={"HOMEBREW_TFGPU_CC": "6.1"})
    assert (brew.running(), brew.plan()["capabilities"]) == ("2.22.0", ["6.1"])
