import gzip
import io
import json
import lzma
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from rich.console import Console

import fatbins
from tfgpu.measuring import kernels
from tfgpu.measuring.kernels import Group, Library, Ptx
from tfgpu.model.capability import Capability
from tfgpu.model.version import Version

SAMPLES = Path(__file__).parents[1] / "samples" / "kernels"
GROUPS = [
    {"sm": [35, 120], "containers": 1},
    {"sm": [50, 35], "ptx": [80], "version": "7.8", "containers": 3},
]


def cards(*numbers):
    return tuple(Capability.from_number(number) for number in numbers)


def ptx(number, version, exact=False, family=False):
    return Ptx(Capability.from_number(number), Version.parse(version), exact, family)


EXPECTED = (Group(cards(35, 50), (ptx(80, "7.8"),), 3), Group(cards(35, 120), (), 1))


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "file").write_bytes(data)
        return kernels.read(tmp_path / "file")

    return read


def printed(libraries):
    console = Console(file=io.StringIO(), width=120)
    console.print(kernels.report(libraries))
    return [" ".join(line.split()) for line in console.file.getvalue().splitlines()]


LIBRARIES = {
    "ELF": fatbins.elf_library(GROUPS),
    "ELF, 32 bits": fatbins.elf({".nv_fatbin": fatbins.containers(GROUPS)}, bits=32),
    "ELF, no section table": fatbins.elf({".nv_fatbin": fatbins.containers(GROUPS)}, table=False),
    "Mach-O": fatbins.macho_library(GROUPS),
    "Mach-O, 32 bits": fatbins.macho({"__nv_fatbin": fatbins.containers(GROUPS)}, bits=32),
    "universal": fatbins.universal(
        fatbins.macho({"__nv_fatbin": fatbins.container([20])}, bits=32),
        fatbins.macho_library(GROUPS),
    ),
}


@pytest.mark.parametrize("kind", LIBRARIES)
def test_a_library_gives_its_containers_in_groups_with_the_largest_first(read, kind):
    assert read(LIBRARIES[kind]) == (Library("file", EXPECTED),)


PACKAGES = {
    "wheel": fatbins.wheel,
    "conda": fatbins.conda,
    "tar.bz2": fatbins.tar_bz2,
    "tar.gz": lambda files: gzip.compress(fatbins.tar(files)),
    "tar.xz": lambda files: lzma.compress(fatbins.tar(files), preset=0),
}


@pytest.mark.parametrize("kind", PACKAGES)
def test_a_package_gives_the_libraries_that_have_kernels_whatever_their_names(read, kind):
    files = {
        "lib/z.dat": fatbins.elf_library(GROUPS),
        "lib/a.dylib": fatbins.macho_library(GROUPS),
        "lib/cpu_only.so": fatbins.elf({".text": b"\xc3"}),
        "lib/linker_script.so": b"INPUT(libz.so.1)",
        "Main.class": b"\xca\xfe\xba\xbe\0\0\0\x34",
        "empty": b"",
    }
    assert read(PACKAGES[kind](files)) == (
        Library("lib/a.dylib", EXPECTED),
        Library("lib/z.dat", EXPECTED),
    )


def test_a_link_to_a_library_is_not_a_second_library(read):
    package = fatbins.conda(
        {"lib/libx.so.1": fatbins.elf_library(GROUPS)}, links={"lib/libx.so": "libx.so.1"}
    )
    assert [library.name for library in read(package)] == ["lib/libx.so.1"]


@pytest.mark.parametrize("padding", [*range(124, 140), 3_000_001])
def test_generated_kernels_are_found_among_other_data(read, padding):
    data = b"x" * padding + fatbins.container([60]) + b"more" + fatbins.container([60])
    assert read(fatbins.elf({".rodata": data}))[0].groups == (Group(cards(60), (), 2),)


def test_the_signature_alone_is_not_a_container(read):
    assert read(fatbins.elf({".text": fatbins.container([60])[:8] + b"\x90" * 64})) == ()


@pytest.mark.parametrize("build", [fatbins.elf, fatbins.macho])
def test_the_leftovers_of_a_device_link_are_left_out(read, build):
    library = build(
        {"__nv_relfatbin": fatbins.container(ptx=[90]), "__nv_fatbin": fatbins.container([60])}
    )
    assert read(library)[0].groups == (Group(cards(60), (), 1),)


def test_containers_that_no_driver_can_run_are_left_out(read):
    data = fatbins.container_of() + fatbins.container_of(fatbins.entry(fatbins.LINK_TIME_CODE, 80))
    assert read(fatbins.elf({".nv_fatbin": data})) == ()


@pytest.mark.parametrize("compression", fatbins.COMPRESSIONS)
def test_a_suffix_that_only_the_ptx_text_has_is_seen(read, compression):
    (library,) = read(
        fatbins.elf_library([{"ptx": [90, "90a", "100f"], "compression": compression}])
    )
    assert library.groups[0].ptx == (
        ptx(90, "8.5"),
        ptx(90, "8.5", True),
        ptx(100, "8.5", True, True),
    )


@pytest.mark.parametrize(
    ("sample", "version"), [("twice-nvcc12.fatbin", "8.8"), ("twice-nvcc13.fatbin", "9.0")]
)
def test_what_nvcc_wrote_has_the_targets_that_it_was_given(read, sample, version):
    (library,) = read(fatbins.elf({".nv_fatbin": (SAMPLES / sample).read_bytes()}))
    modules = ptx(75, version), ptx(90, version, True), ptx(100, version, True, True)
    assert library.groups == (Group(cards(75, 90, 100), modules, 1, exact_sm=cards(90)),)


@pytest.mark.parametrize(
    ("group", "served"),
    [
        ({"sm": [86]}, [86, 89]),
        ({"sm": ["100a"]}, [100]),
        ({"sm": ["100f"]}, [100, 103]),
        ({"sm": [100, "100a"]}, [100, 103]),
        ({"ptx": [90]}, [90, 100, 103, 120]),
        ({"ptx": ["90a"]}, [90]),
        ({"ptx": ["100f"]}, [100, 103]),
    ],
)
def test_a_group_serves_the_cards_that_nvidia_documents(read, group, served):
    (library,) = read(fatbins.elf_library([group]))
    assert [
        card.number
        for card in cards(80, 86, 89, 90, 100, 103, 120)
        if library.groups[0].serves(card)
    ] == served


def test_a_large_library_is_not_held_in_memory(tmp_path):
    library = fatbins.elf({".rodata": bytes(64_000_000), ".nv_fatbin": fatbins.container([60])})
    (tmp_path / "large.whl").write_bytes(fatbins.wheel({"large.so": library}, zipfile.ZIP_STORED))
    tracemalloc.start()
    try:
        libraries = kernels.read(tmp_path / "large.whl")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert libraries == (Library("large.so", (Group(cards(60), (), 1),)),)
    assert peak < 32_000_000


def test_the_summary_is_json_with_capabilities_in_numeric_order(read):
    summary = json.loads(json.dumps(kernels.summary(read(fatbins.elf_library(GROUPS)))))
    totals = {"sm": ["3.5", "5.0", "12.0"], "ptx": ["8.0"], "served": ["3.5", "12.0"]}
    module = {"capability": "8.0", "version": "7.8", "exact": False, "family": False}
    groups = [
        {"containers": 3, "sm": ["3.5", "5.0"], "exact_sm": [], "ptx": [module]},
        {"containers": 1, "sm": ["3.5", "12.0"], "exact_sm": [], "ptx": []},
    ]
    assert summary == {
        **totals,
        "in_every_library": ["3.5", "5.0", "12.0"],
        "libraries": [{"name": "file", **totals, "groups": groups}],
    }


def test_a_card_that_one_library_alone_has_code_for_is_shown_as_such(read):
    files = {
        "[red]ops.so": fatbins.elf_library([{"sm": [75], "containers": 9}]),
        "other.so": fatbins.elf_library([{"sm": [61, 75]}]),
    }
    libraries = read(fatbins.wheel(files))
    summary, lines = kernels.summary(libraries), printed(libraries)
    assert summary["sm"] == ["6.1", "7.5"]
    assert summary["served"] == ["7.5"]
    assert summary["in_every_library"] == ["7.5"]
    assert lines[0] == "[red]ops.so"
    assert lines[-5:] == [
        "All 2 libraries",
        "Every container serves: 7.5",
        "Only some serve: 6.1 (1 of 10)",
        "Containers with PTX for cards after 7.x: 0 of 10",
        "Every library has some machine code for: 7.5",
    ]


def test_the_report_shows_ptx_that_later_cards_cannot_use(read):
    groups = [
        {"sm": [80], "ptx": ["90a"], "version": "8.0", "containers": 4},
        {"sm": [80, "90a"], "ptx": [90]},
    ]
    assert printed(read(fatbins.elf_library(groups)))[-5:] == [
        "4 8.0 9.0a (8.0)",
        "1 8.0 9.0a 9.0 (8.5)",
        "Every container serves: 8.0 9.0",
        "Of those, only by compiling PTX: 9.0",
        "Containers with PTX for cards after 9.x: 1 of 5",
    ]


def test_a_package_without_kernels_says_so(read):
    libraries = read(fatbins.wheel({}))
    assert kernels.summary(libraries) == {
        "sm": [],
        "ptx": [],
        "served": [],
        "in_every_library": [],
        "libraries": [],
    }
    assert printed(libraries)[0].startswith("No GPU kernels")
