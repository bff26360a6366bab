"""The table of what old code needs, and its reader."""

import pytest

from rubies import ROOT
from tfgpu.errors import MatrixError
from tfgpu.files.yaml_tree import Problems
from tfgpu.writing import bounds as writing
from tfgpu.writing import diagnoses
from tfgpu_cli import bounds, data


def needs(*names):
    return {found.needs: used for found, used in bounds.removals(names).items()}


def test_each_entry_comes_once_with_the_names_that_called_for_it():
    assert needs("numpy.float", "numpy.zeros", "numpy.NaN", "numpy.int") == {
        ("numpy<1.24",): ["numpy.float", "numpy.int"],
        ("numpy<2",): ["numpy.NaN"],
    }


def test_a_module_stands_for_what_is_inside_it():
    assert needs("pkg_resources.get_distribution") == {
        ("setuptools<81",): ["pkg_resources.get_distribution"]
    }


@pytest.mark.parametrize(
    "name", ["numpy", "numpy.float32", "importlib", "collections.abc.Mapping", "jax.numpy.int", ""]
)
def test_a_name_that_only_looks_alike_has_no_entry(name):
    assert bounds.removal_of(name) is None


def test_a_name_that_went_before_its_module_has_its_own_bound():
    assert bounds.removal_of("cgi.escape").python == "<3.8"
    assert bounds.removal_of("cgi.parse_header").python == "<3.13"


def test_pythons_compare_as_numbers():
    removal = bounds.removal_of("collections.Mapping")
    assert removal.allows_python("3.9")
    assert not removal.allows_python("3.10")


def test_no_name_has_two_entries():
    names = [name for entry in data.load("bounds")["removed"] for name in entry["uses"]]
    assert len(names) == len(set(names))


def test_a_signature_with_a_bound_that_the_table_lacks_is_refused_at_its_line(write, tmp_path):
    for name in ("bindings/bounds.yaml", "machines/diagnoses.yaml"):
        content = (ROOT / "matrix" / name).read_text()
        write(name, content.replace("bound: h5py-3", "bound: h5py3"))
    problems = Problems()
    diagnoses.files(tmp_path, problems)
    with pytest.raises(MatrixError, match=r"diagnoses.yaml:\d+: .*did you mean 'h5py-3'"):
        problems.raise_any()


def test_a_matrix_without_removed_names_still_opens(write, tmp_path):
    write("bindings/bounds.yaml", "format: 1\nbounds: [{package: a, needs: b<2, because: c}]\n")
    problems = Problems()
    table = writing.files(tmp_path, problems)["lib/data/bounds.json"]
    problems.raise_any()
    assert '"needs": "b<2"' in table
    assert '"removed": []' in table


def test_an_entry_that_bounds_nothing_is_refused_at_its_line(write, tmp_path):
    write("bindings/bounds.yaml", "format: 1\nremoved:\n  - {uses: imp, because: it is gone}\n")
    problems = Problems()
    writing.files(tmp_path, problems)
    with pytest.raises(MatrixError, match=r"bounds.yaml:3: .*add needs or python"):
        problems.raise_any()
