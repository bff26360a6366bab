import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from rubies import ROOT
from standins.homebrew import Brew
from standins.world import World
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import verdicts

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=100
)
settings.load_profile("seeded")

# A shell starts a background job with SIGINT ignored, which the programs that tests interrupt
# would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """There is one Homebrew, so one worker takes its tests."""
    for item in items:
        if "homebrew" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("homebrew"))


@pytest.fixture(scope="session")
def open_folder():
    """Makes folders that another user can write to, since Homebrew refuses to be root."""
    with tempfile.TemporaryDirectory(prefix="tfgpu-tests-") as base:
        Path(base).chmod(0o755)

        def make():
            folder = Path(tempfile.mkdtemp(dir=base))
            folder.chmod(0o777)
            return folder

        yield make


@pytest.fixture(scope="session")
def new_world(open_folder):
    """Makes an empty stand-in matrix with its own server."""
    for program in ("micromamba", "cc"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not on PATH, and the stand-in packages need it")
    worlds = []

    def make():
        worlds.append(World(open_folder()))
        return worlds[-1]

    yield make
    for world in worlds:
        world.server.close()


@pytest.fixture(scope="session")
def homebrew(open_folder):
    if not (program := os.environ.get("TFGPU_TEST_BREW")):
        pytest.skip(
            "TFGPU_TEST_BREW names no brew. "
            "These tests install and remove things, so they use no other."
        )
    brew = Brew(program, open_folder())
    yield brew
    brew.remove_kegs()


@pytest.fixture(scope="session")
def wheel_world(new_world):
    world = new_world()
    world.add_wheel_stacks()
    world.render()
    return world


@pytest.fixture(scope="session")
def table():
    """The verdicts of the project's own matrix."""
    problems = Problems()
    _, table = verdicts.load(ROOT / "matrix", problems)
    problems.raise_any()
    return table


@pytest.fixture(scope="session")
def released_tap(open_folder):
    """The tap of release 425d03c, unpacked."""
    folder = open_folder()
    subprocess.run(
        ["tar", "-xf", ROOT / "tests/released/425d03c/tap.tar.xz", "-C", folder], check=True
    )
    return folder
