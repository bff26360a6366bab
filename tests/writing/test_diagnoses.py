"""The doctor's data: its table, the troubleshooting page, and the faults in its source."""

import json
import re

import pytest

from rubies import ROOT
from tfgpu.errors import MatrixError
from tfgpu.files import document
from tfgpu.files.yaml_tree import Problems
from tfgpu.writing import diagnoses
from tfgpu_cli.doctor import log

SMALL = """\
format: 1
sources: [a test]
causes:
  root: {title: Root, why: Because., fix: Fix it., explains: [effect]}
  effect:
    title: Effect
    why: It follows.
    fix: Wait.
    signatures:
      - {text: "failed (code 34)", pattern: 'code \\d'}
healthy: {title: Fine, why: Noise., fix: Nothing., signatures: [{text: "a (b)  [c]."}]}
unknown: {title: Unknown, why: No match., fix: Ask.}
alarms: [Error]
"""


def render(matrix):
    problems = Problems()
    files = diagnoses.files(matrix, problems)
    problems.raise_any()
    return files


def matrix_with(folder, text):
    (folder / "machines").mkdir()
    (folder / "machines/diagnoses.yaml").write_text(text)
    return folder


def test_the_committed_table_and_page_are_current():
    paths = ["lib/data/diagnoses.json", "docs/troubleshooting.md"]
    assert render(ROOT / "matrix") == {path: (ROOT / path).read_text() for path in paths}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("no kernel image is available for execution on the device", "no-kernel-image"),
        ("CUDA driver version is insufficient for CUDA runtime version", "driver-too-old"),
        ("libdevice not found at ./libdevice.10.bc", "libdevice-not-found"),
        ("Library not loaded: @rpath/libcudart", "macos-library-path"),
        ("_ARRAY_API not found", "numpy-abi"),
        ("Unable to register cuDNN factory", "healthy"),
    ],
)
def test_searching_the_page_for_an_error_lands_on_its_cause(words, cause):
    above, found, _ = (ROOT / "docs/troubleshooting.md").read_text().partition(words)
    assert found
    assert re.findall(r'<a id="(.*?)">', above)[-1] == cause


def test_the_doctor_agrees_with_the_page_on_every_message_that_stands_alone():
    known = document.read(ROOT / "matrix/machines/diagnoses.yaml", diagnoses.Diagnoses, Problems())
    context = {"healthy": "\nNum GPUs Available: 1"}
    expected = {
        sign.text + context.get(name, ""): name
        for name, cause in known.entries().items()
        for sign in cause.signatures
        if name in context or not (sign.needs or cause.needs)
    }
    assert {text: log.diagnose(text).causes[0].id for text in expected} == expected


def test_a_text_without_a_pattern_is_looked_for_as_it_is(tmp_path):
    table = json.loads(render(matrix_with(tmp_path, SMALL))["lib/data/diagnoses.json"])
    assert table["signatures"][-1]["pattern"] == r"a \(b\) \[c\]\."


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r"code \d", "code (", ":10: pattern: .* is not a regular expression"),
        (r"code \d", "code .*", ":10: pattern: .* repeats without limit"),
        (r"code \d", "code|", ":10: pattern: .* matches every log"),
        (r"code \d", "(?P<n>code)", ":10: pattern: .* keywords cannot be listed"),
        (r"code \d", "status", ":10: the pattern does not match this signature's own text"),
        ("[effect]", "[efect]", ":4: explains: 'efect' is no cause; did you mean 'effect'"),
        (
            "Wait.",
            "Wait.\n    explains: [root]",
            ":5: effect explains root, so it must stand above it",
        ),
        ("Wait.", "Wait.\n    fix_for: {node: Go.}", ":5: fix_for: 'node' is no reader"),
        ("  root:", "  healthy:", ":4: causes: 'healthy' is not an id"),
    ],
)
def test_a_fault_is_reported_with_its_line(tmp_path, old, new, message):
    with pytest.raises(MatrixError, match="diagnoses.yaml" + message):
        render(matrix_with(tmp_path, SMALL.replace(old, new)))
