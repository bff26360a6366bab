"""The parts of the installer, lib/python/tfgpu_keg, on small folders."""

import configparser
import fcntl
import io
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

from rubies import ROOT
from standins.server import wheel
from tfgpu_keg import managed, seal
from tfgpu_keg.byte_code import ByteCodeCache, compile_ahead
from tfgpu_keg.checksums import Checksums
from tfgpu_keg.errors import InstallError
from tfgpu_keg.programs import Programs
from tfgpu_keg.records import CacheCheck
from tfgpu_keg.stamps import Stamps


@pytest.fixture
def site(tmp_path):
    """Two packages, linked from a cache as uv does it. Both bring both.py, with other contents."""
    for name in ("one", "two_2"):
        files = {f"{name} a.py": "x = 1", "both.py": f"# {name}", f"{name}.so": f"{name} library"}
        _, content = wheel(name, "1.0", files)
        zipfile.ZipFile(io.BytesIO(content)).extractall(tmp_path / "cache")
        (tmp_path / f"cache/{name}-1.0.dist-info/INSTALLER").write_text("uv")
    return shutil.copytree(tmp_path / "cache", tmp_path / "site", copy_function=os.link)


def damaged(site, downloaded_since=None, private_copies=False):
    check = CacheCheck(site, Checksums(), Stamps(site.parent / "stamps"), private_copies)
    return check.damaged(["one", "two-2"], downloaded_since or time.time())


def edit(path, text):
    path.chmod(0o644)
    path.write_text(text)


@pytest.mark.parametrize("private_copies", [False, True])
def test_a_changed_or_missing_file_names_its_packages(site, private_copies):
    assert damaged(site, private_copies=private_copies) == []
    edit(site / "one a.py", "x = 2")
    assert damaged(site, private_copies=private_copies) == ["one"]
    (site / "both.py").unlink()
    assert damaged(site, private_copies=private_copies) == ["one", "two-2"]


def test_a_new_copy_of_an_old_file_is_read_although_it_looks_fresh(site):
    (site / "one.so").unlink()
    (site / "one.so").write_text("damaged")
    assert damaged(site, downloaded_since=1) == ["one"]


@pytest.mark.parametrize("trace", ["time", "mode", "no stamp", None])
def test_a_shared_file_is_read_again_unless_it_is_as_it_was_stamped(site, trace):
    library = site / "one.so"
    before = library.stat()
    assert damaged(site) == []
    edit(library, library.read_text().upper())
    if trace != "mode":
        library.chmod(0o444)
    if trace != "time":
        os.utime(library, ns=(before.st_atime_ns, before.st_mtime_ns))
    else:
        os.utime(library, ns=(before.st_atime_ns, before.st_mtime_ns + 1))
    if trace == "no stamp":
        shutil.rmtree(site.parent / "stamps")
    assert bool(damaged(site)) == bool(trace)


def test_only_a_package_from_uv_can_be_damaged(site):
    (site / "one a.py").unlink()
    (site / "one-1.0.dist-info/INSTALLER").write_text("conda")
    assert damaged(site) == []


def test_a_module_becomes_a_private_copy_and_a_library_stays_shared_and_read_only(site):
    assert damaged(site, private_copies=True) == []
    (site / "one a.py").write_text("edited")
    assert (site.parent / "cache/one a.py").read_text() == "x = 1"
    library = (site / "one.so").stat()
    assert (library.st_nlink, library.st_mode & 0o222) == (2, 0)


class TestByteCode:
    @pytest.fixture
    def prefix(self, tmp_path):
        """Two modules whose byte code has been stored, and then removed."""
        prefix = tmp_path / "prefix"
        prefix.mkdir()
        for name in ("same", "other"):
            (prefix / f"{name}.py").write_text("x = 1")
        self.run_import(prefix)
        self.cache(prefix).store()
        shutil.rmtree(prefix / "__pycache__")
        return prefix

    def cache(self, prefix):
        return ByteCodeCache(prefix.parent / "stored", prefix, prefix, Checksums())

    def run_import(self, prefix):
        command = [sys.executable, "-v", "-c", "import same, other; print(same.x, other.x)"]
        return subprocess.run(command, env={}, cwd=prefix, capture_output=True, text=True)

    def test_it_serves_the_same_source_at_another_time_and_no_other_source(self, prefix):
        (prefix / "other.py").write_text("x = 2")
        os.utime(prefix / "same.py", (5, 5))
        assert self.cache(prefix).restore()
        run = self.run_import(prefix)
        assert run.stdout == "1 2\n"
        assert f"matches {prefix}/same.py" in run.stderr

    def test_another_set_of_packages_gets_the_byte_code_but_has_to_be_imported(self, prefix):
        (prefix / "numpy-9.0.dist-info").mkdir()
        assert not self.cache(prefix).restore()
        assert f"matches {prefix}/same.py" in self.run_import(prefix).stderr

    def test_a_damaged_archive_is_not_used(self, prefix):
        (archive,) = prefix.parent.glob("stored/*.zip")
        archive.write_bytes(archive.read_bytes().replace(b"<module>", b"<mobile>"))
        assert not self.cache(prefix).restore()
        assert not list(prefix.glob("__pycache__/*"))


def test_what_is_compiled_ahead_serves_an_import_without_hashing(tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")
    sources = {"keras/layers.py": "", "keras/broken.py": "print 1", "seldom/read.py": ""}
    for name, text in sources.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    compile_ahead(Path(sys.executable), tmp_path, Programs())

    (compiled,) = tmp_path.rglob("*.pyc")
    assert compiled.name.startswith("layers.")
    flags = compiled.read_bytes()[4:8]
    assert flags == bytes(4)


class TestPrograms:
    def python(self, code):
        return [sys.executable, "-I", "-c", code]

    def test_a_download_from_a_silent_server_is_ended(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            code = f"import socket; socket.create_connection({server.getsockname()}).recv(1)"
            with pytest.raises(InstallError, match="nothing came from the mirror"):
                Programs().run(self.python(code), {}, source="the mirror", stall_seconds=0)

    def test_waiting_for_the_lock_of_another_install_is_no_stall(self, tmp_path):
        lock = tmp_path / "lock"
        code = (
            "import fcntl, socket; online = socket.socket(); print('waiting', flush=True); "
            f"fcntl.flock(open({str(lock)!r}), fcntl.LOCK_EX)"
        )
        with lock.open("w") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            result = Programs().run(
                self.python(code), {}, source="the mirror", stall_seconds=0.5, timeout=3
            )
        assert result.output.endswith("It was stopped after 3 seconds.")

    def test_a_program_does_not_outlive_a_killed_install(self):
        code = (
            "from tfgpu_keg.programs import Programs\n"
            "Programs().run(['/bin/sh', '-c', 'echo $$; exec sleep 600'], {}, on_line=print)"
        )
        command = [sys.executable, "-BSuc", code]
        with subprocess.Popen(command, cwd=ROOT / "lib/python", stdout=subprocess.PIPE) as install:
            child = Path(f"/proc/{int(install.stdout.readline())}")
            install.send_signal(signal.SIGKILL)
        deadline = time.monotonic() + 30
        while os.path.exists(child / "exe"):
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_a_python_of_the_keg_gets_the_marker_of_pep_668(tmp_path, monkeypatch):
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(tmp_path / "lib"))
    managed.manage(tmp_path, tmp_path, "tensorflow-gpu@2.14")
    marker = configparser.ConfigParser(interpolation=None)
    marker.read(tmp_path / "lib/EXTERNALLY-MANAGED")
    advice = marker["externally-managed"]["Error"]
    assert advice.endswith("\nbrew tfgpu venv DIR --formula tensorflow-gpu@2.14")


def test_a_sealed_keg_is_read_only_but_for_its_own_copy_of_what_venv_hands_on(tmp_path):
    python = tmp_path / "rack/keg/libexec/lib/python3"
    module = python / "random.py"
    template = python / "venv/scripts/common/activate"
    template.parent.mkdir(parents=True)
    for file in (module, template):
        (tmp_path / file.name).write_text("in the cache")
        file.hardlink_to(tmp_path / file.name)
    seal.seal(str(tmp_path / "rack/keg"), Checksums())
    assert (module.stat().st_mode & 0o777, module.stat().st_nlink) == (0o444, 2)
    assert (template.stat().st_mode & 0o777, template.stat().st_nlink) == (0o644, 1)
    assert template.read_text() == "in the cache"
