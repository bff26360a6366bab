"""What an adapted wheel is held to, with a stand-in for the driver's compiler."""

import platform
import sys

import pytest

import fatbins
from standins import packages
from standins.rehearsal import DRIVER_COMPILER
from tfgpu.measuring.rehearsal import Outcome, adapted, images
from tfgpu.model.capability import Capability

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="for x86_64 Linux"
)

CARD = Capability(3, 0)
SWEEP = "_ZN3cub26DeviceHistogramSweepKernelINS_16DipatchHistogramEEv"
NCCL = fatbins.container([35, 70])


def container(code, target=30):
    ptx = f".version 6.4\n.target sm_{target}\n{code}\n\0".encode()
    return fatbins.container_of(
        fatbins.entry(fatbins.PTX, target, ptx, compression="lz4"),
        fatbins.entry(fatbins.MACHINE_CODE, 35),
    )


@pytest.fixture
def assembler(tmp_path):
    (tmp_path / "compiler.so").write_bytes(packages.library("compiler.so", DRIVER_COMPILER))
    return images.Assembler([], tmp_path / "assembled", tmp_path / "compiler.so")


@pytest.fixture
def assemble(assembler, tmp_path):
    def run(*containers):
        (tmp_path / "wheel.so").write_bytes(fatbins.elf({".nv_fatbin": b"".join(containers)}))
        return adapted.assemble_all([tmp_path / "wheel.so"], CARD, assembler)

    return run


def test_every_container_is_assembled_and_cubs_kernels_are_named(assemble, assembler):
    cub = container(f".visible .entry {SWEEP}()\n.visible .entry _ZN3cub11EmptyKernelIvEEvv()")
    assert assemble(container("ld.global.f32"), NCCL, cub) == {"DeviceHistogramSweepKernel"}
    assert len(list(assembler.cache.iterdir())) == 2


@pytest.mark.parametrize(
    ("last", "said"),
    [
        (container("ld.global.nc.f32"), "INVALID_PTX: Instruction 'ld.nc' requires .target sm_32"),
        (
            container("", target=35),
            "NO_BINARY_FOR_GPU: wheel.so has a container that was not adapted",
        ),
    ],
)
def test_one_bad_container_is_a_refusal_every_time(assemble, last, said):
    for _ in range(2):
        with pytest.raises(images.RefusalError, match=said):
            assemble(container("ld.global.f32"), last)


@pytest.mark.parametrize(
    ("containers", "said"), [([NCCL], "no PTX for 3.0"), ([container("crash")], "with -6")]
)
def test_a_crash_of_the_compiler_or_nothing_to_assemble_proves_nothing(assemble, containers, said):
    with pytest.raises(images.GapError, match=said):
        assemble(*containers)


def test_ptx_that_differs_only_in_nvccs_private_names_is_assembled_once(assemble, assembler):
    name = ".global .u32 _INTERNAL_61_tmpxft_{}_00000000_11_diag_op_cpp1_ii_{}4mask = {};"
    for parts in [
        ("0000170f", "e2aafc23", 1),
        ("00002a19", "d56ff8a2", 1),
        ("0000170f", "e2aafc23", 2),
    ]:
        assemble(container(name.format(*parts)))
    assert len(list(assembler.cache.iterdir())) == 2


def test_a_compiler_that_does_not_know_the_card_is_not_held_against_the_stack(assembler):
    with pytest.raises(images.GapError, match="not defined for option"):
        assembler.assemble(b".target sm_20", Capability(2, 0), "")


def outcome(*launches):
    lines = [
        f"rehearsal: launch {kernel} with grid 8,1,1, block {block},1,1"
        for kernel, block in launches
    ]
    return Outcome("\n".join(["rehearsal: workload sum", "rehearsal: workload histogram", *lines]))


@pytest.mark.parametrize(
    ("launches", "failure"),
    [
        ([(SWEEP, 128), ("fill", 64)], None),
        (
            [("fill", 64), (SWEEP, 512)],
            "in histogram, only the adapted wheel launches DeviceHistogramSweepKernel "
            "with grid 8,1,1, block 512,1,1",
        ),
        (
            [("fill", 64), ("fill", 64), (SWEEP, 128)],
            "in histogram, only the adapted wheel launches fill with grid 8,1,1, block 64,1,1",
        ),
        (
            [(SWEEP, 128)],
            "in histogram, only the official wheel launches fill with grid 8,1,1, block 64,1,1",
        ),
    ],
)
def test_the_launches_have_to_be_the_official_ones_in_any_order(launches, failure):
    result = adapted.compare(
        outcome(("fill", 64), (SWEEP, 128)), outcome(*launches), {"DeviceHistogramSweepKernel"}
    )
    assert (result.failure, result.gap) == (failure, None)


def test_a_kernel_of_cubs_that_no_workload_reaches_leaves_no_verdict():
    same = outcome((SWEEP, 128))
    result = adapted.compare(same, same, {"DeviceHistogramSweepKernel", "DeviceScanKernel"})
    assert result.gap == "no workload launches CUB's DeviceScanKernel"
