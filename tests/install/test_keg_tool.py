"""lib/python/tfgpu_keg, on small folders."""

import configparser
import io
import os
import shutil
import subprocess
import sys
import time
import zipfile

import pytest

from rubies import ROOT
from standins.server import wheel


def tool(*arguments):
    env = {"PYTHONPATH": str(ROOT / "lib/python")}
    command = [sys.executable, "-B", "-S", "-m", "tfgpu_keg", *map(str, arguments)]
    return subprocess.check_output(command, env=env, text=True).split()


@pytest.fixture
def site(tmp_path):
    """Two packages that bring the same file, with other contents."""
    for name in ("one", "two_2"):
        files = {f"{name} a.py": "x = 1", "both.py": f"# {name}", "large.so": "0" * 300_000}
        zipfile.ZipFile(io.BytesIO(wheel(name, "1.0", files)[1])).extractall(tmp_path / "site")
        (tmp_path / f"site/{name}-1.0.dist-info/INSTALLER").write_text("uv")
    return tmp_path / "site"


def changed(site, since=None):
    (site.parent / "memo").unlink(missing_ok=True)
    return tool(
        "changed",
        site.parent / "memo",
        site.parent / "stamps",
        site,
        since or time.time(),
        "one",
        "two-2",
    )


def test_a_changed_or_missing_file_names_its_packages(site):
    assert changed(site) == []
    (site / "one a.py").write_text("x = 2")
    assert changed(site) == ["one"]
    (site / "large.so").unlink()
    assert changed(site) == ["one", "two-2"]


def test_a_new_copy_of_an_old_file_is_read_although_it_looks_fresh(site):
    (site / "large.so").write_text("1" * 300_000)
    assert changed(site, since=1) == ["one", "two-2"]


@pytest.mark.parametrize("trace", ["time", "mode", "no stamp", None])
def test_a_very_large_file_is_read_again_unless_it_is_as_it_was_stamped(site, trace):
    zipfile.ZipFile(io.BytesIO(wheel("one", "1.0", {"huge.so": "0" * 17_000_000})[1])).extractall(
        site
    )
    huge, before = site / "huge.so", (site / "huge.so").stat()
    assert changed(site) == []
    with huge.open("r+") as file:
        file.write("1")
    huge.chmod(0o644 if trace == "mode" else 0o444)
    os.utime(huge, ns=(before.st_atime_ns, before.st_mtime_ns + (trace == "time")))
    if trace == "no stamp":
        shutil.rmtree(site.parent / "stamps")
    assert changed(site) == (["one"] if trace else [])


def test_only_a_package_from_uv_can_be_damaged(site):
    (site / "one a.py").unlink()
    (site / "one-1.0.dist-info/INSTALLER").write_text("conda")
    assert changed(site) == []


def test_stored_byte_code_serves_the_same_source_at_another_time_and_no_other_source(tmp_path):
    def imported():
        code = "import same, other; print(same.x, other.x)"
        return subprocess.run(
            [sys.executable, "-v", "-c", code], env={"PYTHONPATH": str(keg)}, capture_output=True
        )

    (keg := tmp_path / "keg").mkdir()
    for name in ("same", "other"):
        (keg / f"{name}.py").write_text("x = 1")
    imported()
    tool("store", tmp_path / "stored.zip", keg)
    for path in keg.glob("__pycache__/*"):
        path.unlink()
    (keg / "other.py").write_text("x = 2")
    os.utime(keg / "same.py", (5, 5))
    tool("restore", tmp_path / "stored.zip", keg)
    run = imported()
    assert run.stdout == b"1 2\n" and f"matches {keg}/same.py".encode() in run.stderr


def test_a_python_of_the_keg_gets_the_marker_of_pep_668(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "lib/python")
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(tmp_path / "lib"))
    (tmp_path / "lib").mkdir()
    __import__("tfgpu_keg.managed").managed.manage(
        str(tmp_path), str(tmp_path), "tensorflow-gpu@2.14"
    )
    marker = configparser.ConfigParser(interpolation=None)
    marker.read(tmp_path / "lib/EXTERNALLY-MANAGED")
    assert marker["externally-managed"]["Error"].endswith(
        "\nbrew tfgpu venv DIR --formula tensorflow-gpu@2.14"
    )


def test_a_sealed_keg_is_read_only_but_for_its_own_copy_of_what_venv_hands_on(tmp_path):
    python = tmp_path / "rack/keg/libexec/lib/python3"
    (python / "venv/scripts/common").mkdir(parents=True)
    files = [python / "random.py", python / "venv/scripts/common/activate"]
    for file in files:
        (tmp_path / file.name).write_text("in the cache")
        file.hardlink_to(tmp_path / file.name)
    tool("seal", tmp_path / "memo", tmp_path / "rack/keg")
    assert [(file.stat().st_mode & 0o777, file.stat().st_nlink) for file in files] == [
        (0o444, 2),
        (0o644, 1),
    ]
    assert files[1].read_text() == "in the cache"
