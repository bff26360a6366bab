"""Made-up machines and kegs.

For the live scan, a machine is a folder for /, with shell scripts for the tools.
"""

import functools
import json

from pastes import SAMPLES, samples
from rubies import ROOT
from standins.packages import library
from tfgpu_cli.choice.request import Request
from tfgpu_cli.machine.detection import Detection
from tfgpu_cli.machine.inventory import GpuInventory, GpuRecord

OUTPUT = SAMPLES / "machines"
RTX_3090 = (
    "echo 'NVIDIA GeForce RTX 3090, 8.6, 535.183.01, 0x220410DE, 00000000:1B:00.0, 24576 MiB'"
)
LIBCUDA = """
#include <stdlib.h>
#include <string.h>
int cuInit(int flags) { return getenv("CUDA_VISIBLE_DEVICES") ? 100 : 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int size, int device) {
  strncpy(name, "Graphics Device", size);
  return 0;
}
int cuDeviceGetAttribute(int *value, int key, int device) {
  *value = key == 75 ? 7 : key == 76 ? 5 : key == 33 ? 0x1b : 0;
  return 0;
}
"""
# Each makes one machine in the folder that it is given.
ALL = []


class Box:
    """`options` are those of Detection.of_machine, in either language."""

    def __init__(self, root):
        self.root, self.options = root, {"path": f"{root}/bin", "root": str(root)}

    def write(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(content)

    def copy(self, path, sample):
        self.write(path, (OUTPUT / f"{sample}.txt").read_text())

    def tool(self, script, path="bin/nvidia-smi"):
        self.write(path, f"#!/bin/sh\n{script}\n")
        (self.root / path).chmod(0o755)

    def pci(self, address, device, vendor="0x10de", kind="0x030000", owner=None):
        folder = f"sys/bus/pci/devices/{address}"
        for file, value in {"vendor": vendor, "device": device, "class": kind}.items():
            self.write(f"{folder}/{file}", f"{value}\n")
        if owner:
            (self.root / folder / "driver").symlink_to(f"../../../bus/pci/drivers/{owner}")

    def detect(self):
        return Detection.of_machine(**self.options)

    def facts(self):
        found = self.detect()
        return found.capabilities, found.driver, found.notes


def described(cards, driver=None, virtual=None):
    """What a scan would find on a machine with cards of these names."""
    found = GpuInventory()
    found.driver, found.virtual = driver, virtual
    found.add(map(GpuRecord, cards))
    return Detection(found)


def keep(cellar, tensorflow="2.14.1", **request):
    """Installs a keg that was made for this request."""
    record = json.loads((ROOT / "tests/released/425d03c/tfgpu-plan.json").read_text())
    record["request"] = Request(**request)._asdict()
    record["tensorflow"] = tensorflow
    keg = cellar / record["request"]["formula"] / tensorflow
    keg.mkdir(parents=True)
    (keg / "INSTALL_RECEIPT.json").write_text("{}")
    (keg / "tfgpu-plan.json").write_text(json.dumps(record))
    return keg / "tfgpu-plan.json"


def from_samples(folder):
    """Yields a machine for each sample that a scan could meet, with the sample's answer."""
    tools = {
        "smi": "bin/nvidia-smi",
        "query": "bin/nvidia-smi",
        "lspci": "bin/lspci",
        "mac": "bin/system_profiler",
    }
    for file, _, expected in samples("machines"):
        # The scan never asks `nvidia-smi -L`.
        if (tool := tools.get(file.partition("-")[0])) and not file.startswith("smi-list"):
            box = Box(folder / file)
            box.tool(f"cat '{OUTPUT / file}'", tool)
            yield box, expected


def machine(fill):
    @functools.wraps(fill)
    def make(folder):
        box = Box(folder / f"{fill.__name__} [1]")
        fill(box)
        return box

    ALL.append(make)
    return make


@machine
def current_driver(box):
    box.tool(RTX_3090)


@machine
def driver_470(box):
    box.tool(
        f"case \"$*\" in *compute_cap*) cat '{OUTPUT}/query-csv-470-refused.txt'; exit 2;; esac\n"
        "echo 'NVIDIA GeForce GT 730, 470.256.02, 0x128710DE, 00000000:01:00.0, "
        "[Insufficient Permissions]'"
    )


@machine
def only_the_table(box):
    box.tool(f"[ $# = 0 ] || exit 2; cat '{OUTPUT}/smi-470-name-cut-off.txt'")
    box.pci("0000:01:00.0", "0x2504", owner="nvidia")


@machine
def no_driver(box):
    box.pci("0000:00:02.0", "0x1b80", vendor="0x8086")
    box.pci("0000:01:00.0", "0x1380", kind="0x030200")
    box.pci("0000:02:00.1", "0x2684", kind="0x040300")


@machine
def nouveau(box):
    box.tool(f"cat '{OUTPUT}/smi-no-driver.txt'; exit 9")
    box.pci("0000:01:00.0", "0x0fe9", owner="nouveau")


@machine
def mismatch(box):
    box.tool(f"cat '{OUTPUT}/smi-version-mismatch.txt'; exit 18")
    box.copy("proc/driver/nvidia/version", "proc-version-proprietary")
    box.copy("proc/driver/nvidia/gpus/0000:01:00.0/information", "proc-information-gtx860m")
    box.pci("0000:01:00.0", "0x1392", owner="nvidia")


@machine
def hung(box):
    box.tool(f"echo asked >> '{box.root}/calls'; sleep 600")
    box.write("calls", "")
    box.pci("0000:01:00.0", "0x102d", owner="nvidia")
    box.options["timeout"] = 0.5


@machine
def card_not_offered(box):
    box.tool(RTX_3090)
    box.pci("0000:01:00.0", "0x128b")
    box.pci("0000:1b:00.0", "0x2204", owner="nvidia")


@machine
def blackwell_closed_module(box):
    box.pci("0000:01:00.0", "0x2b85", owner="nvidia")
    box.copy("proc/driver/nvidia/version", "proc-version-proprietary")


@machine
def blackwell_open_module(box):
    box.pci("0000:01:00.0", "0x2b85", owner="nvidia")
    box.copy("proc/driver/nvidia/version", "proc-version-open")


@machine
def wsl(box):
    box.write("proc/sys/kernel/osrelease", "5.15.167.4-microsoft-standard-WSL2\n")
    box.tool(f"cat '{OUTPUT}/query-csv-noheader-wsl2-two-cards.txt'", "usr/lib/wsl/lib/nvidia-smi")


@machine
def small_card_for_the_display(box):
    box.tool(f"{RTX_3090}; echo 'Quadro K620, 5.0, 535.183.01, 0x13BB10DE, 00000000:01:00.0'")


@machine
def small_card_known_only_by_its_id(box):
    box.pci("0000:01:00.0", "0x128b", owner="nvidia")
    box.pci("0000:1b:00.0", "0x2204", owner="nvidia")


@machine
def guest(box):
    box.tool("echo 'NVIDIA A10-4Q, 8.6, 535.161.08, 0x223610DE, 00000002:00:00.0, 4096 MiB'")


@machine
def mac(box):
    box.tool(
        f"[ $1 = SPDisplaysDataType ] && cat '{OUTPUT}/mac-gt750m.txt'", "usr/sbin/system_profiler"
    )


@machine
def jetson(box):
    box.write("proc/device-tree/model", "NVIDIA Jetson Nano Developer Kit\0")


@machine
def empty(box):
    box.options["path"] = ""


@machine
def broken(box):
    box.tool("printf '\\377\\376\\375'; kill -9 $$")
    box.write("sys/bus/pci/devices/0000:01:00.0/vendor/is-a-folder", "")
    box.write("proc/driver/nvidia/version", "")


@machine
def only_the_driver_library(box):
    box.pci("0000:01:00.0", "0x128b")
    box.pci("0000:1b:00.0", "0x1eb8", owner="nvidia")
    (box.root / "libcuda.so.1").write_bytes(library("libcuda.so.1", LIBCUDA))
    box.options["libcuda"] = f"{box.root}/libcuda.so.1"
