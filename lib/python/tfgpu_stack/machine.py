"""The cards that TensorFlow would use in this process, and their driver.

CUDA is never started here, because the child of a later fork could not use it. Where all cards
are alike, NVML tells enough. Otherwise only CUDA knows which of them are visible and how large
they are, and it is asked in a process of its own. Either can take a second on an idle card, so
the answer is kept for as long as the kernel shows the same driver and devices.
"""

import ctypes
import glob
import os
import re
import sys
import zlib
from typing import Any, List, NamedTuple, Optional

from . import driver_name, memory, nvml, packages
from .probes import cards as cuda_cards

ROOT = "/"
KERNEL_DRIVER = "proc/driver/nvidia"
WSL_DEVICE = "dev/dxg"
WSL_DRIVER = "usr/lib/wsl/lib/libcuda.so.1"
VARIABLES = (
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_ORDER",
    "TF_MIN_GPU_MULTIPROCESSOR_COUNT",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
)
SECONDS_FOR_CUDA = 30

MISMATCH = (
    "NVIDIA's libcuda.so.1 does not match the driver that is loaded, so TensorFlow would run on "
    "the CPU. After an update of the driver, run: sudo reboot\n"
    "In a container, take CUDA's `compat` folder off LD_LIBRARY_PATH."
)
NO_LIBCUDA = (
    "This machine has a card, but the driver's libcuda.so.1 cannot be loaded, so TensorFlow would "
    "run on the CPU. Install the driver's CUDA library. For a container, run: "
    "docker run --gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility ..."
)
STUB = (
    "{path} is a CUDA toolkit's stub and hides the driver, so TensorFlow would run on the CPU. "
    "Take its folder off LD_LIBRARY_PATH."
)


class Card(NamedTuple):
    name: str
    capability: str


class Machine(NamedTuple):
    """`cards` has each kind of card once.

    It is empty if there are none, if all are hidden, and if nothing could tell.
    """

    cards: List[Card]
    driver: Optional[str] = None
    kind: str = "none"  # as --virtual names it
    # Why CUDA cannot use the machine's cards at all, with the fix.
    driver_fault: Optional[str] = None
    remembered: bool = False
    card_count: int = 0

    @property
    def capabilities(self) -> List[str]:
        return [card.capability for card in self.cards]


def current() -> Machine:
    """Returns what `ask` would, from memory if nothing has changed since."""
    if not _may_use_cards():
        return Machine([])
    fingerprint = _fingerprint()
    path = fingerprint and _memory_file()
    answer = memory.recall(path, fingerprint) if path else None
    # An environment with an earlier release's start-up code may have stored the answer.
    if not answer or "card_count" not in answer:
        return ask()
    cards = [Card(*card) for card in answer["cards"]]
    return Machine(
        cards, answer["driver"], answer["kind"], remembered=True, card_count=answer["card_count"]
    )


def ask() -> Machine:
    """Returns the driver's own answer, and remembers it."""
    if not _may_use_cards():
        return Machine([])
    machine = _ask_driver()
    fingerprint = _fingerprint()
    path = fingerprint and _memory_file()
    # A fault or an empty list may pass, as when the driver is still starting.
    if path and machine.cards and not machine.driver_fault:
        answer = {
            "cards": machine.cards,
            "driver": machine.driver,
            "kind": machine.kind,
            "card_count": machine.card_count,
        }
        memory.store(path, fingerprint, answer)
    return machine


def _may_use_cards() -> bool:
    """CUDA reads CUDA_VISIBLE_DEVICES up to the first entry that names no card, such as -1."""
    names_a_card = re.match(r"\s*(\d|GPU-|MIG-)", os.environ.get("CUDA_VISIBLE_DEVICES", "0"))
    return sys.platform == "linux" and bool(names_a_card)


def _ask_driver() -> Machine:
    answer = nvml.ask()
    machine = Machine([], answer.driver or _kernel_driver(), _kind(answer))
    if answer.cards == []:
        return machine
    library = _driver_library()
    if answer.cards:
        if not library:
            return machine._replace(driver_fault=NO_LIBCUDA)
        if "/stubs/" in library:
            return machine._replace(driver_fault=STUB.format(path=library))
    elif not library:
        return machine

    # A data centre's card can run a newer libcuda than its kernel module, and others cannot.
    named_version = re.search(r"\.so\.(\d{3,}\.[\d.]+)$", library)
    if named_version and named_version[1] != machine.driver and machine.kind != "wsl2":
        return _ask_cuda(machine._replace(driver=named_version[1]))
    if not answer.cards or len(set(answer.cards)) > 1:
        return _ask_cuda(machine)
    visible = _count_visible(len(answer.cards))
    if not visible:
        return machine
    return machine._replace(cards=[Card(*answer.cards[0])], card_count=visible)


def _count_visible(present: int) -> int:
    """Returns how many of so many cards CUDA_VISIBLE_DEVICES names, up to its first bad entry."""
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    if chosen is None:
        return present
    named = set()
    for entry in chosen.split(","):
        card = re.match(r"\s*(?:(?P<index>\d+)|(GPU|MIG)-.*)", entry)
        if not card or int(card["index"] or 0) >= present:
            break
        named.add(card[0].strip())
    return min(len(named), present)


def _ask_cuda(machine: Machine) -> Machine:
    from .probes import child  # Most machines never need it, and it imports much.

    command = [child.python(), "-IS", cuda_cards.__file__]
    report = child.run(command, SECONDS_FOR_CUDA).report
    if report.get("status") in cuda_cards.MISMATCH_ERRORS:
        return machine._replace(driver_fault=MISMATCH)
    used = cuda_cards.large_enough(report.get("cards") or [], os.environ)
    kinds = {Card(card["name"], card["capability"]) for card in used}
    return machine._replace(cards=sorted(kinds), card_count=len(used))


def _driver_library() -> str:
    """Loads libcuda, which does not start it, and returns its path. Empty if there is none."""
    try:
        ctypes.CDLL(driver_name.DRIVER)
    except OSError:
        return ""
    mapped = re.search(r"(?m)/.*/libcuda\.so[\d.]*$", packages.text("/proc/self/maps"))
    return mapped[0] if mapped else driver_name.DRIVER


def _kernel_driver() -> Optional[str]:
    version = re.search(r"NVRM version:.*? (\d{3,}\.[\d.]+) ", _read(f"{KERNEL_DRIVER}/version"))
    return version[1] if version else None


def _kind(answer: nvml.Answer) -> str:
    if "microsoft" in _read("proc/sys/kernel/osrelease").lower():
        return "wsl2"
    if answer.is_vgpu:
        return "vgpu"
    return "none"


def _fingerprint() -> Optional[List[Any]]:
    """Returns what changes whenever the driver's answer could, or None if nothing shows that."""
    driver: Any = _read(f"{KERNEL_DRIVER}/version")
    if not driver and _names(WSL_DEVICE) and _names(WSL_DRIVER):
        driver = os.path.getmtime(os.path.join(ROOT, WSL_DRIVER))
    if not driver:
        return None
    return [
        driver,
        _read("proc/sys/kernel/random/boot_id"),
        # A container or a batch job is given some of the machine's cards.
        _read("proc/self/cgroup"),
        _names("dev/nvidia*"),
        _names(f"{KERNEL_DRIVER}/gpus/*"),
        _variables(),
    ]


def _memory_file() -> Optional[str]:
    """Programs that run side by side on different cards each get a file."""
    folder = memory.temporary_folder()
    checksum = zlib.crc32(ascii(_variables()).encode())
    return folder and os.path.join(folder, f"cards-{checksum:08x}.json")


def _variables() -> List[Optional[str]]:
    return [os.environ.get(name) for name in VARIABLES]


def _names(pattern: str) -> List[str]:
    return sorted(glob.glob(os.path.join(glob.escape(ROOT), pattern)))


def _read(path: str) -> str:
    return packages.text(os.path.join(ROOT, path))
