"""Plain Ruby and the real uv and micromamba fill a keg from stand-in packages."""

import json
import os
import subprocess

import pytest

from standins.source import Installer


@pytest.fixture(scope="module")
def keg(wheel_world, tmp_path_factory):
    installer = Installer(
        wheel_world.tap, tmp_path_factory.mktemp("wheel-keg"), wheel_world.mirrors
    )
    installer.run("2.22.0-cuda12.5", "8.6", {}, compile=False)
    return installer.keg


def test_tensorflow_imports_with_an_empty_environment_and_its_loader_finds_the_kegs_cudnn(keg):
    code = """
import ctypes, tensorflow as tf
framework = ctypes.CDLL(tf.__path__[0] + "/libtensorflow_framework.so.2")
framework._ZN3tsl8internal9DsoLoader17GetCudnnDsoHandleEv(None)
print(tf.__version__, *{line.split()[-1] for line in open("/proc/self/maps") if "libcudnn" in line})
"""
    version, cudnn = subprocess.check_output(
        [keg / "bin/tf-python", "-B", "-c", code], env={}, text=True
    ).split()
    assert version == "2.22.0" and cudnn.startswith(str(keg.resolve()))


def test_the_plan_file_names_the_stack_the_card_and_the_libraries_to_check(keg):
    plan = json.loads((keg / "tfgpu-plan.json").read_text())
    assert (plan["stack"], plan["capabilities"]) == ("2.22.0-cuda12.5", ["8.6"])
    assert plan["libraries"] == ["libcublas.so.12", "libcudnn.so.9"]


def test_every_link_is_relative_and_leads_to_a_file_of_the_keg(keg):
    links = [path for path in (keg / "libexec/cuda").rglob("*") if path.is_symlink()]
    assert {"ptxas", "libdevice.10.bc", "libcudnn.so.9", "libcublas.so.12"} == {
        path.name for path in links
    }
    assert all(path.resolve(strict=True).is_relative_to(keg.resolve()) for path in links)
    assert not any(os.path.isabs(path.readlink()) for path in links)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small disk")
@pytest.mark.parametrize(
    ("free", "cause"), [(0, "MB free, and the packages need"), (16_384, "The disk is full")]
)
def test_a_full_cache_disk_is_named_and_the_install_works_once_there_is_room(
    wheel_world, tmp_path, free, cause
):
    installer = Installer(wheel_world.tap, tmp_path, wheel_world.mirrors)
    size = 2**25
    installer.cache.mkdir()
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", installer.cache], check=True
    )
    try:
        (installer.cache / "filler").write_bytes(bytes(size - free))
        advice = installer.run(
            "2.22.0-cuda12.5", "8.6", {}, compile=False, fails=True
        ).splitlines()[-1]
        assert cause in advice and "network" not in advice
        (installer.cache / "filler").unlink()
        installer.run("2.22.0-cuda12.5", "8.6", {}, compile=False)
    finally:
        subprocess.run(["umount", "--lazy", installer.cache], check=True)


def test_the_files_are_listed_and_read_only(keg):
    listed = json.loads((keg / "tfgpu-files.json").read_text())["files"]
    assert any(name.endswith("site-packages/six.py") for name in listed)
    assert not any((keg / name).stat().st_mode & 0o222 for name in listed)


def test_an_edit_in_one_keg_does_not_reach_the_next_through_the_cache(wheel_world, tmp_path):
    installer = Installer(wheel_world.tap, tmp_path, wheel_world.mirrors)
    installer.run("2.22.0-cuda12.5", "8.6", {}, compile=False)
    library = next(installer.keg.glob("libexec/lib/*/site-packages/nvidia/cudnn/lib/libcudnn.so.9"))
    sound = library.read_bytes()
    edited = library.rename(tmp_path / "in another keg")
    edited.chmod(0o644)
    edited.write_bytes(sound[::-1])
    assert "nvidia-cudnn-cu12 is damaged" in installer.run(
        "2.22.0-cuda12.5", "8.6", {}, compile=False
    )
    assert library.read_bytes() == sound
