"""Joining TensorFlow 1 to a later release's libraries, with small stand-ins for both wheels."""

import importlib.metadata
import json
import os
from types import ModuleType

import pytest

from tfgpu_keg import runtime, startup_code
from tfgpu_keg.errors import InstallError
from tfgpu_stack import tf1

TENSORFLOW_1 = {
    "../bin/saved_model_cli": "a command of 1.15",
    "tensorflow/__init__.py": "the root of 1.15",
    "tensorflow_core/__init__.py": "the core",
    "tensorflow_core/contrib/learn/iris.csv": "flowers",
    "tensorflow_core/contrib/image/_image_ops.so": "old kernels",
    "tensorflow_core/libtensorflow_framework.so.1": "old kernels",
    "tensorflow_core/python/_tf_stack.so": "a helper",
    "tensorflow_core/include/tensorflow/core/public/version.h": "numbers",
    "tensorflow_core/include/Eigen/Core": "an old header",
}
RUNTIME = {
    "../bin/saved_model_cli": "the same command",
    "../bin/import_pb_to_tensorboard": "a later command",
    "tensorflow/__init__.py": "the root of the runtime",
    "tensorflow/libtensorflow_framework.so.2": "new kernels",
}


def install(site, name, version, files):
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    files = files | {f"{info}/METADATA": f"Name: {name}\nVersion: {version}\n"}
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    site.mkdir(exist_ok=True)
    for path, content in files.items():
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        (site / path).write_text(content)


def join(site):
    info = runtime.make_way(site)
    install(site, "tensorflow", "2.5.3", RUNTIME)
    runtime.merge(site, info, "tensorflow")


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def site(tmp_path):
    install(tmp_path / "site-packages", "tensorflow-gpu", "1.15.5", TENSORFLOW_1)
    return tmp_path / "site-packages"


def test_the_python_code_stays_and_no_old_kernel(site):
    join(site)
    contents = {path.read_text() for path in files_in(site / "tensorflow_core")}
    assert contents == {"the root of 1.15", "the core", "flowers", "a helper", "numbers"}
    assert (site / "tensorflow/__init__.py").read_text() == "the root of the runtime"
    assert not (site / "tensorflow_core/include/Eigen").exists()
    assert os.listdir(site.parent / "bin") == ["saved_model_cli"]


def test_pip_sees_only_tensorflow_1_and_it_owns_every_file(site):
    join(site)
    (distribution,) = importlib.metadata.distributions(path=[str(site)])
    assert (distribution.name, distribution.version) == ("tensorflow-gpu", "1.15.5")
    assert {path.locate().resolve() for path in distribution.files} == files_in(site.parent)


def test_the_start_up_code_can_tell_that_it_is_there(site):
    module = ModuleType("tensorflow")
    module.__file__ = str(site / "tensorflow/__init__.py")
    assert not tf1.is_installed(module)
    join(site)
    assert tf1.is_installed(module)


def test_a_record_that_is_linked_to_a_cache_is_not_written_through(site, tmp_path_factory):
    cached = tmp_path_factory.mktemp("cache") / "RECORD"
    os.link(site / "tensorflow_gpu-1.15.5.dist-info/RECORD", cached)
    before = cached.read_text()
    join(site)
    assert cached.read_text() == before


def test_another_tensorflow_is_refused_and_left_as_it_is(tmp_path):
    install(tmp_path / "site", "tensorflow", "2.5.3", RUNTIME)
    before = files_in(tmp_path)
    with pytest.raises(InstallError, match="has no TensorFlow 1"):
        runtime.make_way(tmp_path / "site")
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("stack", [{}, {"runtime": "2.5.3"}])
def test_only_a_stack_with_a_runtime_gets_the_code_that_joins_the_two(stack):
    files = startup_code.for_stack(json.dumps(stack))
    assert ("tfgpu_stack/tf1/loading.py" in files) == bool(stack)
