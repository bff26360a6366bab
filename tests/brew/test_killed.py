"""After SIGKILL at any step of install, reinstall or upgrade, each of them ends with one keg."""

import itertools
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from rubies import ROOT

NAME = "tensorflow-gpu"
KILLED = {
    "install": ("install", NAME, "--with-cc=3.5"),
    "reinstall": ("reinstall", NAME),
    "switch": ("reinstall", NAME, "--with-cc=8.6"),
    "upgrade": ("upgrade",),
}
# In their order. tests/standins/pause.rb has the place of each.
STEPS = ["unlinked", "empty", "python", "receipt", "half-linked", "linked"]
NEXT = {"upgrade": ("upgrade",), "install": ("install", NAME), "reinstall": ("reinstall", NAME)}
QUICK = [("switch", "python", "upgrade"), ("reinstall", "unlinked", "upgrade")]
# All that these commands change outside the cache.
STATE = [
    f"Cellar/{NAME}",
    f"opt/{NAME}",
    f"var/homebrew/linked/{NAME}",
    "bin/tf-python",
    "var/tfgpu",
]


def grid():
    """Yield every killed command, step and following command. All but a few are long tests."""
    for cell in itertools.product(KILLED, STEPS, NEXT):
        if cell[:2] == ("install", "unlinked"):
            continue  # A first install has nothing to unlink.
        if cell in QUICK:
            yield cell
        else:
            yield pytest.param(*cell, marks=pytest.mark.install)


class Kills:
    """Kills each command once at each step, and keeps what it left for the commands to follow."""

    def __init__(self, brew, world, folder):
        self.brew = brew
        self.folder = folder
        brew.use_installed(world, "--with-cc=3.5")
        self.save("installed")
        self.originals = {
            name: (brew.tapped / name).read_text()
            for name in ("lib/tfgpu/homebrew.rb", "lib/data/verdicts.json")
        }
        with (brew.tapped / "lib/tfgpu/homebrew.rb").open("a") as file:
            file.write((ROOT / "tests/standins/pause.rb").read_text())

    def save(self, name):
        (self.folder / name).mkdir()
        present = [path for path in STATE if os.path.lexists(self.brew.prefix / path)]
        if present:
            subprocess.run(
                ["cp", "-a", "--parents", *present, self.folder / name],
                cwd=self.brew.prefix,
                check=True,
            )

    def restore(self, name=None):
        subprocess.run(["rm", "-rf", *STATE], cwd=self.brew.prefix, check=True)
        if name:
            subprocess.run(
                ["cp", "-a", *(self.folder / name).iterdir(), self.brew.prefix], check=True
            )

    def offer_revision(self, revision):
        table = json.loads(self.originals["lib/data/verdicts.json"])
        for stack in table["stacks"]:
            stack["revision"] = revision
        (self.brew.tapped / "lib/data/verdicts.json").write_text(json.dumps(table))

    def leave(self, killed, step):
        self.offer_revision(int(killed == "upgrade"))
        if (self.folder / f"{killed}-{step}").exists():
            self.restore(f"{killed}-{step}")
            return
        if killed == "install":
            self.restore()
        else:
            self.restore("installed")
        self.kill(KILLED[killed], step)
        self.save(f"{killed}-{step}")

    def kill(self, command, step, how=os.killpg):
        paused = self.brew.folder / "cache/paused"
        paused.unlink(missing_ok=True)
        process = self.brew.start(*command, env={"HOMEBREW_TEST_PAUSE": step})
        while not paused.exists():
            assert process.poll() is None, process.communicate()
            time.sleep(0.05)
        how(process.pid, signal.SIGKILL)
        # The streams close when the build has ended too, unless the sandbox gave it others.
        process.communicate(timeout=60)
        deadline = time.monotonic() + 60
        while alive(int(paused.read_text())):
            assert time.monotonic() < deadline, "the build has outlived brew"
            time.sleep(0.05)


def alive(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


@pytest.fixture(scope="module")
def kills(homebrew, wheel_world, open_folder):
    kills = Kills(homebrew, wheel_world, open_folder())
    yield kills
    kills.restore("installed")
    for name, text in kills.originals.items():
        (homebrew.tapped / name).write_text(text)


def run(brew, *command):
    """Run a command with Homebrew's cleanup on, as users have it."""
    (brew.folder / "cache/.cleaned").touch()
    brew.own(brew.folder / "cache/.cleaned")
    env = {"HOMEBREW_NO_INSTALL_CLEANUP": ""}
    if not list(brew.cellar.glob(f"{NAME}/*/tfgpu-plan.json")):
        env["HOMEBREW_TFGPU_CC"] = "3.5"  # No plan has survived, and this machine has no card.
    return brew(*command, env=env)


@pytest.mark.parametrize(("killed", "step", "then"), list(grid()))
def test_one_working_keg(homebrew, kills, killed, step, then):
    kills.leave(killed, step)
    run(homebrew, *NEXT[then])
    release, card = "2.14.1", "3.5"
    if killed == "switch" and STEPS.index(step) >= STEPS.index("receipt"):
        release, card = "2.22.0", "8.6"
    keg = release
    if killed == "upgrade":
        keg += "_1"
    assert homebrew.kegs() == [keg]
    assert (homebrew.running(), homebrew.plan()["capabilities"]) == (release, [card])
    assert (homebrew.prefix / f"var/homebrew/linked/{NAME}").is_dir()
    assert not (homebrew.prefix / "var/tfgpu").exists()


@pytest.mark.parametrize(("killed", "step"), [cell[:2] for cell in QUICK])
def test_the_doctor_sees_the_kill_until_its_advice_is_followed(homebrew, kills, killed, step):
    def advice():
        causes = json.loads(homebrew("tfgpu", "doctor", "--json", check=False).stdout)["causes"]
        return [
            re.findall("`brew (.+?)`", cause["fix"])
            for cause in causes
            if cause["id"] == "install-interrupted"
        ]

    kills.leave(killed, step)
    ((command,),) = advice()
    run(homebrew, *command.split())
    assert (advice(), homebrew.running()) == ([], "2.14.1")


@pytest.mark.install
@pytest.mark.parametrize("step", ["unlinked", "half-linked"])
def test_a_repair_can_be_killed_too(homebrew, kills, step):
    kills.leave("switch", "python")
    kills.kill(["upgrade"], step)
    run(homebrew, "upgrade", NAME)
    assert (homebrew.running(), homebrew.kegs()) == ("2.14.1", ["2.14.1"])


@pytest.mark.install
def test_a_keg_that_the_user_has_unlinked_stays_so_and_their_own_folder_stays(homebrew, kills):
    kills.offer_revision(0)
    kills.restore("installed")
    homebrew("unlink", NAME)
    (homebrew.cellar / NAME / "notes").mkdir()
    homebrew.own(homebrew.cellar / NAME)
    kills.kill(KILLED["reinstall"], "python")
    run(homebrew, "upgrade")
    assert homebrew.python("import six; print(six.origin)") == "keg"
    assert not (homebrew.prefix / "bin/tf-python").exists()
    assert homebrew.kegs() == ["2.14.1", "notes"]


@pytest.mark.install
def test_a_build_ends_when_brew_alone_is_killed(homebrew, kills):
    kills.offer_revision(0)
    kills.restore("installed")
    kills.kill(KILLED["reinstall"], "python", how=os.kill)
    run(homebrew, "upgrade")
    assert (homebrew.running(), homebrew.kegs()) == ("2.14.1", ["2.14.1"])
