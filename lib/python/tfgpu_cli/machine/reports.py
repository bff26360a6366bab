"""Parsers for the tools that tell more of a GPU than its name, or list all that there are.

Every repetition in these patterns is bounded, which keeps the time linear on any input.
"""

import itertools
import re
from typing import Iterator, Optional

from tfgpu_cli.machine.inventory import ADDRESS, GpuRecord, address, find

# A chip's code name, such as GK107M.
CHIP = r"\b(?:G[A-Z]|TU|AD)\d{2,3}[A-Z]{0,4}\b"
_HEX = "[0-9a-fA-F]"
# system_profiler gives its cards no number, so a report that is pasted many times needs a limit.
_MAX_CARDS_IN_A_MAC = 8
Records = Iterator[GpuRecord]


def tensorflow(text: str) -> Records:
    """Parses the lines that TensorFlow logs about a device, in the forms of all its releases."""
    start = r"pciBusID: \S{7,16} name: |name: (?=[A-Z].{0,80}?(?:, pci bus id|\s{1,20}major: \d))"
    for section in _sections(text, start, 600):
        head = find(r"\A.*(?:\n\s*(?:major|pciBusID).*){0,2}", section)
        name = find(r"name: (.{1,80}?)(?:, pci bus id| major:| computeCap| ?$)", head)
        if not name:
            continue
        capability = find(
            r"(?i)(?:compute capability:?|computeCapability:|major:) (\d{1,2}(?:\.| minor: )\d)",
            head,
        )
        if capability:
            capability = re.sub(r"\D+", ".", capability)
        memory = _megabytes(find(r"(?i)(?:total ?memory|deviceMemorySize): (.{1,20})", section))
        yield GpuRecord(name, capability, memory_mb=memory, address=address(head))


def xla(text: str) -> Records:
    pattern = (
        r"StreamExecutor device \((?P<index>\d{1,3})\): (?P<name>[^,\n]{1,80}), "
        r"Compute Capability (?P<capability>\d{1,2}\.\d)"
    )
    for row in re.finditer(pattern, text, re.ASCII):
        yield GpuRecord(row["name"], row["capability"], serial=row["index"])


def device_details(text: str) -> Records:
    """Parses what tf.config.experimental.get_device_details returns."""
    pattern = (
        r"'compute_capability': \((?P<major>\d{1,2}), (?P<minor>\d)\)"
        r"(?:, 'device_name': '(?P<name>[^'\n]{1,80})')?"
    )
    for row in re.finditer(pattern, text, re.ASCII):
        yield GpuRecord(row["name"], f"{row['major']}.{row['minor']}")


def device_query(text: str) -> Records:
    """Parses the output of the CUDA sample deviceQuery."""
    for section in _sections(text, r'Device \d{1,3}: "[^"\n]{1,80}"', 1000):
        serial, name, _ = section.split('"', 2)
        capability = find(r"Major/Minor version number:\s+(\d{1,2}\.\d)", section)
        memory = _megabytes(find("global memory:(.*)", section))
        yield GpuRecord(name, capability, memory_mb=memory, serial=serial)


def smi_query(text: str) -> Records:
    """Parses `nvidia-smi -q`. The address stands above the name, and again far below it."""
    start = rf"GPU {ADDRESS}\s{{1,200}}Product Name|Product Name(?= {{2,80}}:)"
    for section in _sections(text, start, 8000):
        name = _field(section, "Product Name")
        # A virtual GPU's licence has a "Product Name" too.
        if find("Virtual|vGaming|Cloud Gaming", name):
            continue
        device_id = find(f"(?i)^0x({_HEX}{{4}})10DE", _field(section, "Device Id"))
        memory = _megabytes(find(r"FB Memory Usage\s+Total +:(.*)", section))
        yield GpuRecord(name, device_id=device_id, address=address(section), memory_mb=memory)


def smi_list(text: str) -> Records:
    """Parses `nvidia-smi -L`."""
    for row in re.finditer(r"GPU (?P<index>\d{1,3}): (?P<name>.{1,80}?) \(UUID", text):
        yield GpuRecord(row["name"], serial=row["index"])


def smi_table(text: str) -> Records:
    """Parses the table of a plain `nvidia-smi`, which has a card's memory on its second line."""
    pattern = (
        r"\| {1,4}\d{1,3} {1,3}(?P<name>\S.{0,60}?) {1,40}(?:On|Off|TCC|WDDM|MCDM) {0,4}"
        rf"\| {{1,8}}(?P<address>{ADDRESS}|N.A).{{0,80}}"
        r"(?:\n.{0,90}?MiB . {0,8}(?P<memory>\d{1,7}MiB))?"
    )
    for row in re.finditer(pattern, text, re.ASCII):
        memory = _megabytes(row["memory"])
        yield GpuRecord(row["name"], address=address(row["address"]), memory_mb=memory)


def proc_information(text: str) -> Records:
    """Parses /proc/driver/nvidia/gpus/*/information."""
    start = (
        r"Model:(?<!Chipset Model:)"
        r"(?=[ \t]{1,20}(?:NVIDIA|GeForce|Tesla|Quadro) |.{1,80}\n {0,20}IRQ:)"
    )
    for section in _sections(text, start, 600):
        name = _field(section, "Model")
        if name == "Unknown":
            name = None
        yield GpuRecord(name, address=address(section))


def system_profiler(text: str) -> Records:
    serials = itertools.cycle(range(_MAX_CARDS_IN_A_MAC))
    for section in _sections(text, "Chipset Model:", 1000):
        name = _field(section, "Chipset Model")
        vendor = _field(section, "Vendor")
        if find("(?i)NVIDIA|GeForce|Quadro|0x10de", f"{name} {vendor}"):
            device_id = find(f"^0x({_HEX}{{4}})", _field(section, "Device ID"))
            memory = _megabytes(find("VRAM.*?:(.*)", section))
            yield GpuRecord(name, device_id=device_id, memory_mb=memory, serial=next(serials))


def lspci(text: str) -> Records:
    """Parses `lspci`, with or without -n, -nn or -mm."""
    # Audio and USB functions carry the vendor's name too, so only display classes count.
    display_class = (
        rf"(?:VGA compatible|3D|Display) controller|03(?<=\.\d 03){_HEX}{{2}}:|Class 03{_HEX}{{2}}"
    )
    pattern = f"(?:{display_class})" + "(.{0,20}?(?:NVIDIA|nVidia|10de).{0,200})"
    for row in re.finditer(pattern, text, re.ASCII):
        device = row[1]
        before = text[max(row.start() - 20, 0) : row.start()]
        id_after_vendor = find(rf'10de(?::|\]" ".*?\[)({_HEX}{{4}})\b', device)
        # An old list of ids has no name for a new card.
        id_as_name = find(rf"Device ({_HEX}{{4}})\b", device)
        name_in_brackets = find(
            rf"\[(?!{_HEX}{{4}}(?::{_HEX}{{4}})?\]|VGA|disabled)([^\]]+)\]", device
        )
        yield GpuRecord(
            name_in_brackets or find(r"(?:GeForce|Quadro|Tesla) [\w ]+\w", device),
            device_id=id_after_vendor or id_as_name,
            chip=find(CHIP, device),
            address=address(find(rf'({ADDRESS}) "?\Z', before)),
        )


# The most trusted first.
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


def _sections(text: str, start: str, max_length: int) -> Iterator[str]:
    """Yields the text from each match of `start` to the next, cut to `max_length`."""
    previous = None
    for match in re.finditer(start, text, re.ASCII):
        if previous is not None:
            yield text[previous : min(match.start(), previous + max_length)]
        previous = match.start()
    if previous is not None:
        yield text[previous : previous + max_length]


def _field(section: str, label: str) -> Optional[str]:
    """Returns the value on a line of the form "label: value"."""
    return find(r"\A {0,80}:[ \t]{0,80}(.{0,120}\S)", section.partition(label)[2])


def _megabytes(text: Optional[str]) -> Optional[int]:
    match = re.search(r"(\d{1,7}(?:\.\d{1,3})?) ?([MG])i?B", text or "", re.ASCII)
    if not match:
        return None
    size = float(match[1])
    if match[2] == "G":
        size *= 1024
    return round(size)
