"""What an adapted wheel is held to, besides the workloads.

All its PTX assembles, and it launches the same kernels as the official wheel.
"""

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
_CONTAINER_HEADER_SIZE = 16
# EmptyKernel is never launched. CUB only asks for its attributes.
_CUB_KERNEL = r"_ZN3cub\d+(?!EmptyKernel)([A-Za-z]+?Kernel)"


def assemble_all(
    libraries: Iterable[Path], card: Capability, assembler: images.Assembler
) -> set[str]:
    """Assemble every container, and return the names of their CUB kernels.

    One container that fails would stop CUDA from starting.
    """

    def assemble(ptx: bytes) -> list[str]:
        assembler.assemble(ptx, card, "")
        return re.findall(r"\.entry " + _CUB_KERNEL, ptx.decode("latin-1"))

    codes = [ptx for library in libraries for ptx in _ptx_of(library, card)]
    if not codes:
        raise images.GapError(f"the wheel holds no PTX for {card}")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return {kernel for kernels in pool.map(assemble, codes) for kernel in kernels}


def compare(official: Outcome, adapted: Outcome, cub_kernels: set[str]) -> Outcome:
    """Return `adapted`, unless its launches differ from `official`'s, or miss a CUB kernel."""
    if not adapted.passed:
        return adapted
    if difference := next(_differences(official.log, adapted.log), None):
        return Outcome(adapted.log, failure=difference)
    if missed := cub_kernels - set(re.findall("launch " + _CUB_KERNEL, adapted.log)):
        return Outcome(adapted.log, gap=f"no workload launches CUB's {', '.join(sorted(missed))}")
    return adapted


def launches(log: str) -> dict[str, Counter[str]]:
    """Return each workload's launches, counted since their order varies with the threads."""
    by_workload = {}
    _, *sections = re.split(r"(?m)^rehearsal: workload ", log)
    for section in sections:
        workload, _, text = section.partition("\n")
        by_workload[workload] = Counter(re.findall(r"rehearsal: launch (.*)", text))
    return by_workload


def _differences(official_log: str, adapted_log: str) -> Iterator[str]:
    """Yield a sentence for each launch that only one of the wheels makes."""
    official = launches(official_log)
    adapted = launches(adapted_log)
    for workload in official | adapted:
        for launch in adapted[workload] - official[workload]:
            yield f"in {workload}, only the adapted wheel launches {_short_name(launch)}"
        for launch in official[workload] - adapted[workload]:
            yield f"in {workload}, only the official wheel launches {_short_name(launch)}"


def _short_name(launch: str) -> str:
    return re.sub(rf"^{_CUB_KERNEL}\S*", r"\1", launch)


def _ptx_of(library: Path, card: Capability) -> Iterator[bytes]:
    """Yield the PTX that the card would take from each container of a library."""
    with library.open("rb") as file:
        for container in _containers(Span.whole(file)):
            if not any(entry.is_ptx for entry in fatbin.single(container) or ()):
                continue  # It is NCCL's, which cannot be adapted, and which CUDA passes over.
            try:
                code = images.select(container.head(container.size), card)
            except images.RefusalError as refusal:
                cause = f"{library.name} has a container that was not adapted"
                raise images.RefusalError(refusal.error, cause) from None
            if code.ptx:
                yield code.ptx


def _containers(library: Span) -> Iterator[Span]:
    for section in elf.sections(library):
        if section.name != ".nv_fatbin":
            continue
        end = 0
        while (start := section.find(_CONTAINER, end)) is not None:
            (content_size,) = section.unpack("<8xQ", start)
            end = start + _CONTAINER_HEADER_SIZE + content_size
            yield section.part(start, end - start, "a container")
