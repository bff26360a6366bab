"""Parses plain text that holds the output of any tools, in any order."""

import itertools
import re
from typing import Callable, Dict, Iterable, List

from tfgpu_cli import data
from tfgpu_cli.machine import mentions, reports, smi_csv
from tfgpu_cli.machine.inventory import GpuInventory, GpuRecord, find
from tfgpu_cli.versions import in_order

VERSION = r"(\d{3}\.\d{1,3}(?:\.\d{1,3})?)(?!\.?\d)"
_MAX_GPUS = 256
_MAX_MENTIONED_DRIVERS = 2000

# The labels of the loaded driver. Tools and libraries have other labels, and a CUDA level never
# has three digits.
_DRIVER_LABELS = (
    r"NVRM(?: version:|: loading NVIDIA)(?s:.){1,80}?Kernel\s{1,40}Module"
    r"(?:\s{1,40}for\s{1,40}\S{1,20})?",
    r"(?:KMD|Driver)\s{1,40}Version {0,80}:",
    r"this kernel module has the version",
)
# A narrow terminal or a mail program may wrap the line before any word.
_BREAK = r"[ \t]{0,80}(?:\n[ \t]{0,80})?"
_LOGGED_DRIVER = (
    r"(?:kernel (?:reported version is:|version)|insufficient driver version:)" + _BREAK + VERSION
)
# Other tools and people: a labelled version, inxi, OpenGL, and the first line of gpustat.
_MENTIONED_DRIVER = (
    r"""(?:(?i:driver(?:[ _]?version|info)?[\s:=*"'(]{1,40}"""
    r"(?:(?:nvidia|v|version|is)[\s:]{0,20}){0,2})"
    r"|\d\.\d\s{1,40}NVIDIA\s{1,40}|:\d\d 20\d\d {1,4}(?=[\d.]+$))" + VERSION
)
# A driver that is asked for or on offer is not the loaded one.
_NOT_LOADED = (
    r"(?i)\b(?:need|requir|minimum|recommend|upgrad|downgrad|tried|availab|latest)| or [lnh]|\d\+"
)

_SIGNS_OF_WSL = (
    r"Microsoft Corporation (?:Basic Render|Device 008e)|/usr/lib/wsl/|microsoft-standard|/dev/dxg",
    # An issue form's answer, and prose that names the distribution.
    r"(?i)\b(?:OS|platform|distribution)\b.{0,60}(?::|\n\n).{0,40}\bWSL ?2?\b",
    r"(?i)\bWSL ?2?\W{1,3}(?:Ubuntu|Debian)",
    r"(?i)\b(?:Ubuntu|Debian)[ \d.LTS]{0,14}(?:on |in |under |via |\()WSL",
    # There nvidia-smi is a Linux program with its own version, and the driver is that of Windows.
    r"NVIDIA-SMI (\d{3}[\d.]{2,8}) {1,30}(?:Driver|KMD) Version: (?!\1 )\d{3}\.\d\d ",
)
_FAULTS = {
    "driver-mismatch": "Driver/library version mismatch",
    "driver-not-loaded": "couldn't communicate with the NVIDIA driver",
}
_NOTES = {
    '"compute_cap" is not a valid field': "This nvidia-smi is too old to print compute_cap. "
    "`nvidia-smi -q` works on every driver.",
    "Kernel driver in use: nouveau": "The nouveau driver is in use, and it has no CUDA.",
    "Microsoft Corporation (?:Basic Render|Device 008e)": "WSL2 hides the card from lspci. "
    "`/usr/lib/wsl/lib/nvidia-smi -q` shows it.",
}


def listed(text: str) -> GpuInventory:
    """Returns what the tools in a text list."""
    found = GpuInventory(saved=True)
    csv_rows = list(smi_csv.rows(text))
    found.add(_distinct(smi_csv.records(csv_rows), found.notes))
    for parse in reports.ALL:
        records = _distinct(parse(text), found.notes)
        found.add(records)
        if _share_a_position(records, lambda record: record.serial):
            found.has_several_machines = True
    if _share_a_position(found.records, lambda record: record.address):
        found.has_several_machines = True

    drivers = []
    for label in _DRIVER_LABELS:
        drivers += re.findall(label + _BREAK + VERSION, text, re.ASCII)
    drivers += [row["driver_version"] for row in csv_rows if "driver_version" in row]
    drivers += _kubernetes_drivers(text)
    drivers += _logged_drivers(text)
    _take_oldest_driver(found, drivers)

    if any(find(sign, text) for sign in _SIGNS_OF_WSL):
        found.virtual = "wsl2"
    elif find("(?i)Virtualization Mode {0,80}: VGPU", text):
        found.virtual = "vgpu"
    for cause, words in _FAULTS.items():
        if words in text:
            found.faults[cause] = data.say(cause)
    found.notes += [note for pattern, note in _NOTES.items() if find(pattern, text)]
    return found


def read(text: str) -> GpuInventory:
    """Returns what the tools in a text list, or else what it only mentions."""
    found = listed(text)
    if not found.driver:
        _take_oldest_driver(found, _mentioned_drivers(text))
    has_list = bool(found.records)
    for mentioned in (mentions.by_name(text), mentions.by_id(text)):
        if has_list:
            _compare_with_list(found, mentioned)
        else:
            found.add(mentioned)
    return found


def _compare_with_list(found: GpuInventory, mentioned: List[GpuRecord]) -> None:
    """Lets mentions settle a listed card that is in doubt, and notes those that are not listed."""
    if any(len(record.candidates(found.driver)) != 1 for record in found.records):
        found.complete(mentioned)
    known = {capability for record in found.records for capability in record.candidates()}
    for record in mentioned:
        if known.isdisjoint(record.candidates()):
            found.notes.append(
                f"The text also names {record.label}. No tool lists it, so it is left out."
            )


def _distinct(source: Iterable[GpuRecord], notes: List[str]) -> List[GpuRecord]:
    """Merges the records of one source that describe the same GPU."""
    found: Dict[object, GpuRecord] = {}
    for record in source:
        position = record.address or record.serial
        key = (record.name, record.device_id, record.chip, record.capability, position)
        if key in found:
            record = found[key].merge(record)
        found[key] = record
        if len(found) == _MAX_GPUS:
            notes.append(
                f"The text lists too many GPUs for one machine; the first {_MAX_GPUS} were read."
            )
            break
    return list(found.values())


def _share_a_position(records: List[GpuRecord], position_of: Callable[[GpuRecord], object]) -> bool:
    """Whether two different cards have the same number or address, as on two machines."""
    first_at: Dict[object, GpuRecord] = {}
    for record in records:
        position = position_of(record)
        if position is not None and first_at.setdefault(position, record).contradicts(record):
            return True
    return False


def _kubernetes_drivers(text: str) -> List[str]:
    """Returns the drivers in the labels of nodes, which may be text, YAML or JSON, in any order."""

    def values_of(part: str) -> List[str]:
        label = rf"cuda\.driver(?:-version)?\.{part}"
        return re.findall(label + r"""["']? ?[=:] ?["']?(\d{0,3})""", text)

    # The nth values of all the parts belong to one node, provided that none is missing.
    parts = [values_of("major")]
    for values in (values_of("minor"), values_of("rev(?:ision)?")):
        if len(values) != len(parts[0]):
            break
        parts.append(values)
    return [".".join(filter(None, version)) for version in zip(*parts) if version[0]]


def _logged_drivers(text: str) -> List[str]:
    """Returns the drivers in TensorFlow's log, as NVIDIA writes them.

    TensorFlow drops leading zeros and pads to three parts. So its 450.203.8 is 450.203.08, and its
    384.130.0 is 384.130.
    """
    drivers = []
    for logged in set(re.findall(_LOGGED_DRIVER, text, re.ASCII)):
        unpadded = re.sub(r"(\.\d+)\.0$", r"\1", logged)
        drivers.append(".".join(part.zfill(2) for part in unpadded.split(".")))
    return drivers


def _mentioned_drivers(text: str) -> List[str]:
    drivers = []
    matches = re.finditer(_MENTIONED_DRIVER, text, re.ASCII | re.MULTILINE)
    for match in itertools.islice(matches, _MAX_MENTIONED_DRIVERS):
        before, after = mentions.line_around(text, match.start(), match.end())
        if not find(_NOT_LOADED, before + match[0] + after):
            drivers.append(match[1])
    return drivers


def _take_oldest_driver(found: GpuInventory, drivers: List[str]) -> None:
    """The text may come from several nodes, and a plan for the oldest driver runs on them all."""
    drivers = in_order(drivers)
    if drivers:
        found.driver = drivers[0]
    if len(drivers) > 1:
        found.has_several_machines = True
        found.notes.append(
            f"The text names {len(drivers)} drivers, from {drivers[0]} to {drivers[-1]}. "
            "The oldest counts."
        )
