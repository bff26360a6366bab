"""A keg stays whole against a second command, a strict umask and the sandbox of Homebrew."""

import contextlib
import json
import os
import pwd
import shutil
import signal
import stat
import tarfile
import tempfile
import threading
from io import BytesIO
from pathlib import Path

import pytest

from standins import packages

pytestmark = pytest.mark.install

AGAIN = ("reinstall", "tensorflow-gpu")
SWITCH = (*AGAIN, "--with-cc=3.0")


def test_an_install_keeps_the_stamps_of_cached_files_and_a_reinstall_trusts_none(brew, cold):
    brew(*AGAIN, env=cold)
    stamp = cold["HOMEBREW_CACHE"] / "tfgpu--stamps/earlier"
    stamp.touch()
    brew("uninstall", "--force", "tensorflow-gpu")
    brew("install", "tensorflow-gpu", "--with-cc=3.5", env=cold)
    assert stamp.exists()
    brew(*AGAIN, env=cold)
    assert not stamp.exists()


@pytest.mark.parametrize(
    ("first", "stalled"),
    [(AGAIN, "/wheels/tensorflow/"), (SWITCH, "/archives/cudnn")],
    ids=["build", "download"],
)
def test_a_second_command_changes_nothing(brew, wheel_world, cold, first, stalled):
    reached = threading.Event()
    wheel_world.server.faults[stalled] = lambda request, _: reached.set() or request.rfile.read(1)
    process = brew.start_on_a_terminal(*first, env=cold)
    assert reached.wait(120)
    # Or the first might give up on the stall before the second has started.
    os.killpg(process.pid, signal.SIGSTOP)
    try:
        before = brew.kegs()
        assert "Another brew is at work" in brew.refuses(*AGAIN)
        assert brew.kegs() == before
    finally:
        os.killpg(process.pid, signal.SIGCONT)
    process.ctrl_c()
    assert process.wait(120) != 0
    assert (brew.running(), brew.kegs()) == ("2.14.1", ["2.14.1"])


@pytest.mark.parametrize(
    ("command", "harmless"),
    [("install", [["fetch"], ["install", "--dry-run"]]), ("reinstall", [["info"]])],
)
def test_only_a_command_that_installs_repairs_what_a_kill_has_left(brew, keg, command, harmless):
    brew("unlink", "tensorflow-gpu")
    backup = keg.rename(f"{keg}.reinstall")
    keg.mkdir()
    shutil.copy(backup / "tfgpu-plan.json", keg)
    brew.own(keg)
    for arguments in harmless:
        brew(*arguments, "tensorflow-gpu", check=False)
        assert brew.kegs() == ["2.14.1", "2.14.1.reinstall"]
    brew(command, "tensorflow-gpu")
    assert (brew.running(), brew.kegs()) == ("2.14.1", ["2.14.1"])


def test_a_strict_umask_does_not_outlive_its_install(brew, cold):
    brew("uninstall", "--force", "tensorflow-gpu")
    brew("install", "tensorflow-gpu", "--with-cc=3.5", env=cold, umask=0o077)
    rack = brew.cellar / "tensorflow-gpu"
    assert stat.S_IMODE((rack / "2.14.1").stat().st_mode) == 0o700
    brew(*AGAIN, env=cold, umask=0o022)
    for path in (rack, *rack.rglob("*")):
        assert path.stat().st_mode & stat.S_IROTH, path
        assert path.stat().st_mode & stat.S_IXOTH or not path.is_dir(), path


@pytest.fixture
def home(brew):
    """A folder in ~/Documents of Homebrew's user.

    The sandbox hides the rest of a home only if Homebrew keeps nothing there, not even its trust.
    """
    documents = Path(pwd.getpwuid(brew.repository.stat().st_uid).pw_dir, "Documents")
    with contextlib.ExitStack() as undo:
        if not documents.exists():
            documents.mkdir()
            undo.callback(brew.own(documents).rmdir)
        folder = tempfile.TemporaryDirectory(prefix="tfgpu-tests-", dir=documents)
        yield brew.own(Path(undo.enter_context(folder)))


def copy_out(server, start, folder):
    """Write the server's files whose paths begin with `start` into `folder`."""
    for path, data in server.files.items():
        if not path.startswith(start):
            continue
        file = folder / path.removeprefix(start)
        content = data
        if path.endswith("/"):
            file /= "index.html"
            content = data.replace(b'href="/', b'href="../../')
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)


@pytest.mark.parametrize("variable", ["TFGPU_CUDA_HOME", "TFGPU_CUDNN_ARCHIVE", "PIP_INDEX_URL"])
def test_a_hidden_folder_is_refused_before_any_download_with_a_way_that_works(
    brew, wheel_world, cold, home, open_folder, variable
):
    files = packages.toolkit_files("8.0", ["libcublas.so.8.0"])
    for archive in (packages.cudnn_archive(6), packages.tarball(*files)):
        with tarfile.open(fileobj=BytesIO(archive)) as opened:
            opened.extractall(home / "my parts", filter="tar")
    for part in ("simple", "wheels"):
        copy_out(wheel_world.server, f"/{part}/", home / "my parts" / part)
    inside = {"TFGPU_CUDNN_ARCHIVE": "cuda", "PIP_INDEX_URL": "simple"}.get(variable, "")
    wheel_world.server.requests.clear()
    if brew.sandboxed:
        said = brew.refuses(
            *SWITCH, env={**cold, f"HOMEBREW_{variable}": home / "my parts" / inside}
        )
        assert (
            "sandbox hides" in said
            and "out of your home folder" in said
            and "NO_SANDBOX" not in said
        )
        assert (wheel_world.server.requests, brew.running()) == ([], "2.14.1")
    moved = shutil.move(home / "my parts", open_folder())
    brew(*SWITCH, env={**cold, f"HOMEBREW_{variable}": Path(moved, inside)})
    assert brew.running() == "1.4.1"


@pytest.mark.parametrize("written", ["~/channel", "./channel", "a channel"])
def test_a_conda_channel_can_be_a_folder(brew, wheel_world, home, open_folder, written):
    folder = brew.folder / written
    env = {"HOMEBREW_CACHE": open_folder() / "cache", "HOMEBREW_TFGPU_CONDA_CHANNEL": written}
    if " " in written:
        env["HOMEBREW_CACHE"] = open_folder() / "a cache"
    if written.startswith("~"):
        folder = home / "channel"
        env["HOME"] = home
        # The trust in the tap is kept under the HOME that the other commands have.
        trust = Path(brew("ruby", "-e", "print ENV['HOMEBREW_USER_CONFIG_HOME']").stdout)
        if trust.exists():
            brew.own(shutil.copytree(trust, home / ".homebrew"))
    copy_out(wheel_world.server, "/channel/", folder)
    wheel_world.server.requests.clear()
    brew(*AGAIN, env=env)
    assert brew.running() == "2.14.1"
    assert not [path for path in wheel_world.server.requests if path.startswith("/channel")]


def test_fetch_says_what_it_leaves_out_and_its_advice_works(brew, wheel_world, cold, open_folder):
    said = " ".join(
        brew("fetch", "tensorflow-gpu", env={**cold, "HOMEBREW_TFGPU_CC": "3.0"}).output.split()
    )
    assert (
        "none of its packages" in said
        and "brew install org/tfgpu/tensorflow-gpu --with-cc=3.0" in said
    )
    brew(*SWITCH, env=cold)
    brew("uninstall", "--force", "tensorflow-gpu")
    # Where there is a second file system, the keg cannot be made of hard links.
    other_disk = None
    if os.access("/dev/shm", os.W_OK):
        other_disk = "/dev/shm"
    with tempfile.TemporaryDirectory(dir=other_disk) as other:
        shutil.copytree(cold["HOMEBREW_CACHE"], other, symlinks=True, dirs_exist_ok=True)
        shutil.rmtree(cold["HOMEBREW_CACHE"])
        wheel_world.server.faults["/"] = lambda request, _: request.connection.close()
        brew("install", "tensorflow-gpu", "--with-cc=3.0", env={"HOMEBREW_CACHE": brew.own(other)})
    assert brew.running() == "1.4.1"


@pytest.mark.parametrize("value", ["[]", "5", '{"tensorflow-gpu": {"record": []}}', "\udcff"])
def test_a_stray_plan_is_ignored(brew, value):
    brew(*AGAIN, env={"HOMEBREW_TFGPU_PLAN": value})
    assert json.loads((brew.prefix / "opt/tensorflow-gpu/tfgpu-plan.json").read_text())[
        "capabilities"
    ] == ["3.5"]
