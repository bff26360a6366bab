"""Where a compiled file keeps its containers."""

from collections.abc import Iterator
from typing import IO

from tfgpu.measuring.kernels import elf, fatbin, macho
from tfgpu.measuring.kernels.library import Group
from tfgpu.measuring.kernels.span import DamageError, Span

_CONTAINERS_ONLY = (".nv_fatbin", "__nv_fatbin")
# The inputs of a device link, which no driver loads. NCCL's are PTX alone, and would make older
# cards look unserved.
_LEFTOVERS = "__nv_relfatbin"


def recognises(head: bytes) -> bool:
    return elf.recognises(head) or macho.recognises(head)


def containers(file: IO[bytes]) -> Iterator[Group]:
    """Yield each container of the file, as a group of one."""
    image = Span.whole(file)
    if elf.recognises(image.head(4)):
        sections = elf.sections(image)
    else:
        image = macho.image(image)
        sections = macho.sections(image)
    named = [section for section in sections if section.name in (*_CONTAINERS_ONLY, _LEFTOVERS)]

    position = 0
    for section in sorted(named, key=lambda section: section.start):
        offset = section.start - image.start
        if offset < position:
            raise DamageError(f"{section.name} overlaps the section before it")
        yield from fatbin.scattered(image.part(position, offset - position, "its section"))
        if section.name != _LEFTOVERS:
            yield from fatbin.packed(section)
        position = offset + section.size
    yield from fatbin.scattered(image.part(position, image.size - position, image.name))
