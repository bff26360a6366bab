"""No secret and no control character gets through, and ordinary text is left as it is."""

import io
import json
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfgpu_cli import console
from tfgpu_stack.redaction import clean, clean_json
from tfgpu_stack.switches import is_on


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://ann:s3cret@example.org/simple", "https://****@example.org/simple"),
        ("https://s3cret@example.org:8443/", "https://****@example.org:8443/"),
        ("https://s3cret:@nexus/simple", "https://****@nexus/simple"),
        ("http://ann:s3cret@127.0.0.1:80/a", "http://****@127.0.0.1:80/a"),
        ("http://ann:s3cret@[::1]:80/a", "http://****@[::1]:80/a"),
        ("git+https://s3cret@example.org/a/b@v1.0", "git+https://****@example.org/a/b@v1.0"),
        ("https://ann@corp.com:s3cret@example.org/", "https://****@example.org/"),
        ("https://ann:s3@c/r#e?t@example.org/", "https://****@example.org/"),
        ("https://ann:12/s3cret@example.org/", "https://****@example.org/"),
        ("https://s3/cret==@example.org/", "https://****@example.org/"),
        ("https://ann:s3 cret@example.org/", "https://****@example.org/"),
        ("https://ann:s3cret@[broken/simple", "https://****@[broken/simple"),
        ('Cannot read "https://ann:s3cret".', 'Cannot read "https://****".'),
        ("https:/s3cret@example.org", "https:/****@example.org"),
        ("https:///s3cret@example.org", "https://****@example.org"),
        ("https//ann:s3cret@nexus/", "https//****@nexus/"),
        ("-i ann:s3cret@example.org/simple", "-i ****@example.org/simple"),
        ("https:/\0/ann:s3\x1b[0mcret@example.org", "https://****@example.org"),
        ("http://a:b@one.org,http://c:d@two.org", "http://****@one.org,http://****@two.org"),
        ("(https://example.org/a?sig=s3&b=cret)", "(https://example.org/a?sig=****&b=****)"),
        ("https://example.org/a?s3cret==#egg=b", "https://example.org/a?****#egg=b"),
        ("https://example.org/t/s3-cret/main", "https://example.org/t/****/main"),
        ("https://example.org/conda/t/s3cret", "https://example.org/conda/t/****"),
        ("- example.org/t/s3cret/main", "- example.org/t/****/main"),
        ("with url: /t/s3cret/main?token=s3cret", "with url: /t/****/main?token=****"),
    ],
)
def test_a_secret_is_hidden_and_the_host_stays(text, shown):
    assert clean(text) == shown
    assert clean(shown) == shown


@pytest.mark.parametrize(
    "text",
    [
        "a @ git+https://github.com/a/b@v1.0#egg=a",
        "git+ssh://git@github.com/a/b.git@main",
        "git@github.com:a/b.git",
        "http://127.0.0.1:8080/a/b@v1.0, http://nexus:8081/a and http://[::1]:80/",
        "Cannot reach https://example.org: write to ann@example.org.",
        "file:///opt/t/tensorflow-gpu@2.4/lib",
        "/home/t/project/.venv and org/tfgpu/tensorflow-gpu@2.4",
        "FROM tensorflow/tensorflow:2.4.1@sha256:0123",
        "Is it on? Ask\t\u6a21\u578b, caf\xe9 or caf\udce9.\n",
    ],
)
def test_text_without_a_secret_is_unchanged(text):
    assert clean(text) == text


@pytest.mark.parametrize(
    "control",
    [
        *"\0\a\b\r\x1b\x7f\x85\u202e\u2066\u200f\ud800",
        "\x1b[2J",
        "\x9b2J",
        "\x1b]0;title\a",
        "\x1b]8;;https://example.org\x1b\\",
        "\udc9b",
        "\udce2\udc80\udcae",
    ],
    ids=ascii,
)
def test_a_control_character_or_sequence_is_removed(control):
    assert clean(f"1{control} 2") == "1 2"


@given(st.text(st.one_of(st.sampled_from("\x1b[]\x9b;2J\a\u202e"), st.characters())))
def test_no_text_keeps_a_control_character(text):
    for character in clean(text).replace("\n", "").replace("\t", ""):
        assert unicodedata.category(character) != "Cc"
        assert unicodedata.bidirectional(character) not in ("RLO", "LRO", "RLI", "LRI", "RLE")


@given(st.text("az09%!$&'()*+,;=:@/?#-_.", max_size=8))
def test_no_punctuation_in_a_password_lets_it_through(punctuation):
    shown = clean(f"-i https://ann:LEFT{punctuation}RIGHT@example.org/simple")
    assert "LEFT" not in shown
    assert "RIGHT" not in shown


@pytest.mark.parametrize(
    "piece", ["://", "://a:", "a:", "@a.", "a.", "a", "?a", "/t/", "\x1b]", "\x1b[", "\x9d", "=a."]
)
def test_a_long_hostile_line_is_cleaned(piece):
    """A pattern that took quadratic time would need many minutes for these."""
    line = f"https://{piece * 50_000}@ /t/ {piece * 50_000}\n https://ann:s3cret@example.org"
    assert clean(line).endswith(" https://****@example.org")


def test_keys_and_nested_strings_are_cleaned():
    value = {"a\x1b[2J": [("https://ann:s3cret@example.org", 1, None)]}
    assert clean_json(value) == {"a": [["https://****@example.org", 1, None]]}


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_plain_print_is_filtered_and_only_our_own_colours_survive(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(sys, "stdout", Terminal())
    with console.filtered_output(), console.filtered_output():
        print("https:", "//ann:", "s3cret", "@example.org", sep="")
        print(console.paint("ours\x1b[32m", "red"), "\x1b[31mtheirs", end="")
    assert sys.stdout.getvalue() == "https://****@example.org\n\x1b[31mours\x1b[0m theirs"


def test_json_stays_valid(capsys):
    with console.filtered_output():
        console.print_json({"error": '"https://example.org?a=s3cret"\nann@example.org\x1b[2J'})
    printed = json.loads(capsys.readouterr().out)
    assert printed == {"error": '"https://example.org?a=****"\nann@example.org'}


@pytest.mark.parametrize(
    ("value", "on"),
    [("", False), ("0", False), ("False", False), (" no ", False), ("1", True), ("yes", True)],
)
def test_a_switch_is_off_for_the_words_that_mean_no(monkeypatch, value, on):
    monkeypatch.setenv("TFGPU_SKIP_CHECKS", value)
    assert is_on("TFGPU_SKIP_CHECKS") is on
