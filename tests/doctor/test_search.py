"""The search of a long log finds just what the patterns alone would find."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pastes
from tfgpu_cli import data
from tfgpu_cli.doctor import log, search

KEYWORDS = data.load("diagnoses")["keywords"]
STEP = "10/10 - 2s 9ms/step - loss: 0.31\n"


def assert_same(pattern, content):
    searched = search.Text(content, KEYWORDS)
    for found, within in (
        (searched.find(pattern), searched.flat),
        (searched.find_line([pattern]), searched.lines),
    ):
        match = re.search(pattern.encode(), within, re.MULTILINE)
        assert found == (match and match.start()), pattern


@settings(max_examples=300)
@given(st.data())
def test_no_match_lacks_the_keywords(draw):
    pattern = draw.draw(st.sampled_from(sorted(KEYWORDS)))
    assert_same(pattern, draw.draw(st.from_regex(pattern, alphabet=st.characters(codec="ascii"))))


def test_no_match_in_a_sample_lacks_them():
    for _, content, _ in pastes.samples("logs"):
        for pattern in KEYWORDS:
            assert_same(pattern, content)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("no kernel image\nis available for execution", "no-kernel-image"),
        ("OOM when allocating tensor with shape[9] on /device:CPU:0 by allocator cpu", "healthy"),
        ("W a.cc:1] TF-TRT Warning: Could not find TensorRT", "healthy"),
        ("loss: nan", "unknown"),
    ],
)
def test_a_message_can_lie_across_two_blocks(monkeypatch, message, cause):
    content = f"Num GPUs Available: 1\n{STEP * 70}{message}\n{STEP * 70}"
    start = content.index(message)
    for size in range(start - 2, start + len(message) + 2, 3):
        monkeypatch.setattr(search, "BLOCK", size)
        assert [found.id for found in log.diagnose(content).causes] == [cause], size
