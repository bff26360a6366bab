"""A damaged keg, through the real Homebrew: the doctor names it, and a reinstall repairs it."""

import os
import subprocess

import pytest
import uv

from standins import packages

AGAIN = ("reinstall", "tensorflow-gpu")
SITE = f"libexec/lib/python{packages.PYTHON_VERSION}/site-packages"
SHARED = [f"{SITE}/six.py", f"{SITE}/nvidia/cudnn/lib/libcudnn.so.8", "libexec/share/pip"]


def edit(path):
    """Change one bit in place, and leave the size and the time as they were."""
    before = path.stat()
    data = path.read_bytes()
    path.chmod(0o644)
    path.write_bytes(data[:-2] + bytes([data[-2] ^ 1]) + data[-1:])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def doctor(brew):
    return brew("tfgpu", "doctor", check=False).output


def test_no_edit_reaches_the_next_keg_and_doctor_names_each(brew, keg, cold):
    brew(*AGAIN, env=cold)
    sound = {name: (keg / name).read_bytes() for name in SHARED}
    assert not [name for name in SHARED if (keg / name).stat().st_mode & 0o222]
    assert "has changed" not in doctor(brew)
    for name in SHARED:
        edit(keg / name)
    (keg / SITE / "tensorflow/libtensorflow_cc.so.2").unlink()
    said = " ".join(doctor(brew).split())
    assert (
        all(f"{name} has changed" in said for name in SHARED)
        and "libtensorflow_cc.so.2 is missing" in said
    )
    brew(*AGAIN, env=cold)
    assert {name: (keg / name).read_bytes() for name in SHARED} == sound
    assert "has changed" not in doctor(brew)


@pytest.mark.install
def test_a_keg_and_a_cache_of_the_first_release_are_checked_and_repaired(brew, keg, cold):
    """Such a keg has writable files and no list of them."""
    brew(*AGAIN, env=cold)
    (keg / "tfgpu-files.json").unlink()
    assert "has changed" not in doctor(brew)
    edit(keg / SHARED[0])
    assert "six.py has changed" in " ".join(doctor(brew).split())
    brew("uninstall", "--force", "tensorflow-gpu")
    brew("install", "tensorflow-gpu", "--with-cc=3.5", env=cold)
    assert brew.python("import six; print(six.origin)") == "keg"


@pytest.mark.install
def test_pip_refuses_and_doctor_sees_a_package_that_got_past_it(brew, keg, wheel_world, tmp_path):
    subprocess.run(
        [uv.find_uv_bin(), "pip", "install", "--quiet", "--target", tmp_path, "pip"], check=True
    )
    pip = [keg / "bin/tf-python", "-B", "-m", "pip"]
    env = {"PYTHONPATH": str(tmp_path), "PIP_INDEX_URL": wheel_world.server.index}
    for arguments in (["install", "nvidia-cudnn-cu12"], ["uninstall", "--yes", "six"]):
        run = subprocess.run([*pip, *arguments], env=env, capture_output=True, text=True)
        assert run.returncode == 1 and "brew tfgpu venv DIR" in run.stderr, run.stderr
    assert "six==1.0" in subprocess.check_output([*pip, "freeze"], env=env, text=True)
    (keg / SITE / "six-1.0.dist-info").rename(keg / SITE / "six-1.1.dist-info")
    assert "six 1.0 was replaced by 1.1" in " ".join(doctor(brew).split())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "is damaged"),
        pytest.param('{"format": 99}', "newer release of the tap", marks=pytest.mark.install),
    ],
)
def test_an_unreadable_plan_file(brew, content, cause):
    (brew.prefix / "opt/tensorflow-gpu/tfgpu-plan.json").write_text(content)
    assert cause in brew.refuses("reinstall", "tensorflow-gpu")
    assert brew.running() == "2.14.1"
    brew("info", "tensorflow-gpu")
    brew("reinstall", "tensorflow-gpu", "--with-cc=3.5")
    assert brew.plan()["capabilities"] == ["3.5"]
