"""What an adapted wheel is held to, besides the workloads: all its PTX assembles, and its launches are unchanged."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tfgpu.measuring.kernels import elf, fatbin
from tfgpu.measuring.kernels.span import Span
from tfgpu.measuring.rehearsal import images
from tfgpu.measuring.rehearsal.outcome import Outcome
from tfgpu.model.capability import Capability

_CONTAINER = b"\x50\xed\x55\xba"
# EmptyKernel is never launched. CUB only asks for its attributes.
_CUB_KERNEL = r"_ZN3cub\d+(?!EmptyKernel)([A-Za-z]+?Kernel)"


def assemble_all(
    libraries: Iterable[Path], card: Capability, assembler: images.Assembler
) -> set[str]:
    """Assembles every container, since one that fails stops CUDA from starting. Returns their CUB kernels."""

    def assemble(ptx: bytes) -> list[str]:
        assembler.assemble(ptx, card, "")
        return re.findall(r"\.entry " + _CUB_KERNEL, ptx.decode("latin-1"))

    codes = [ptx for library in libraries for ptx in _ptx_of(library, card)]
    if not codes:
        raise images.GapError(f"the wheel holds no PTX for {card}")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return {kernel for kernels in pool.map(assemble, codes) for kernel in kernels}


def compare(official: Outcome, adapted: Outcome, cub_kernels: set[str]) -> Outcome:
    """`adapted`, unless its launches differ from the official wheel's, or leave out one of `cub_kernels`."""
    if not adapted.passed:
        return adapted
    expected, made = launches(official.log), launches(adapted.log)
    for workload in expected | made:
        for word, launch in _differences(expected[workload], made[workload]):
            return Outcome(adapted.log, failure=f"in {workload}, {word} wheel launches {launch}")
    if missed := cub_kernels - set(re.findall("launch " + _CUB_KERNEL, adapted.log)):
        return Outcome(adapted.log, gap=f"no workload launches CUB's {', '.join(sorted(missed))}")
    return adapted


def launches(log: str) -> dict[str, Counter[str]]:
    """Each workload's launches. They are counted and not listed, since TensorFlow's threads take turns."""
    parts = (part.partition("\n") for part in re.split(r"(?m)^rehearsal: workload ", log)[1:])
    return {name: Counter(re.findall(r"rehearsal: launch (.*)", text)) for name, _, text in parts}


def _differences(expected: Counter[str], made: Counter[str]) -> Iterator[tuple[str, str]]:
    for word, surplus in (
        ("only the adapted", made - expected),
        ("only the official", expected - made),
    ):
        yield from ((word, re.sub(rf"^{_CUB_KERNEL}\S*", r"\1", launch)) for launch in surplus)


def _ptx_of(library: Path, card: Capability) -> Iterator[bytes]:
    """A container with no PTX at all is NCCL's, which cannot be adapted, and which CUDA passes over."""
    with library.open("rb") as file:
        for section in (
            each for each in elf.sections(Span.whole(file)) if each.name == ".nv_fatbin"
        ):
            end = 0
            while (start := section.find(_CONTAINER, end)) is not None:
                end = start + 16 + section.unpack("<8xQ", start)[0]
                container = section.part(start, end - start, "a container")
                if any(entry.is_ptx for entry in fatbin.single(container) or ()):
                    try:
                        ptx = images.select(container.head(container.size), card).ptx
                    except images.RefusalError as refusal:
                        raise images.RefusalError(
                            refusal.error, f"{library.name} has a container that was not adapted"
                        ) from None
                    yield from [ptx] if ptx else []
