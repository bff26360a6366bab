"""`tfgpu lock` and `outdated`, with the real uv and micromamba, on stand-in packages."""

import dataclasses
import json
import os
import signal
import subprocess
import threading

import pytest

from standins import driver, packages
from standins.server import sha256, wheel
from standins.world import real
from tfgpu.cli import main
from tfgpu.files import document
from tfgpu.files.yaml_tree import Problems
from tfgpu.measuring import clients
from tfgpu.model.capability import Capability
from tfgpu.model.lockfile import Lock, Rehearsal, as_json

STACK = {"tensorflow": "2.22.0", "cuda": "12.5", "cudnn": "9", "python": packages.PYTHON_VERSION}


@pytest.fixture
def world(new_world):
    """A matrix with one stack, `new`, that is not locked yet."""
    world = new_world()
    world.add_nvidia_packages()
    world.add_tensorflow("2.22.0", [60, 70, 80, 90], "12", "9")
    write_stack(world)
    return world


def write_stack(world, archives=None, **changes):
    archives = archives or {}
    stack = {**STACK, **changes, "archives": {name: name for name in archives}}
    releases = {"2.22.0": {"source": "measured"}}
    world.write("wheels.yaml", tensorflow=releases, archives=archives, stacks={"new": stack})


def lock_file(world):
    return world.matrix / "locks/new.json"


def read_lock(world):
    return json.loads(lock_file(world).read_text())


def versions(world):
    return {package["name"]: package["version"] for package in read_lock(world)["pip"]}


def test_a_lock_pins_every_file_measures_it_and_names_no_url(world):
    world.server.files["/archives/extra.tgz"] = b"an archive"
    write_stack(
        world, {"extra": {"url": f"{world.server.url}/archives/extra.tgz", "source": "measured"}}
    )
    world.tfgpu("lock")
    lock = read_lock(world)
    served = {path.rpartition("/")[2]: data for path, data in world.server.files.items()}
    for pin in (*lock["pip"], *lock["conda"], lock["archives"]["extra"]):
        data = served[pin["file"].rpartition("/")[2]]
        assert (pin["sha256"], pin["size"]) == (sha256(data), len(data))
    assert {part["package"]: part["sm"][0] for part in lock["kernels"]} == {
        "TensorFlow": "6.0",
        "cuBLAS": "5.0",
        "cuDNN": "5.0",
    }
    assert lock["libraries"] == ["libcublas.so.12", "libcudnn.so.9"]
    assert "127.0.0.1" not in lock_file(world).read_text()


def test_a_package_is_held_back_where_the_newest_would_drop_a_card(world):
    for version, sm in (
        ("9.9.0", [60, 70, 80, 90]),
        ("9.11.0", [75, 80, 90]),
        ("9.29.0", [75, 80, 90]),
    ):
        world.server.add_wheel(
            "nvidia-cudnn-cu12", version, packages.nvidia_files("cudnn", "9", sm)
        )
    assert "9.29.0 has no kernels for 6.0, 6.1, 7.0" in world.tfgpu("lock").stderr
    assert versions(world)["nvidia-cudnn-cu12"] == "9.10.2"


def test_a_lock_that_lacks_a_library_is_refused(world):
    world.add_tensorflow("2.22.0", [60], "13", "9")
    run = world.tfgpu("lock", check=False)
    assert run.returncode == 1
    assert "loads libcublas.so.13, which no package of the stack has" in run.stderr
    assert not lock_file(world).exists()


def test_a_lock_whose_cudnn_aborts_at_first_use_is_refused_until_it_has_nvrtc(world):
    libraries = driver.late_cudnn()
    cudnn = {"nvidia/cudnn/lib/libcudnn.so.8": libraries["libcudnn.so.8"]}
    world.server.add_wheel("nvidia-cudnn-cu12", "8.9.7", cudnn)
    world.server.add_wheel(
        "nvidia-nvrtc", "1.0", {"nvidia/nvrtc/lib/libnvrtc.so.11.2": libraries["libnvrtc.so"]}
    )
    world.add_tensorflow("2.22.0", [60], "12", "8")
    write_stack(world, cudnn="8.9")
    run = world.tfgpu("lock", check=False)
    assert run.returncode == 1
    assert "cuDNN at first use: it stops the process with SIGABRT" in run.stderr
    assert not lock_file(world).exists()
    write_stack(world, cudnn="8.9", pip="nvidia-nvrtc")
    world.tfgpu("lock")


def test_only_an_upgrade_moves_a_version_and_only_a_change_raises_the_revision(world):
    world.tfgpu("lock")
    first = lock_file(world).read_bytes()
    world.tfgpu("lock", "--upgrade")
    world.server.add_wheel("six", "2.0", {"six.py": ""})
    world.server.add_wheel("extra", "1.0", {"extra.py": ""})
    world.server.requests.clear()
    world.tfgpu("lock")
    assert (lock_file(world).read_bytes(), world.server.requests) == (first, [])

    write_stack(world, pip="extra")
    world.tfgpu("lock", "2.22")
    assert read_lock(world)["revision"] == 1
    assert versions(world)["six"] == "1.0"
    assert versions(world)["extra"] == "1.0"
    world.tfgpu("lock", "new", "--upgrade")
    assert (read_lock(world)["revision"], versions(world)["six"]) == (2, "2.0")


def rehearse(world, capability, **result):
    """Put a result into the lock, as `tfgpu rehearse` would."""
    lock = document.read(lock_file(world), Lock, Problems())
    rehearsal = Rehearsal(Capability.parse(capability), lock.fingerprint, **result)
    lock_file(world).write_text(as_json(dataclasses.replace(lock, rehearsals=(rehearsal,))))


def test_rehearsals_stay_in_the_lock_raise_no_revision_and_go_stale_with_a_package(world):
    world.tfgpu("lock")
    rehearse(world, "8.6")
    first = lock_file(world).read_bytes()
    world.tfgpu("lock", "--upgrade")
    assert lock_file(world).read_bytes() == first
    world.server.add_wheel("six", "2.0", {"six.py": ""})
    world.tfgpu("lock", "--upgrade")
    lock = document.read(lock_file(world), Lock, Problems())
    assert (lock.revision, len(lock.rehearsals), lock.current_rehearsals) == (1, 1, ())


def test_a_changed_checksum_or_an_interruption_leaves_the_old_lock(world):
    world.tfgpu("lock")
    first = lock_file(world).read_bytes()
    world.server.add_wheel("six", "1.0", {"six.py": "changed"})
    run = world.tfgpu("lock", "--upgrade", check=False)
    assert run.returncode == 1
    assert "six-1.0-py3-none-any.whl had the checksum" in run.stderr

    process = subprocess.Popen(
        world.command("lock", "--upgrade"),
        env=world.environment,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    world.server.faults["/simple/six"] = lambda *_: os.killpg(process.pid, signal.SIGINT)
    assert b"Interrupted" in process.communicate()[1]
    assert process.returncode == 130
    assert lock_file(world).read_bytes() == first


def test_a_client_that_never_finishes_is_stopped(world, monkeypatch, capsys):
    released = threading.Event()
    world.server.faults["/simple/"] = lambda *_: released.wait()
    for name, value in world.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(clients, "TIMEOUT_SECONDS", 1)
    try:
        assert main(["lock", "--matrix", str(world.matrix)]) == 1
    finally:
        released.set()
    assert "had not finished" in capsys.readouterr().err
    assert not lock_file(world).exists()


def test_an_unknown_stack_or_one_that_cannot_be_had_is_named(world):
    assert "did you mean 'new'?" in world.tfgpu("lock", "neww", check=False).stderr
    write_stack(world, pip="six>5")
    assert "uv found no versions that fit" in world.tfgpu("lock", check=False).stderr


def test_outdated_tells_what_each_newer_release_would_do_for_each_card(world):
    world.tfgpu("lock")
    assert "every newest release" in world.tfgpu("outdated").stdout
    for version, sm in (
        ("2.22.1", [60, 70, 80, 90]),
        ("2.23.0", [60]),
        ("2.23.1", [75, 80, 90]),
        ("2.24.0rc1", [90]),
    ):
        world.add_tensorflow(version, sm, "12", "9")
    patch, minor = json.loads(world.tfgpu("outdated", "--json").stdout)["releases"]
    assert patch["tensorflow"] == "2.22.1"
    assert patch["cards"]["6.1"]["then"] == "2.22.1"
    assert minor["tensorflow"] == "2.23.1"
    assert minor["cards"]["8.6"] == {"now": "2.22.0", "then": "2.23.1", "why": None}
    assert minor["cards"]["6.1"] == {
        "now": "2.22.0",
        "then": "2.22.0",
        "why": "the TensorFlow binary has no kernels for 6.1",
    }


def test_outdated_does_not_hold_one_releases_failed_rehearsal_against_the_next(world):
    world.tfgpu("lock")
    rehearse(world, "8.6", failure="it aborted")
    world.add_tensorflow("2.23.0", [60, 70, 80, 90], "12", "9")
    (release,) = json.loads(world.tfgpu("outdated", "--json").stdout)["releases"]
    assert (release["cards"]["8.6"]["then"], release["cards"]["8.6"]["why"]) == ("2.23.0", None)


def test_the_matrix_says_which_c_library_a_lock_may_need(world):
    name = "six-2.0-py3-none-manylinux_2_34_x86_64.whl"
    world.server.files[f"/wheels/six/{name}"] = wheel("six", "2.0", {"six.py": ""}, ())[1]
    world.server.add_wheel("six", "1.0", {"six.py": ""})
    facts = real("tap.yaml")
    baseline = facts.pop("baseline")
    world.write("tap.yaml", **facts)
    world.tfgpu("lock")
    assert versions(world)["six"] == "1.0"
    world.write("tap.yaml", **facts, baseline={**baseline, "glibc": "2.34"})
    world.tfgpu("lock", "--upgrade")
    assert versions(world)["six"] == "2.0"
