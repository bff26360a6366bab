"""Asks CUDA which cards this process may use. That starts CUDA, and a broken driver can hang.

So it also runs as a script, and imports nothing of its package. It then prints JSON or, given a
driver library, the table that `nvidia-smi --query-gpu` would print, for `tfgpu detect`.
"""

import ctypes
import json
import sys
from typing import Any, Dict, List, Mapping, Optional

Card = Dict[str, Any]

DRIVER = "/usr/local/cuda/lib/libcuda.dylib" if sys.platform == "darwin" else "libcuda.so.1"
# CUDA_ERROR_SYSTEM_DRIVER_MISMATCH and CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE
MISMATCH_ERRORS = (803, 804)

# Values of CUdevice_attribute.
MULTIPROCESSORS = 16
PCI_BUS = 33
PCI_DEVICE = 34
PCI_DOMAIN = 50
MAJOR = 75
MINOR = 76

# Beside a larger card, TensorFlow ignores one with fewer multiprocessors than this.
FEWEST_MULTIPROCESSORS = 8


def ask(library: str = DRIVER) -> Dict[str, Any]:
    """Returns the `cards`, or None for them and CUDA's error as `status`.

    The driver itself applies CUDA_VISIBLE_DEVICES, in all its forms.
    """
    count = ctypes.c_int()
    try:
        driver = ctypes.CDLL(library)
        status = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
        if status:
            return {"cards": None, "status": status}
        return {"cards": [_describe(driver, number) for number in range(count.value)]}
    except (OSError, AttributeError):
        return {"cards": None}


def large_enough(cards: List[Card], variables: Mapping[str, str]) -> List[Card]:
    """Returns the cards that TensorFlow does not ignore for their size, as it does a display's."""
    largest = max((card["multiprocessors"] for card in cards), default=0)
    fewest = min(FEWEST_MULTIPROCESSORS, largest)
    chosen = variables.get("TF_MIN_GPU_MULTIPROCESSOR_COUNT", "").strip()
    if chosen.isdecimal():
        fewest = int(chosen)
    return [card for card in cards if card["multiprocessors"] >= fewest]


def _describe(driver: ctypes.CDLL, number: int) -> Card:
    device = ctypes.c_int()
    driver.cuDeviceGet(ctypes.byref(device), number)
    name = ctypes.create_string_buffer(256)
    driver.cuDeviceGetName(name, len(name), device)

    def attribute(which: int) -> int:
        value = ctypes.c_int()
        driver.cuDeviceGetAttribute(ctypes.byref(value), which, device)
        return value.value

    bus_id = f"{attribute(PCI_DOMAIN):04x}:{attribute(PCI_BUS):02x}:{attribute(PCI_DEVICE):02x}.0"
    return {
        "name": name.value.decode(errors="replace"),
        "capability": f"{attribute(MAJOR)}.{attribute(MINOR)}",
        "multiprocessors": attribute(MULTIPROCESSORS),
        "bus_id": bus_id,
    }


def _print_table(cards: Optional[List[Card]]) -> None:
    rows = ["{name}, {capability}, {bus_id}".format(**card) for card in cards or []]
    sys.stdout.buffer.write("\n".join(["name, compute_cap, pci.bus_id", *rows]).encode())


if __name__ == "__main__":
    if sys.argv[1:]:
        _print_table(ask(sys.argv[1])["cards"])
    else:
        print("\n" + json.dumps(ask()))
