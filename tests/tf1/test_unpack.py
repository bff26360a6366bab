"""Taking TensorFlow 1 out of a small stand-in for its wheel."""

import importlib.metadata
import os
import zipfile
from types import ModuleType

import pytest

from tfgpu_stack import tf1
from tfgpu_stack.tf1.unpack import unpack

HEADERS = "tensorflow_gpu-1.15.5.data/purelib/tensorflow_core/include"
WHEEL = {
    "tensorflow/__init__.py": "the root of 1.15",
    "tensorflow_core/__init__.py": "the core",
    "tensorflow_core/contrib/learn/iris.csv": "flowers",
    "tensorflow_core/contrib/image/_image_ops.so": "kernels",
    "tensorflow_core/libtensorflow_framework.so.1": "kernels",
    "tensorflow_core/python/_tf_stack.so": "a helper",
    f"{HEADERS}/tensorflow/core/public/version.h": "numbers",
    f"{HEADERS}/tensorflow/core/public/session.h": "a header",
    "tensorflow_gpu-1.15.5.dist-info/METADATA": "Name: tensorflow-gpu\nVersion: 1.15.5\n",
    "tensorflow_gpu-1.15.5.dist-info/RECORD": "",
}


def write_wheel(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def wheel(tmp_path):
    return write_wheel(tmp_path / "tensorflow.whl", WHEEL)


@pytest.fixture
def site(tmp_path):
    """A site-packages with the runtime in it."""
    folder = tmp_path / "site-packages"
    metadata = folder / "tensorflow-2.5.3.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: tensorflow\nVersion: 2.5.3\n")
    (metadata / "RECORD").write_text(f"tensorflow/__init__.py,,\n{metadata.name}/METADATA,,\n")
    (folder / "tensorflow").mkdir()
    (folder / "tensorflow/__init__.py").write_text("the root of the runtime")
    return folder


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_the_python_code_is_taken_and_no_kernel(wheel, site):
    written = unpack(wheel, site)
    contents = {path.read_text() for path in written if "dist-info" not in str(path)}
    assert contents == {"the root of 1.15", "the core", "flowers", "a helper", "numbers"}
    assert (site / "tensorflow/__init__.py").read_text() == "the root of the runtime"


@pytest.mark.parametrize("times", [1, 2])
def test_pip_sees_only_tensorflow_1_and_it_owns_every_file(wheel, site, times):
    for _ in range(times):
        unpack(wheel, site)
    (distribution,) = importlib.metadata.distributions(path=[str(site)])
    assert (distribution.name, distribution.version) == ("tensorflow-gpu", "1.15.5")
    assert set(map(str, distribution.files)) == files_in(site)


def test_the_start_up_code_can_tell_that_it_is_there(wheel, site):
    module = ModuleType("tensorflow")
    module.__file__ = str(site / "tensorflow/__init__.py")
    assert not tf1.is_installed(module)
    unpack(wheel, site)
    assert tf1.is_installed(module)


def test_a_file_that_is_linked_to_a_cache_is_not_written_through(wheel, site, tmp_path):
    cached = tmp_path / "cached"
    cached.write_text("the cache's")
    (site / "tensorflow_core").mkdir()
    os.link(cached, site / "tensorflow_core/__init__.py")
    unpack(wheel, site)
    assert cached.read_text() == "the cache's"


def test_nothing_is_written_outside_the_package(site, tmp_path):
    unpack(write_wheel(tmp_path / "odd.whl", {**WHEEL, "tensorflow_core/../../out": ""}), site)
    assert not (tmp_path / "out").exists()


def test_another_wheel_is_refused_and_changes_nothing(site, tmp_path):
    before = files_in(site)
    with pytest.raises(ValueError, match="is not a wheel of TensorFlow 1"):
        unpack(write_wheel(tmp_path / "other.whl", {"tensorflow/__init__.py": ""}), site)
    assert files_in(site) == before


def test_the_runtime_has_to_be_installed_first(wheel, tmp_path):
    with pytest.raises(ValueError, match="Install the runtime's wheel first"):
        unpack(wheel, tmp_path / "empty")
