"""The samples of projects that were once misread. Their expected values are model-labelled."""

import codecs
import json
import shutil
import subprocess
import sys

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from rubies import ROOT
from tfgpu_cli.choice.table import Table
from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import project

SAMPLES = ROOT / "tests/samples/project_files"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
# The Python on which a sample is looked at, where its markers matter.
PYTHONS = {"python-full-version": "3.8"}
# These two do not come from the files: a kernel is added, and the date bounds OpenCV.
SETTLED_LATER = {"ipykernel": None, "opencv-python<4.6": "opencv-python"}
SAVED = {
    "plain": str.encode,
    "notepad": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "powershell": lambda text: text.replace("\n", " \r\n").encode("utf-16"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


def copy(sample, folder):
    """Git ignores every uv.lock here, so a sample's is kept under another name."""
    shutil.copytree(SAMPLES / sample, folder, dirs_exist_ok=True)
    for file in folder.glob("*.sample"):
        file.rename(file.with_suffix(""))


@pytest.fixture(params=SAVED)
def read(request, tmp_path):
    """Returns the requirements of a sample that has been saved in one of these ways."""

    def save_and_read(sample):
        copy(sample, tmp_path)
        for file in tmp_path.rglob("*"):
            if file.is_file():
                file.write_bytes(SAVED[request.param](file.read_text()))
        python = PYTHONS.get(sample, "3.9")
        found = project.read(tmp_path).requirements
        return [entry for entry in found if entry.applies_on(python) and not entry.constraint]

    return save_and_read


def together(entries):
    return SpecifierSet(",".join(str(entry.requirement.specifier) for entry in entries))


@pytest.mark.parametrize("sample", [name for name in EXPECTED if EXPECTED[name]["tensorflow"]])
def test_a_sample_asks_for_its_release_and_packages(read, sample):
    expected = EXPECTED[sample]
    found = read(sample)

    releases = together(entry for entry in found if entry.is_tensorflow)
    allowed = [version for version in Table.default().releases() if version in releases]
    assert allowed[-1] == expected["tensorflow"]
    for text in filter(None, (SETTLED_LATER.get(text, text) for text in expected.get("has", []))):
        wanted = Requirement(text)
        lines = [entry for entry in found if entry.name == wanted.name]
        assert lines and set(wanted.specifier) <= set(together(lines))
    assert not {entry.name for entry in found} & set(expected.get("lacks", []))


def test_the_sample_with_a_dockerfile_asks_for_its_pin(read):
    found = read("dockerfile-run-pip")
    assert together(entry for entry in found if entry.is_tensorflow) == "==1.0"


def test_the_sample_that_doubles_a_list_is_refused():
    with pytest.raises(InputError, match=r"setup\.py:\d+: this is past setup's limit"):
        project.read(SAMPLES / "setup-py-doubling")


@pytest.mark.install
@pytest.mark.parametrize("sample", EXPECTED)
def test_a_dry_run_against_the_real_index_gives_the_expected_packages(sample, tmp_path):
    copy(sample, tmp_path)
    command = [sys.executable, ROOT / "lib/python/tfgpu_cli", "setup", tmp_path, "--dry-run"]
    command += ["--json", "--cc=6.1", "--driver=580.95.05"]
    answer = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    expected = EXPECTED[sample]

    assert answer.get("tensorflow") == expected["tensorflow"], answer
    for wanted in map(Requirement, expected.get("has", [])):
        assert answer["packages"][wanted.name] in wanted.specifier
    assert not answer.get("packages", {}).keys() & set(expected.get("lacks", []))
