"""Reads plain text that holds the output of any tools, in any order."""

import itertools
import re
from typing import Dict, Iterable, List

from tfgpu_cli import data
from tfgpu_cli.machine import mentions, reports, smi_csv
from tfgpu_cli.machine.inventory import GpuInventory, GpuRecord, find
from tfgpu_cli.versions import in_order

VERSION = r"(\d{3}\.\d{1,3}(?:\.\d{1,3})?)(?!\.?\d)"
_MAX_GPUS = 256

# Where the loaded driver is named. CUDA levels never have three digits; tools and libraries have other labels.
_DRIVER = (
    r"NVRM(?: version:|: loading NVIDIA)(?s:.){1,80}?Kernel\s{1,40}Module(?:\s{1,40}for\s{1,40}\S{1,20})?",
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
    r"""(?:(?i:driver(?:[ _]?version|info)?[\s:=*"'(]{1,40}(?:(?:nvidia|v|version|is)[\s:]{0,20}){0,2})"""
    r"|\d\.\d\s{1,40}NVIDIA\s{1,40}|:\d\d 20\d\d {1,4}(?=[\d.]+$))" + VERSION
)
# A driver that is asked for or on offer is not the loaded one.
_WISHED = (
    r"(?i)\b(?:need|requir|minimum|recommend|upgrad|downgrad|tried|availab|latest)| or [lnh]|\d\+"
)

_WSL = (
    r"Microsoft Corporation (?:Basic Render|Device 008e)|/usr/lib/wsl/|microsoft-standard|/dev/dxg",
    # An issue form's answer, and prose that names the distribution.
    r"(?i)\b(?:OS|platform|distribution)\b.{0,60}(?::|\n\n).{0,40}\bWSL ?2?\b|\bWSL ?2?\W{1,3}(?:Ubuntu|Debian)",
    r"(?i)\b(?:Ubuntu|Debian)[ \d.LTS]{0,14}(?:on |in |under |via |\()WSL",
    # There nvidia-smi is a Linux program with a version of its own, and the driver is that of Windows.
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
    """What the tools list."""
    found, table = GpuInventory(saved=True), list(smi_csv.rows(text))
    for source in (smi_csv.records(table), *(report(text) for report in reports.ALL)):
        found.add(_distinct(source, found.notes))
    drivers = [
        each for label in _DRIVER for each in re.findall(label + _BREAK + VERSION, text, re.A)
    ]
    drivers += [
        row["driver_version"] for row in table if "driver_version" in row
    ] + _labelled_drivers(text)
    _take_oldest(found, drivers + _logged_drivers(text))
    if any(find(pattern, text) for pattern in _WSL):
        found.virtual = "wsl2"
    elif find("(?i)Virtualization Mode {0,80}: VGPU", text):
        found.virtual = "vgpu"
    found.faults.update(
        (cause, data.say(cause)) for cause, words in _FAULTS.items() if words in text
    )
    found.notes += [note for pattern, note in _NOTES.items() if find(pattern, text)]
    return found


def read(text: str) -> GpuInventory:
    """Also what the text only mentions. That counts where no tool lists the cards, or settles a doubtful one."""
    found = listed(text)
    _take_oldest(found, [] if found.driver else _mentioned_drivers(text))
    has_list = bool(found.records)
    for source in (mentions.by_name(text), mentions.by_id(text)):
        if not has_list:
            found.add(source)
        elif any(len(record.candidates(found.driver)) != 1 for record in found.records):
            found.complete(source)
        known = {capability for record in found.records for capability in record.candidates()}
        others = [record for record in source if has_list and known.isdisjoint(record.candidates())]
        found.notes += [
            f"The text also names {each.label}. No tool lists it, so it is left out."
            for each in others
        ]
    return found


def _distinct(source: Iterable[GpuRecord], notes: List[str]) -> Iterable[GpuRecord]:
    found: Dict[object, GpuRecord] = {}
    for record in source:
        key = (
            record.name,
            record.device_id,
            record.chip,
            record.capability,
            record.address or record.serial,
        )
        found[key] = found[key].merge(record) if key in found else record
        if len(found) == _MAX_GPUS:
            notes.append(
                f"The text lists too many GPUs for one machine; the first {_MAX_GPUS} were read."
            )
            break
    return found.values()


def _labelled_drivers(text: str) -> List[str]:
    """Kubernetes' labels of a node, in any order and as text, YAML or JSON. The nth of each part go together."""
    label = r"""cuda\.driver(?:-version)?\.{}["']? ?[=:] ?["']?(\d{{0,3}})"""
    majors, minors, revisions = (
        re.findall(label.format(part), text) for part in ("major", "minor", r"rev(?:ision)?")
    )
    if len(minors) != len(majors):
        return list(filter(None, majors))
    revisions = revisions if len(revisions) == len(majors) else [""] * len(majors)
    return [".".join(filter(None, parts)) for parts in zip(majors, minors, revisions) if parts[0]]


def _logged_drivers(text: str) -> List[str]:
    """TensorFlow drops leading zeros and pads to three parts: 450.203.8 is 450.203.08, 384.130.0 is 384.130."""
    logged = (
        re.sub(r"(\.\d+)\.0$", r"\1", each) for each in set(re.findall(_LOGGED_DRIVER, text, re.A))
    )
    return [".".join(part.zfill(2) for part in each.split(".")) for each in logged]


def _mentioned_drivers(text: str) -> List[str]:
    matches = itertools.islice(re.finditer(_MENTIONED_DRIVER, text, re.A | re.M), 2000)
    return [
        m[1]
        for m in matches
        if not find(_WISHED, m[0].join(mentions.line_around(text, m.start(), m.end())))
    ]


def _take_oldest(found: GpuInventory, drivers: List[str]) -> None:
    """The text may come from several nodes, and a plan for the oldest driver runs on them all."""
    drivers = in_order(drivers)
    found.driver = drivers[0] if drivers else found.driver
    if len(drivers) > 1:
        found.notes.append(
            f"The text names {len(drivers)} drivers, from {drivers[0]} to {drivers[-1]}. The oldest counts."
        )
