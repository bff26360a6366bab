"""Entries of the matrix whose keys are well formed, and which still cannot be meant."""

import shutil

import pytest

from rubies import ROOT
from tfgpu.errors import MatrixError
from tfgpu.files.yaml_tree import Problems
from tfgpu.model import matrix as matrices

STACK = "tensorflow: 2.22.1, cuda: 12.5, cudnn: 9, python: 3.12"


@pytest.mark.parametrize(
    ("section", "entry", "advice"),
    [
        (
            "tensorflow",
            "3.0.0: {source: measured, reported_failure: {what: it fails, source: measured}}",
            "`oldest",
        ),
        (
            "faulty",
            "six: {first: 1.16, mended: 1.9, oldest: 9.0, what: wrong, source: measured}",
            "`mended`",
        ),
        (
            "faulty",
            "six: {first: 1.9, mended: 1.16, oldest: 9.0, what: wrong, source: []}",
            "source is empty",
        ),
        ("stacks", f"new: {{{STACK}, evidence: {{level: rehearsed}}}}", "run `tfgpu rehearse`"),
    ],
)
def test_an_entry_that_cannot_be_meant_is_refused_with_its_line(tmp_path, section, entry, advice):
    for path in (ROOT / "matrix").glob("*.yaml"):
        shutil.copy(path, tmp_path)
    (tmp_path / "new.yaml").write_text(f"format: 1\n{section}:\n  {entry}\n")
    problems = Problems()
    matrices.load(tmp_path, problems)
    with pytest.raises(MatrixError, match=f"new.yaml:3: .*{advice}"):
        problems.raise_any()
