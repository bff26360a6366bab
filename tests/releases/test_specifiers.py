"""Specifiers are read without `packaging`, and have to mean what they mean to pip."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from tfgpu_cli.releases import Specifier, sort_key

digit = st.sampled_from(["0", "1", "2", "10"])
RELEASES = [
    f"{major}.{minor}.{patch}{post}"
    for major in "12"
    for minor in (0, 1, 2, 10)
    for patch in "012"
    for post in ("", ".post1")
]
suffix = st.sampled_from(
    ["", "", "", ".*", "rc1", "-beta1", "a0", ".post0", ".post1", ".dev3", ".post1.dev0"]
)
version = st.builds(
    lambda numbers, end: ".".join(numbers) + end, st.lists(digit, min_size=1, max_size=4), suffix
)
operator = st.sampled_from(["==", "!=", "~=", "<", "<=", ">", ">=", "===", "== ", ">=v"])
specifier = st.lists(st.builds(str.__add__, operator, version), min_size=1, max_size=2).map(
    ", ".join
)


@given(specifier.filter(lambda text: not ("===" in text and "*" in text)))
@settings(max_examples=500)
def test_a_specifier_allows_the_releases_that_pip_allows(text):
    try:
        expected = SpecifierSet(text)
    except InvalidSpecifier:
        with pytest.raises(ValueError, match="not a version specifier"):
            Specifier(text)
    else:
        assert [release for release in RELEASES if release in Specifier(text)] == list(
            expected.filter(RELEASES)
        )


def test_releases_are_ordered_as_pip_orders_them():
    assert sorted(set(RELEASES), key=sort_key) == sorted(RELEASES, key=Version)


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ("2.1", ["2.1.0", "2.1.0.post1", "2.1.1"]),
        ("2.1.*", ["2.1.0", "2.1.0.post1", "2.1.1"]),
        ("==2.1", ["2.1.0"]),
        ("2.1.0", ["2.1.0"]),
        ("V2.1.0.post1", ["2.1.0.post1"]),
        ("1", ["1.15.5"]),
    ],
)
def test_without_an_operator_two_numbers_name_a_series_and_three_a_release(text, allowed):
    releases = ["1.15.5", "2.1.0", "2.1.0.post1", "2.1.1", "2.10.0"]
    assert [release for release in releases if release in Specifier(text)] == allowed


@pytest.mark.parametrize(
    "text", ["", ",", "latest", "2,8", "=>2.4", ">=2.4 <2.11", "2.8.", "==", "٢.٨", "9" * 5000]
)
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="not a version specifier"):
        Specifier(text)
