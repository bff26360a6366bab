"""The doctor skips a pattern whose keywords a log lacks, so every match has to have them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfgpu.writing.keywords import keywords


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"out of memory", [[" memory", " of ", "out "]]),
        (r"\bGPUs?\b", [[" gpu "], [" gpus "]]),
        (r"lib(?:cuda|cudnn)\.so", [["libcuda ", " so"], ["libcudnn ", " so"]]),
        (r"code \d{1,3}: .{0,80}failed", [["failed", "code "]]),
        (r"(?<!not )[Ff]ound(?! nothing)", [["found"]]),
        (r"a[^)|]b", [["a", "b"]]),
        (r"\[\]", [["[]"]]),
    ],
)
def test_a_pattern_gives_the_words_that_it_asks_for(pattern, expected):
    assert keywords(pattern) == expected


ATOMS = st.sampled_from(
    [*"abC1 :,.", r"\.", r"\d", r"\w", r"\s", r"\x61", r"\|", "[ab]", "[^a]", "[0-9]", "[]a-c]"]
)
REPEATS = st.sampled_from(["", "", "", "?", "??", "{0}", "{2}", "{,1}", "{1,2}", "{0,2}?"])


def groups_of(parts):
    sequences = st.lists(st.tuples(parts, REPEATS).map("".join), max_size=3).map("".join)
    return st.lists(sequences, min_size=1, max_size=2).map(lambda ways: f"(?:{'|'.join(ways)})")


@given(pattern=groups_of(st.recursive(ATOMS, groups_of, max_leaves=4)), data=st.data())
def test_every_match_has_the_words_of_one_list(pattern, data):
    match = data.draw(st.from_regex(re.compile(pattern, re.ASCII), fullmatch=True))
    lower_case = re.sub("[A-Z]", lambda letter: letter[0].lower(), match)
    letters = re.sub("[^a-z]", " ", lower_case)
    assert any(
        all(word in letters or word in lower_case for word in words) for words in keywords(pattern)
    )
