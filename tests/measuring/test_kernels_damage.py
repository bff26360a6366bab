import os
import struct
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fatbins
from tfgpu.measuring import kernels
from tfgpu_cli.errors import InputError, TfgpuError

GROUPS = [
    {"sm": [35, "90a"], "ptx": ["90a"], "compression": compression}
    for compression in fatbins.COMPRESSIONS
]
ELF = fatbins.elf({".rodata": fatbins.containers(GROUPS), ".nv_fatbin": fatbins.containers(GROUPS)})
LIBRARIES = {
    "ELF": ELF,
    "ELF, no section table": fatbins.elf({".nv_fatbin": fatbins.containers(GROUPS)}, table=False),
    "Mach-O": fatbins.macho_library(GROUPS),
    "universal": fatbins.universal(
        fatbins.macho({"__text": b"\xc3"}, bits=32), fatbins.macho_library(GROUPS)
    ),
}
FILES = {"a.so": ELF, "b.so": ELF}
PACKAGES = {
    "wheel": fatbins.wheel(FILES),
    "conda": fatbins.conda(FILES),
    "tar.bz2": fatbins.tar_bz2(FILES),
}
SOUND = LIBRARIES | PACKAGES


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("damage") / "file"


def read(path, data):
    path.unlink(missing_ok=True)
    path.write_bytes(data)
    return kernels.read(path)


def refusal(path, data):
    with pytest.raises(InputError) as error:
        read(path, data)
    return str(error.value)


def overwritten(data, offset, patch):
    return (data[:offset] + patch + data[offset + len(patch) :])[: len(data)]


def corruptions(data):
    patch = st.binary(min_size=1, max_size=8) | st.sampled_from(
        [b"\0" * 8, b"\xff" * 8, b"\xff\xff\xff\x7f"]
    )
    return st.builds(overwritten, st.just(data), st.sampled_from(range(len(data))), patch)


@pytest.mark.parametrize("kind", SOUND)
@given(data=st.data())
def test_a_cut_file_is_always_refused(path, kind, data):
    length = data.draw(st.sampled_from(range(len(SOUND[kind]))))
    message = refusal(path, SOUND[kind][:length])
    assert message.startswith(str(path))
    assert message.endswith("it again.")


@pytest.mark.parametrize("kind", LIBRARIES)
@given(data=st.data())
def test_a_corrupt_library_is_refused_or_gains_no_container(path, kind, data):
    (sound,) = read(path, LIBRARIES[kind])
    try:
        libraries = read(path, data.draw(corruptions(LIBRARIES[kind])))
    except InputError as error:
        assert str(error).endswith("it again.")
    else:
        assert sum(library.containers for library in libraries) <= sound.containers


@pytest.mark.parametrize("kind", PACKAGES)
@given(data=st.data())
def test_a_corrupt_package_is_refused_or_gives_the_same_kernels(path, kind, data):
    sound = read(path, PACKAGES[kind])
    try:
        libraries = read(path, data.draw(corruptions(PACKAGES[kind])))
    except InputError as error:
        assert str(error).endswith("it again.")
    else:
        assert libraries == sound


@pytest.mark.parametrize(
    ("record", "offset", "patch"),
    [(b"PK\x01\x02", 32, b"\xff"), (b"PK\x01\x02", 16, bytes(8)), (b"PK\x05\x06", 8, bytes(8))],
    ids=["a comment over the next file", "a file of no bytes", "no files"],
)
def test_a_damaged_list_of_files_does_not_hide_a_library(path, record, offset, patch):
    wheel = PACKAGES["wheel"]
    assert "list of files is incomplete" in refusal(
        path, overwritten(wheel, wheel.index(record) + offset, patch)
    )


def test_a_cut_library_in_a_sound_wheel_is_named(path):
    assert refusal(path, fatbins.wheel({"lib/a.so": ELF[:-1]})).startswith(
        f"lib/a.so in {path} is damaged or cut short"
    )


PLAIN = fatbins.container([60])
PACKED = fatbins.container(ptx=[90])


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        (b"\xff" + PLAIN[1:] + PLAIN, "holds something other than a container"),
        (PLAIN[:-8], "runs past the end of .nv_fatbin"),
        (overwritten(PLAIN, 20, bytes(12)), "has no entry at byte"),
        (overwritten(PLAIN, 24, b"\xff" * 8), "runs past the end of a container"),
        (fatbins.container([5000]), "sm_5000, which is no capability"),
        (overwritten(PACKED, 80, b"\xff" * 16), "does not unpack"),
        (overwritten(PACKED, 72, struct.pack("<Q", 1 << 40)), "claims to be over 128 MB"),
        (fatbins.container_of(fatbins.entry(fatbins.PTX, 90, b"no text")), "names no target"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_container_is_refused_with_its_cause(path, section, cause):
    assert cause in refusal(path, fatbins.elf({".nv_fatbin": section}))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"\n<!DOCTYPE html>", "is a web page"),
        (b"MZ\x90\0", "has another format"),
    ],
)
def test_a_file_of_another_kind_is_refused(path, data, cause):
    assert f"is not a wheel, a conda package or a shared library: it {cause}" in refusal(path, data)


def test_a_missing_file_a_folder_and_a_pipe_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in {
        "missing": "No such file",
        ".": "not a regular file",
        "pipe": "not a regular file",
    }.items():
        with pytest.raises(InputError, match=cause):
            kernels.read(tmp_path / name)


def test_an_unusable_temporary_folder_is_not_blamed_on_the_wheel(path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(path.parent / "missing"))
    with pytest.raises(TfgpuError, match="Set TMPDIR"):
        read(path, fatbins.wheel({"large.so": fatbins.elf({".rodata": bytes(17_000_000)})}))
