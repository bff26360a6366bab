from dataclasses import dataclass, field

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfgpu.errors import MatrixError
from tfgpu.files import document
from tfgpu.files.document import Entries, Items, Record
from tfgpu.files.yaml_tree import NOWHERE, Location, Problems
from tfgpu.model.version import Version


@dataclass(frozen=True)
class Entry(Record):
    python: Version
    notes: Items[str] = ()
    avx: bool = False
    instead: str | None = None
    where: Location = NOWHERE


@dataclass(frozen=True)
class File(Record):
    entries: Entries[str, Entry] = field(default_factory=dict)


def read(tmp_path, content):
    path = tmp_path / "m.yaml"
    if isinstance(content, str):
        content = content.encode()
    path.write_bytes(content)
    problems = Problems()
    result = document.read(path, File, problems)
    problems.raise_any()
    return result


def problems_of(tmp_path, content):
    with pytest.raises(MatrixError) as error:
        read(tmp_path, content)
    return [problem.removeprefix(f"{tmp_path}/") for problem in error.value.problems]


PLAIN = "format: 1\n# a comment\nentries:\n  a:\n    python: 3.10  # another\n"


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace("3.10", '"3.10"'),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n").encode("utf-16"),
        PLAIN.rstrip(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    entry = read(tmp_path, content).entries["a"]
    assert (str(entry.python), entry.where.line) == ("3.10", 4)


def test_merge_keys_copy_and_own_keys_win(tmp_path):
    file = read(
        tmp_path,
        "format: 1\nentries:\n  a: &a {python: 3.8, notes: one}\n  b: {<<: *a, python: 3.9}\n",
    )
    assert (str(file.entries["b"].python), file.entries["b"].notes) == ("3.9", ("one",))


def test_every_problem_is_reported_at_once_with_its_line(tmp_path):
    content = """\
format: 1
entries:
  a:
    pyton: 3.8
  b: {python: three, avx: maybe}
  b: {python: 3.8}
"""
    assert problems_of(tmp_path, content) == [
        "m.yaml:3: a lacks python",
        "m.yaml:4: unknown key 'pyton'; did you mean 'python'?",
        "m.yaml:5: avx: 'maybe' is neither true nor false",
        "m.yaml:5: python: 'three' is not a version; write numbers and dots, as in 2.14.1",
        "m.yaml:6: duplicate key 'b' (first on line 5); keep one",
    ]


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ("a: {python: }", "python: has no value; give it one, or remove the key"),
        ("a: {python: [3.8]}", "python: must be one value; quote it if it starts with '{' or '['"),
        ("a: {python: 3.8, notes: [[x]]}", "notes: must be one value; quote it"),
        ("a: {python: 3.8, where: here}", "unknown key 'where'"),
        ("a: 3.8", "a: must hold `key: value` lines"),
        ("a:", "a lacks python"),
    ],
)
def test_a_value_of_the_wrong_shape_is_reported_in_plain_words(tmp_path, entry, problem):
    (found,) = problems_of(tmp_path, f"format: 1\nentries:\n  {entry}\n")
    assert found.startswith(f"m.yaml:3: {problem}")


@pytest.mark.parametrize("blank", ["", '""', "' '", "  # to do"])
def test_optional_text_that_is_left_blank_is_an_error_and_null_is_none(tmp_path, blank):
    assert problems_of(tmp_path, f"{PLAIN}    instead: {blank}\n") == [
        "m.yaml:6: instead: has no value; give it one, or remove the key"
    ]
    assert read(tmp_path, f"{PLAIN}    instead: null\n").entries["a"].instead is None


BOMB = "format: 1\na0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("entries: {}\n", "start it with `format: 1`"),
        ("format: 2\n", "upgrade tfgpu"),
        ("format: 1\nentries:\n\ta: 1\n", "m.yaml:3: not valid YAML"),
        ("format: 1\n---\nformat: 1\n", "m.yaml:2: a second document"),
        ("format: 1\nentries: &a {b: *a}\n", "*a names no anchor"),
        ("format: 1\n# caf\xe9\n".encode("cp1252"), "m.yaml:2: is not UTF-8"),
        ("format: 1\n\0", "m.yaml:2: is not UTF-8"),
        pytest.param("format: 1\n" + "#" * 5_000_000, "is over 5 MB", id="large"),
        pytest.param("format: 1\nentries: " + "[" * 100_000, "more than 20 levels", id="deep"),
        pytest.param(BOMB, "aliases repeat over 100,000 values", id="aliases"),
    ],
)
def test_an_unreadable_file_is_refused_with_the_cause(tmp_path, content, cause):
    assert cause in "\n".join(problems_of(tmp_path, content))


@given(
    st.lists(
        st.sampled_from([*"[]{}:,-?&*!|>'\"#% \n\t", "a", "<<", "python", "3.8", "\n  "]),
        max_size=25,
    )
)
def test_any_text_gives_a_result_or_problems_with_a_line(tmp_path_factory, pieces):
    folder = tmp_path_factory.mktemp("fuzz")
    try:
        assert isinstance(read(folder, "format: 1\nentries: " + "".join(pieces)), File)
    except MatrixError as error:
        assert all(problem.startswith(f"{folder}/m.yaml:") for problem in error.problems)
