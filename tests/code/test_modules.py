import sys

import pytest
from packaging.utils import canonicalize_name

from tfgpu_cli.setup.code import modules


@pytest.mark.parametrize(
    ("module", "package"),
    [
        ("cv2", "opencv-python"),
        ("sklearn.metrics.f1_score", "scikit-learn"),
        ("google.protobuf.text_format", "protobuf"),
        ("mpl_toolkits.mplot3d", "matplotlib"),
        ("mpl_toolkits.basemap.Basemap", "basemap"),
        ("google.unheard_of", None),
        ("google.colab", None),
        ("utils", None),
        ("cPickle", None),
        ("tensorflow", None),
    ],
)
def test_a_module_has_its_well_known_package_or_none(module, package):
    assert modules.package_for(module) == package


def test_other_builds_of_a_package_give_its_module_too():
    assert "opencv-python-headless" in modules.providers("cv2.imread")


def test_what_is_not_installed_unasked():
    assert all(map(modules.needs_compiler_or_system, ["mpi4py", "mujoco_py", "Torch", "timm"]))
    assert not modules.needs_compiler_or_system("scipy")


@pytest.mark.parametrize(
    ("module", "with_it", "without"),
    [
        ("imp", "3.11", "3.12"),
        ("distutils.version.LooseVersion", "3.11", "3.12"),
        ("imghdr", "3.12", "3.13"),
        ("dataclasses", "3.7", "3.6"),
        ("urllib2", "2.7", "3.6"),
    ],
)
def test_the_standard_library_differs_between_pythons(module, with_it, without):
    assert modules.is_standard(module, with_it)
    assert not modules.is_standard(module, without)


def test_the_tables_agree_with_each_other_and_with_this_python():
    names = [module for module, _ in modules._rows("modules.txt")]
    assert len(names) == len(set(names))
    assert not [name for name in names if modules.is_ever_standard(name)]
    packages = {package for name in names for package in modules.providers(name)}
    assert packages == set(map(canonicalize_name, packages))
    assert set(modules._demanding()) <= packages
    python = "{}.{}".format(*sys.version_info)
    assert all(modules.is_standard(name, python) for name in sys.stdlib_module_names)
