"""The table of chips: what is written, and the faults that a maintainer is told of."""

import json

import pytest

from rubies import ROOT
from tfgpu.errors import MatrixError
from tfgpu.files.yaml_tree import Problems
from tfgpu.model import matrix as matrices
from tfgpu.model.facts import DriverBranch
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


def render(matrix, drivers=None):
    problems = Problems()
    files = gpus.files(matrix, problems, drivers or {})
    problems.raise_any()
    return files


def matrix_with(folder, text):
    (folder / "machines").mkdir()
    (folder / "machines/gpus.yaml").write_text(text)
    return folder


def k80(folder, drivers=None):
    """Return the entry of the chip GK210."""
    files = render(matrix_with(folder, KEPLER), drivers)
    return json.loads(files["lib/data/gpus.json"])["chips"]["GK210"]


def test_the_committed_table_is_current():
    drivers = matrices.load(ROOT / "matrix", Problems()).drivers
    committed = (ROOT / "lib/data/gpus.json").read_text()
    assert render(ROOT / "matrix", drivers) == {"lib/data/gpus.json": committed}


def test_last_drivers_come_from_the_matrix(tmp_path):
    chip = k80(tmp_path, {475: DriverBranch(last_for=("Kepler",), dropped_by=500, source=())})
    assert (chip["last_driver"], chip["dropped_by"]) == (475, 500)


def test_an_older_file_that_names_the_last_driver_itself_is_read(tmp_path):
    chip = k80(tmp_path)
    assert (chip["capability"], chip["ids"]) == ("3.7", ["102d-102d"])
    assert (chip["last_driver"], chip["dropped_by"]) == (470, 495)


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


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ("chips: {GK107: [1, 2]}", "GK107 is under no architecture"),
        ("cards: {GTX 681: [8, 8]}", "GTX 681 is under no chip"),
        ("chips: {GK104: [8, 3]}", "give the fewest and the most"),
        ("cards: {GTX 680: 8}", "give the fewest and the most"),
    ],
)
def test_a_faulty_count_of_multiprocessors_is_reported(tmp_path, counts, message):
    text = KEPLER + f"multiprocessors: {{enough: 8, {counts}}}\n"
    with pytest.raises(MatrixError, match=f"gpus.yaml:10: .*{message}"):
        render(matrix_with(tmp_path, text))
