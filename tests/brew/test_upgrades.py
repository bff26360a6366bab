"""Where `brew upgrade` takes a keg, and what becomes of a keg that an earlier release made."""

import json
import os
import shutil
import signal
import subprocess
import threading

import pytest

from rubies import ROOT
from standins import packages
from standins.homebrew import TAP


@pytest.fixture
def brew(homebrew, wheel_world):
    homebrew.use(wheel_world.tap, wheel_world.mirrors)
    yield homebrew
    wheel_world.server.faults.clear()


def test_a_keg_of_tensorflow_1_crosses_to_2_only_when_asked(brew, open_folder):
    old_driver = packages.nvidia_smi(open_folder(), "390.157", ("GeForce GTX 1080", "6.1"))
    new_driver = packages.nvidia_smi(open_folder(), "535.183.01", ("GeForce GTX 1080", "6.1"))
    brew("install", "tensorflow-gpu", path=old_driver)
    assert brew.running() == "1.4.1"

    brew("upgrade", path=new_driver)
    assert brew.kegs() == ["1.4.1"]
    said = brew("reinstall", "tensorflow-gpu", path=new_driver).output
    assert brew.kegs() == ["1.4.1"]
    assert "To switch, reinstall with --with-cc" in said
    assert brew("outdated", "tensorflow-gpu").stdout == ""

    brew("reinstall", "tensorflow-gpu", "--with-cc=6.1", path=new_driver)
    assert brew.running() == "2.22.0"


def test_an_upgrade_leaves_a_release_that_has_been_found_to_fail_under_wsl2(
    brew, wheel_world, open_folder
):
    brew("install", "tensorflow-gpu", "--with-cc=8.6", env={"HOMEBREW_TFGPU_VIRTUAL": "wsl2"})
    assert brew.running() == "2.22.0"

    later_tap = shutil.copytree(wheel_world.tap, open_folder() / "tap")
    verdicts = later_tap / "lib/data/verdicts.json"
    table = json.loads(verdicts.read_text())
    table["stacks"][0]["virtual"]["wsl2"] = "is reported to fail under WSL2"
    verdicts.write_text(json.dumps(table))
    brew.update(later_tap)
    assert "tensorflow-gpu" in brew("outdated", "tensorflow-gpu", check=False).stdout
    said = brew("upgrade", "tensorflow-gpu").output
    assert brew.running() == "2.14.1"
    assert "goes back from TensorFlow 2.22.0" in said
    assert brew("outdated", "tensorflow-gpu").stdout == ""
    brew("cleanup", "tensorflow-gpu")
    assert brew.kegs() == ["2.14.1"]

    # Once the release works there, the keg moves on like any other.
    brew.update(wheel_world.tap)
    brew("upgrade")
    assert brew.running() == "2.22.0"


@pytest.fixture(scope="module")
def released(open_folder):
    """The tap of release f5e6e94."""
    folder = open_folder()
    archive = ROOT / "tests/released/f5e6e94/tap.tar.xz"
    subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
    return folder


@pytest.fixture(scope="module")
def released_with_standins(released, wheel_world, open_folder):
    """That release's code, with the formulae, the locks and the verdicts of the stand-in stacks."""
    tap = shutil.copytree(released, open_folder() / "tap")
    for folder in ("Formula", "matrix"):
        shutil.rmtree(tap / folder)
        shutil.copytree(wheel_world.tap / folder, tap / folder)
    shutil.copy(wheel_world.tap / "lib/data/packages.json", tap / "lib/data")

    verdicts = tap / "lib/data/verdicts.json"
    table = json.loads(verdicts.read_text())
    known_keys = set().union(*table["stacks"])
    standins = json.loads((wheel_world.tap / "lib/data/verdicts.json").read_text())["stacks"]
    table["stacks"] = [{key: stack[key] for key in known_keys & set(stack)} for stack in standins]
    verdicts.write_text(json.dumps(table))
    return tap


def test_the_formulae_that_released_kegs_hold_still_load(homebrew, released, open_folder):
    tap = open_folder()
    for folder in ("lib", "matrix"):
        (tap / folder).symlink_to(ROOT / folder)
    (tap / "Formula").symlink_to(released / "Formula")
    homebrew.use(tap)
    assert "rror" not in homebrew("readall", TAP).output
    assert "For Julia" in homebrew("info", f"{TAP}/libtensorflow@1.13").stdout


def test_a_released_keg_works_and_upgrades(
    homebrew, released_with_standins, wheel_world, open_folder
):
    brew = homebrew
    brew.use(released_with_standins, wheel_world.mirrors)
    old_driver = packages.nvidia_smi(open_folder(), "470.256.02", ("GeForce RTX 3090", "8.6"))
    brew("install", "tensorflow-gpu", path=old_driver)

    brew.update(wheel_world.tap)
    assert brew.running() == "2.14.1"
    assert "for compute capability 8.6" in brew("info", "tensorflow-gpu").stdout
    assert "as in the installed keg" in brew("tfgpu", "plan").stdout
    brew("tfgpu", "verify", env={"HOMEBREW_STANDIN_GPU": "works"})

    new_driver = packages.nvidia_smi(open_folder(), "535.183.01", ("GeForce RTX 3090", "8.6"))
    brew("upgrade", path=new_driver)
    assert brew.running() == "2.22.0"
    assert brew.plan()["capabilities"] == ["8.6"]


def test_a_reinstall_that_was_killed_in_a_released_tap_is_finished_from_its_journal(
    homebrew, released_with_standins, wheel_world, open_folder
):
    brew = homebrew
    brew.use(released_with_standins, wheel_world.mirrors)
    brew("install", "tensorflow-gpu", "--with-cc=3.5")

    asked = threading.Event()
    killed = threading.Event()

    def hang(*_):
        asked.set()
        killed.wait(120)

    wheel_world.server.faults["/silent/"] = hang
    index = f"{wheel_world.server.url}/silent/"
    variables = {"HOMEBREW_CACHE": open_folder(), "HOMEBREW_PIP_INDEX_URL": index}
    process = brew.start("reinstall", "tensorflow-gpu", env=variables)
    try:
        assert asked.wait(120)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        killed.set()
        wheel_world.server.faults.clear()
    journal = brew.prefix / "var/tfgpu/tensorflow-gpu.json"
    assert json.loads(journal.read_text()) == {"format": 1, "linked": True, "keg": "2.14.1"}

    brew.update(wheel_world.tap)
    brew("reinstall", "tensorflow-gpu")
    assert brew.kegs() == ["2.14.1"]
    assert brew.running() == "2.14.1"
    assert brew.plan()["capabilities"] == ["3.5"]
    assert not journal.exists()


def test_a_journal_of_a_later_release_is_left_alone(homebrew, wheel_world):
    homebrew.use_installed(wheel_world, "--with-cc=3.5")
    journal = homebrew.prefix / "var/tfgpu/tensorflow-gpu.json"
    journal.parent.mkdir(exist_ok=True)
    journal.write_text('{"format": 2}')
    homebrew.own(journal.parent)
    try:
        assert "newer release of the tap" in homebrew.refuses("reinstall", "tensorflow-gpu")
        assert journal.read_text() == '{"format": 2}'
        assert homebrew.running() == "2.14.1"
    finally:
        journal.unlink(missing_ok=True)
