"""A keg, a rehearsal and `setup` come from one installer, and so get the same files from a lock."""

import fnmatch
import json
import marshal
import os
import subprocess

import pytest

from standins.source import Installer
from tfgpu.files.yaml_tree import Problems
from tfgpu.measuring.rehearsal import keg as rehearsal
from tfgpu.model import matrix as matrices

STACK = "2.22.0-cuda12.5"
DESCRIPTION = "tfgpu_stack/stack.json"
# In site-packages, but not from the lock's Python packages: the file of the stand-in for conda's
# Python, a keg's and an environment's guards against pip, and what makes a virtual environment.
NOT_OF_THE_STACK = ("README", "*tfgpu_managed*", "*tfgpu_guard*", "*_virtualenv*", "pip*")


def contents(prefix):
    """Return what the stack put under `prefix`, by its path, with nothing that names `prefix`."""
    (site,) = prefix.glob("lib/python*/site-packages")
    found = {}
    for folder, label in ((site, ""), (prefix / "cuda", "cuda/")):
        for path in folder.rglob("*"):
            name = label + str(path.relative_to(folder))
            if not path.is_dir() and is_of_the_stack(name):
                found[name] = describe(path, prefix)
    return found


def is_of_the_stack(name):
    return not any(fnmatch.fnmatch(name, pattern) for pattern in NOT_OF_THE_STACK)


def describe(path, prefix):
    if path.is_symlink():
        return os.path.relpath(path.resolve(strict=True), prefix.resolve())
    if path.suffix == ".pyc":
        return marshal.loads(path.read_bytes()[16:]).co_code
    if path.name == "RECORD":
        # setup adds a row with no checksum, which keeps uv from removing the package.
        return [row for row in path.read_text().splitlines() if "sha256=" in row]
    return path.read_bytes(), os.access(path, os.X_OK)


def rehearsed(world, prefix):
    problems = Problems()
    matrix = matrices.load(world.matrix, problems)
    lock = matrices.load_locks(world.matrix, matrix, problems)[STACK]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in world.environment.items():
            patch.setenv(name, value)
        prefix.parent.mkdir()
        rehearsal.install(matrix, STACK, lock, prefix)
    return prefix


def test_the_same_lock_gives_the_same_files(user, wheel_world, tmp_path):
    (tmp_path / "brew").mkdir()
    brew = Installer(wheel_world.tap, tmp_path / "brew", wheel_world.mirrors)
    brew.run(STACK, "8.6", {}, compile=False)
    user.asks("tensorflow")
    user.sets_up()

    in_keg = contents(brew.keg / "libexec")
    of_keg = json.loads(in_keg.pop(DESCRIPTION)[0])
    assert {"six.py", "tensorflow/libcudnn.so.9", "cuda/bin/ptxas", "tfgpu_stack.pth"} < set(in_keg)
    assert fnmatch.filter(in_keg, "tensorflow/__pycache__/__init__.*")
    for prefix in (rehearsed(wheel_world, tmp_path / "rehearsal/libexec"), user.venv):
        files = contents(prefix)
        # The description also says who made the environment, and for which request.
        described = json.loads(files.pop(DESCRIPTION)[0])
        for key in ("id", "package", "tensorflow", "cuda", "cudnn", "libraries", "nvidia"):
            assert described[key] == of_keg[key]
        assert files == in_keg


def test_an_edit_in_one_environment_reaches_neither_an_earlier_nor_a_later_one(user):
    user.asks("tensorflow")
    user.sets_up("--venv", "earlier")
    user.sets_up()
    (user.site / "six.py").write_text("origin = 'edited'")
    user.sets_up("--venv", "later")
    for name in ("earlier", "later"):
        command = [user.project / name / "bin/python", "-I", "-c", "import six; print(six.origin)"]
        assert subprocess.check_output(command, text=True) == "keg\n"


def test_a_shared_library_is_read_only_and_a_forced_edit_of_it_is_not_handed_on(user):
    user.asks("tensorflow")
    user.sets_up()
    library = user.site / "nvidia/cudnn/lib/libcudnn.so.9"
    sound = library.read_bytes()
    mode = library.stat().st_mode
    library.chmod(0o644)
    library.write_bytes(sound[::-1])
    user.sets_up("--venv", "later")
    assert (user.project / "later" / library.relative_to(user.venv)).read_bytes() == sound
    assert not mode & 0o222
