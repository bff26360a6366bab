"""The table of chips: what is written, and the faults that a maintainer is told of."""

import json

import pytest

from rubies import ROOT
from tfgpu.errors import MatrixError
from tfgpu.files.yaml_tree import Problems
from tfgpu.writing import gpus

KEPLER = """\
format: 1
sources: {ids: a test}
architectures:
  Kepler:
    last_driver: 470
    dropped_by: 495
    chips:
      GK104: {capability: 3.0, ids: [1180-11BF], cards: [GTX 680]}
      GK210: {capability: 3.7, ids: [102d], cards: [Tesla K80]}
"""


def render(matrix):
    problems = Problems()
    files = gpus.files(matrix, problems)
    problems.raise_any()
    return files


def matrix_with(folder, text):
    (folder / "machines").mkdir()
    (folder / "machines/gpus.yaml").write_text(text)
    return folder


def test_the_committed_table_is_current():
    assert render(ROOT / "matrix") == {
        "lib/data/gpus.json": (ROOT / "lib/data/gpus.json").read_text()
    }


def test_last_drivers_come_from_the_matrix(tmp_path):
    (tmp_path / "cards.yaml").write_text(
        "format: 1\ndrivers: {475: {last_for: Kepler, source: test}}"
    )
    chips = json.loads(render(matrix_with(tmp_path, KEPLER))["lib/data/gpus.json"])["chips"]
    assert chips["GK210"]["last_driver"] == 475


def test_an_older_file_that_names_the_last_driver_itself_is_read(tmp_path):
    chip = json.loads(render(matrix_with(tmp_path, KEPLER))["lib/data/gpus.json"])["chips"]["GK210"]
    assert (chip["capability"], chip["ids"], chip["last_driver"]) == ("3.7", ["102d-102d"], 470)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("102d", "11bf", "gpus.yaml:9: ids 11bf-11bf of GK210 overlap 1180-11bf of GK104"),
        ("102d", "0x102d", "gpus.yaml:9: ids: '0x102d' is not a PCI id"),
        ("1180-11BF", "11bf-1180", "gpus.yaml:8: ids: '11bf-1180' runs backwards"),
        (
            "GTX 680",
            "GeForce GTX 680",
            "gpus.yaml:8: cards: 'GeForce GTX 680' is not a card's name",
        ),
        (
            "format: 1",
            "format: 1\narm: {cards: GH200, instead: Wait}",
            "gpus.yaml:2: GH200 is under no chip",
        ),
        (
            "K80]}\n",
            "K80]}\n  Maxwell: {chips: {GK104: {capability: 5.0}}}\n",
            "gpus.yaml:10: GK104 is also on line 8",
        ),
    ],
)
def test_a_fault_is_reported_with_its_line(tmp_path, old, new, message):
    with pytest.raises(MatrixError, match=message):
        render(matrix_with(tmp_path, KEPLER.replace(old, new)))
