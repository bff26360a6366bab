"""The checksums that the index states for TensorFlow's wheels, as the tap holds them."""

import json

from rubies import ROOT

RELEASES = json.loads((ROOT / "lib/data/releases.json").read_text())["releases"]


def test_every_release_has_a_checksum_for_each_of_its_pythons():
    assert RELEASES
    for number, release in RELEASES.items():
        assert list(release["sha256"]) == release["pythons"], number
        assert all(release["sha256"].values()), number


def test_no_two_wheels_share_a_checksum():
    checksums = [
        checksum
        for release in RELEASES.values()
        for of_one_python in release["sha256"].values()
        for checksum in of_one_python
    ]
    assert len(set(checksums)) == len(checksums)


def test_the_wheel_of_every_lock_is_among_its_releases_checksums():
    """A lock's wheel was downloaded and held to that checksum when its kernels were read."""
    stacks = {stack for release in RELEASES.values() for stack in release["stacks"]}
    assert stacks
    for stack in stacks:
        lock = json.loads((ROOT / f"matrix/locks/{stack}.json").read_text())
        (wheel,) = [pin for pin in lock["pip"] if pin["name"] in ("tensorflow", "tensorflow-gpu")]
        stated = RELEASES[wheel["version"]]["sha256"][lock["inputs"]["python"]]
        assert wheel["sha256"] in stated, stack
