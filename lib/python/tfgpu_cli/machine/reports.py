"""Readers for the tools that tell more of a GPU than its name, or list all that there are.

Every repetition in these patterns is bounded, which keeps the time linear on any input.
"""

import itertools
import re
from typing import Iterator, Optional

from tfgpu_cli.machine.inventory import ADDRESS, GpuRecord, address, find

CHIP = r"\b(?:G[A-Z]|TU|AD)\d{2,3}[A-Z]{0,4}\b"
HEX = "[0-9a-fA-F]"
Records = Iterator[GpuRecord]


def tensorflow(text: str) -> Records:
    start = r"pciBusID: \S{7,16} name: |name: (?=[A-Z].{0,80}?(?:, pci bus id|\s{1,20}major: \d))"
    for section in _sections(text, start, 600):
        head = find(r"\A.*(?:\n\s*(?:major|pciBusID).*){0,2}", section)
        name = find(r"name: (.{1,80}?)(?:, pci bus id| major:| computeCap| ?$)", head)
        level = find(
            r"(?i)(?:compute capability:?|computeCapability:|major:) (\d{1,2}(?:\.| minor: )\d)",
            head,
        )
        memory = _megabytes(find(r"(?i)(?:total ?memory|deviceMemorySize): (.{1,20})", section))
        if name:
            yield GpuRecord(
                name, level and re.sub(r"\D+", ".", level), memory_mb=memory, address=address(head)
            )


def xla(text: str) -> Records:
    pattern = (
        r"StreamExecutor device \((\d{1,3})\): ([^,\n]{1,80}), Compute Capability (\d{1,2}\.\d)"
    )
    return (GpuRecord(row[2], row[3], serial=row[1]) for row in re.finditer(pattern, text, re.A))


def device_details(text: str) -> Records:
    """What tf.config.experimental.get_device_details returns."""
    pattern = r"'compute_capability': \((\d{1,2}), (\d)\)(?:, 'device_name': '([^'\n]{1,80})')?"
    return (GpuRecord(row[3], f"{row[1]}.{row[2]}") for row in re.finditer(pattern, text, re.A))


def device_query(text: str) -> Records:
    for section in _sections(text, r'Device \d{1,3}: "[^"\n]{1,80}"', 1000):
        serial, name, _ = section.split('"', 2)
        capability = find(r"Major/Minor version number:\s+(\d{1,2}\.\d)", section)
        yield GpuRecord(
            name,
            capability,
            memory_mb=_megabytes(find("global memory:(.*)", section)),
            serial=serial,
        )


def smi_query(text: str) -> Records:
    """nvidia-smi -q. The address stands on a line above the name, and again far below it."""
    for section in _sections(
        text, rf"GPU {ADDRESS}\s{{1,200}}Product Name|Product Name(?= {{2,80}}:)", 8000
    ):
        name = _field(section, "Product Name")
        device_id = find(f"(?i)^0x({HEX}{{4}})10DE", _field(section, "Device Id"))
        memory = _megabytes(find(r"FB Memory Usage\s+Total +:(.*)", section))
        # A virtual GPU's licence has a "Product Name" too.
        if not find("Virtual|vGaming|Cloud Gaming", name):
            yield GpuRecord(name, device_id=device_id, address=address(section), memory_mb=memory)


def smi_list(text: str) -> Records:
    return (
        GpuRecord(row[2], serial=row[1])
        for row in re.finditer(r"GPU (\d{1,3}): (.{1,80}?) \(UUID", text)
    )


def smi_table(text: str) -> Records:
    first = (
        r"\| {1,4}\d{1,3} {1,3}(\S.{0,60}?) {1,40}(?:On|Off|TCC|WDDM|MCDM) {0,4}\| {1,8}"
        + f"({ADDRESS}|N.A)"
    )
    for row in re.finditer(first + r".{0,80}(?:\n.{0,90}?MiB . {0,8}(\d{1,7})MiB)?", text, re.A):
        yield GpuRecord(row[1], address=address(row[2]), memory_mb=int(row[3]) if row[3] else None)


def proc_information(text: str) -> Records:
    start = r"Model:(?<!Chipset Model:)(?=[ \t]{1,20}(?:NVIDIA|GeForce|Tesla|Quadro) |.{1,80}\n {0,20}IRQ:)"
    for section in _sections(text, start, 600):
        name = _field(section, "Model")
        yield GpuRecord(None if name == "Unknown" else name, address=address(section))


def system_profiler(text: str) -> Records:
    count = itertools.count()
    for section in _sections(text, "Chipset Model:", 1000):
        name = _field(section, "Chipset Model")
        if find("(?i)NVIDIA|GeForce|Quadro|0x10de", f"{name} {_field(section, 'Vendor')}"):
            device_id = find(f"^0x({HEX}{{4}})", _field(section, "Device ID"))
            memory = _megabytes(find("VRAM.*?:(.*)", section))
            yield GpuRecord(name, device_id=device_id, memory_mb=memory, serial=next(count) % 8)


def lspci(text: str) -> Records:
    """Audio and USB functions carry the vendor's name too, so only display classes count."""
    display = (
        rf"(?:VGA compatible|3D|Display) controller|03(?<=\.\d 03){HEX}{{2}}:|Class 03{HEX}{{2}}"
    )
    for row in re.finditer(
        f"(?:{display})" + "(.{0,20}?(?:NVIDIA|nVidia|10de).{0,200})", text, re.A
    ):
        rest, place = (
            row[1],
            find(rf'({ADDRESS}) "?\Z', text[max(row.start() - 20, 0) : row.start()]),
        )
        device_id = find(rf'10de(?::|\]" ".*?\[)({HEX}{{4}})\b', rest) or find(
            rf"Device ({HEX}{{4}})\b", rest
        )
        name = find(rf"\[(?!{HEX}{{4}}(?::{HEX}{{4}})?\]|VGA|disabled)([^\]]+)\]", rest)
        name = name or find(r"(?:GeForce|Quadro|Tesla) [\w ]+\w", rest)
        yield GpuRecord(name, device_id=device_id, chip=find(CHIP, rest), address=address(place))


ALL = (
    tensorflow,
    xla,
    device_details,
    device_query,
    smi_query,
    smi_list,
    smi_table,
    proc_information,
    system_profiler,
    lspci,
)


def _sections(text: str, start: str, length: int) -> Iterator[str]:
    """From each match of `start` to the next, and no longer than `length`."""
    starts, ends = itertools.tee(match.start() for match in re.finditer(start, text, re.A))
    for at, end in zip(starts, itertools.chain(itertools.islice(ends, 1, None), [len(text)])):
        yield text[at : min(end, at + length)]


def _field(section: str, label: str) -> Optional[str]:
    return find(r"\A {0,80}:[ \t]{0,80}(.{0,120}\S)", section.partition(label)[2])


def _megabytes(text: Optional[str]) -> Optional[int]:
    match = re.search(r"(\d{1,7}(?:\.\d{1,3})?) ?([MG])i?B", text or "", re.A)
    return round(float(match[1]) * (1024 if match[2] == "G" else 1)) if match else None
