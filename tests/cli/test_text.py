"""Reading a file that the user names, and a program's output."""

import os
import random
import select
import signal

import pytest

from tfgpu_cli import process, text
from tfgpu_cli.errors import InputError


@pytest.fixture
def read(tmp_path):
    def run(content):
        (tmp_path / "saved").write_bytes(content)
        return text.read(str(tmp_path / "saved"))

    return run


def sh(script, timeout=30, **options):
    return process.capture(["sh", "-c", script], timeout, **options)


def test_a_file_that_powershell_appended_to_is_read_whole(read):
    assert read(b"one\r\n" + "\ufefftwo\r\n".encode("utf-16-le")).replace(" ", "") == "one\ntwo\n"


def test_utf_32_and_a_cut_off_utf_16_file_are_read(read):
    assert read("\ufeffTesla K80".encode("utf-32-le")) == "Tesla K80"
    assert read("\ufeffTesla K80".encode("utf-16-le")[:-1]) == "Tesla K8 "


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_letters_beyond_ascii_stay_whole(read, encoding):
    path = "/home/jos\xe9/\u6a21\u578b.py"
    assert read(f"\ufeff{path}".encode(encoding)) == path


def test_window_titles_and_spelt_out_colour_codes_are_dropped(read):
    assert read(b"\x1b]0;me@box: ~\aa ^[[32mb^[[0m \\u001b[1mc") == "a b c"


def test_what_is_not_text_or_is_empty_is_refused(read):
    for content in (
        b"\x1f\x8b\x08\x00",
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x02\x80\0\0\x01\xe0",
        random.Random(1).randbytes(2000),
    ):
        with pytest.raises(InputError, match="is not text"):
            read(content)
    for content in (b"", b" \r\n", "\ufeff".encode()):
        with pytest.raises(InputError, match="is empty"):
            read(content)


@pytest.mark.parametrize(
    ("source", "said"),
    [("/no/such", "/no/such: No such file"), ("/", "Is a directory"), ("/dev/zero", "over 64 MB")],
)
def test_what_cannot_be_read_is_named(source, said):
    with pytest.raises(InputError, match=said):
        text.read(source)


def test_a_program_gives_both_streams_as_text_and_its_code():
    result = sh(
        "echo $WORD ${HOME-gone}; printf '\\303\\251\\377' >&2; exit 3",
        env={"WORD": "out", "HOME": None},
    )
    assert result == ("out gone\n", "\xe9\ufffd", 3, False)
    assert sh("cat").returncode == 0, "it does not wait for our input"


def test_a_lone_argument_is_a_program_and_never_a_shell_line():
    result = process.capture(["echo a; echo b"], 30)
    assert (result.stdout, result.returncode, result.timed_out) == ("", None, False)
    assert "No such" in result.stderr


def test_a_time_out_ends_the_programs_children_too(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        assert sh(f"sleep 600 > {tmp_path}/pipe & wait", timeout=1)[2:] == (None, True)
        assert select.select([pipe], [], [], 30)[0]
        assert pipe.read() == b""


def test_a_child_that_keeps_the_pipes_open_does_not_hold_up_the_answer():
    result = sh("sleep 600 & echo $!")
    os.kill(int(result.stdout), signal.SIGKILL)
    assert result.returncode == 0


def test_a_flood_on_both_streams_is_cut_and_does_not_block():
    result = sh("head -c 200000 /dev/zero >&2; head -c 17000000 /dev/zero")
    assert len(result.stdout) == 16 * 1024 * 1024
    assert len(result.stderr) == 200_000
    assert result.returncode == 0
