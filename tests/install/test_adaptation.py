"""Adapting a wheel for 3.0, on a small library whose patched machine code really runs."""

import ctypes
import io
import json
import os
import re

import lz4.block
import pytest
from hypothesis import given
from hypothesis import strategies as st

from standins import kepler
from standins.kepler import FRAMEWORK, MAIN
from standins.source import Installer
from tfgpu.measuring.kernels import elf, fatbin
from tfgpu.measuring.kernels.span import Span
from tfgpu_keg.checksums import Checksums, checksum
from tfgpu_keg.kepler import wheel
from tfgpu_keg.kepler.elf import UnexpectedError
from tfgpu_keg.kepler.lz4 import Lz4

STACK = "2.2.3-cuda10.1"


def unpack(folder, **changed):
    """As uv does it: each file is a hard link into a cache."""
    for name, data in (kepler.files() | changed).items():
        cached = folder / "cache" / name
        installed = folder / "site" / name
        for path in (cached, installed):
            path.parent.mkdir(parents=True, exist_ok=True)
        cached.write_bytes(data.encode() if isinstance(data, str) else data)
        os.link(cached, installed)
    (folder / "conda/lib").mkdir(parents=True)
    (folder / "conda" / wheel.LZ4).symlink_to(kepler.LZ4)
    return folder / "site"


def adapt(site, pins=None):
    return wheel.adapt(site, site.parent / "conda", Checksums(), pins)


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def first_container(library):
    sections = elf.sections(Span.whole(io.BytesIO(library)))
    entries = fatbin.single(next(section for section in sections if section.name == ".nv_fatbin"))
    return [(entry.is_ptx, str(entry.capability), entry.code()) for entry in entries]


@pytest.fixture
def site(tmp_path):
    adapt(unpack(tmp_path))
    return tmp_path / "site"


def ask(library, function, target):
    """The status, ptxVersion and binaryVersion. The answer starts out as 30, 30."""
    answer = (ctypes.c_int * 10)(*[30] * 10)
    return (
        getattr(ctypes.CDLL(library), function)(answer, ctypes.c_long(target)),
        answer[8],
        answer[9],
    )


def test_the_ptx_for_3_5_becomes_ptx_with_nothing_that_3_0_lacks(site):
    is_ptx, capability, code = first_container((site / MAIN).read_bytes())[1]
    assert (is_ptx, capability) == (True, "3.0") and re.search(rb"\n}\n *\0$", code)
    assert (
        b".target sm_30\n" in code
        and b"ld.global.f32 %f1" in code
        and b"{ ld.global.v2.u32 {%r1" in code
    )
    assert b"atom.global.cas.b64 found, [%rd10], seen, larger;" in code
    assert not re.search(rb"sm_35|\.nc|atom\.global\.max", code)


def test_a_second_card_keeps_its_own_code(site):
    before = first_container(kepler.files()[MAIN])
    after = first_container((site / MAIN).read_bytes())
    assert [entry[:2] for entry in before if entry not in after] == [(True, "3.5")]
    assert len(after) == len(before)


@pytest.mark.parametrize("function", ["ask", "ask_from_afar"])
def test_cub_is_told_35_for_a_rewritten_kernel_and_the_truth_otherwise(site, function):
    assert ask(site.parent / "cache" / MAIN, function, 30) == (0, 30, 30)
    assert [ask(site / MAIN, function, target) for target in (30, 35, 61)] == [
        (0, 35, 30),
        (0, 35, 35),
        (0, 61, 61),
    ]
    assert ask(site / MAIN, function, -1) == (98, 30, 30)


def test_xla_offers_no_device_and_no_error(site):
    def status(library):
        answer = ctypes.c_char_p(b"unset")
        ctypes.CDLL(library)._ZN10tensorflow19XlaGpuDeviceFactory13CreateDevicesEv(
            ctypes.byref(answer)
        )
        return answer.value

    assert (
        status(site.parent / "cache" / MAIN).startswith(b"no supported devices")
        and status(site / MAIN) is None
    )


def test_tensorflow_lists_3_0_among_its_capabilities(site):
    assert (site / FRAMEWORK).read_bytes() == kepler.files()[FRAMEWORK].replace(
        b"\x003.5\x00", b"\x003.0\x00"
    )


def test_the_caches_copy_is_never_changed(site):
    assert all(
        (site.parent / "cache" / name).read_bytes() == kepler.files()[name]
        for name in (MAIN, FRAMEWORK)
    )


def test_every_machine_gets_the_pinned_bytes_and_a_second_run_changes_nothing(tmp_path):
    pins = adapt(unpack(tmp_path / "maintainer"))
    site = unpack(tmp_path / "user")
    assert adapt(site, pins) == pins and adapt(site, pins) == []
    assert {pin["file"]: pin["sha256"] for pin in pins} == {
        name: checksum(site / name) for name in (MAIN, FRAMEWORK)
    }


@pytest.mark.parametrize(
    ("key", "said"), [("original", "not the file of the official"), ("sha256", "not come out")]
)
def test_anything_but_the_pinned_input_and_result_changes_no_file(tmp_path, key, said):
    pins = adapt(unpack(tmp_path / "maintainer"))
    site = unpack(tmp_path / "user")
    pins[-1][key] = "0" * 64
    before = contents(site)
    with pytest.raises(UnexpectedError, match=said):
        adapt(site, pins)
    assert contents(site) == before


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        (
            MAIN,
            b"cudaFuncGetAttributes\0",
            b"cudaFuncGetSomething_\0",
            "lacks cudaFuncGetAttributes",
        ),
        (MAIN, b"\x50\xed\x55\xba", b"\0\0\0\0", "no container of kernels"),
        (FRAMEWORK, b"\x003.5\x00", b"\x005.0\x00", "list of capabilities"),
    ],
)
def test_a_wheel_of_another_build_is_refused_with_the_cause(tmp_path, file, old, new, said):
    with pytest.raises(UnexpectedError, match=said):
        adapt(
            unpack(
                tmp_path, **{file: kepler.files()[file].replace(old, new.ljust(len(old), b"\0"))}
            )
        )


@given(
    st.lists(st.sampled_from([b"ld.global ", b"%r1", b"P", b"`", b"\xf0", b";\n"]), min_size=1),
    st.integers(0, 800),
)
def test_a_block_fills_its_room_and_unpacks_to_the_text_with_spaces(words, spare):
    text = b"".join(words)
    room = len(lz4.block.compress(text, mode="high_compression", store_size=False)) + 2 + spare
    block, size = Lz4(str(kepler.LZ4)).pack(text, room)
    assert room - len(block) in (0, 1)
    assert lz4.block.decompress(block, uncompressed_size=size) == text.ljust(size - 1) + b"\0"


@pytest.fixture(scope="module")
def world(new_world):
    world = new_world()
    kepler.add_stack(world)
    world.render()
    return world


def install(world, folder, cards, **options):
    installer = Installer(world.tap, folder, world.mirrors)
    return installer.run(STACK, cards, {}, compile=False, **options), installer.keg


def test_the_rules_give_it_to_3_0_adapted_and_to_5_0_as_it_is_despite_nccl(world):
    (row,) = json.loads((world.tap / "lib/data/verdicts.json").read_text())["stacks"]
    cells = {card: row["verdicts"][card] for card in ("3.0", "3.5", "5.0")}
    assert [
        (cell.get("why"), cell.get("adapted"), cell.get("compiles")) for cell in cells.values()
    ] == [
        (None, True, True),
        (None, None, None),
        (None, None, True),
    ]


@pytest.mark.parametrize(
    ("cards", "key"), [("3.0", "sha256"), ("3.0 5.2", "sha256"), ("3.5", "original")]
)
def test_a_keg_has_the_bytes_that_the_lock_pins_for_its_cards(world, tmp_path, cards, key):
    _, keg = install(world, tmp_path, cards)
    site = next(keg.glob("libexec/lib/python*/site-packages"))
    pins = json.loads((world.matrix / f"locks/{STACK}.json").read_text())["adapted"]
    assert {pin["file"]: pin[key] for pin in pins} == {
        name: checksum(site / name) for name in (MAIN, FRAMEWORK)
    }
    plan = json.loads((keg / "tfgpu-plan.json").read_text())
    assert plan["adapted"] == ("adapted wheel" in plan["title"]) == (key == "sha256")


def test_a_result_that_differs_from_the_lock_stops_the_install(world, tmp_path):
    path = world.tap / f"matrix/locks/{STACK}.json"
    text = path.read_text()
    path.write_text(text.replace(json.loads(text)["adapted"][-1]["sha256"], "0" * 64))
    try:
        said, _ = install(world, tmp_path, "3.0", fails=True)
    finally:
        path.write_text(text)
    assert (
        "cannot be adapted for this card" in said
        and "brew update" in said
        and "Traceback" not in said
    )
