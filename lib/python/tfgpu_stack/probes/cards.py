"""Asks the driver which cards this process may use, for a second opinion beside TensorFlow's own list."""

import ctypes
from typing import Any, Dict, List, Optional

MULTIPROCESSORS, MAJOR, MINOR = 16, 75, 76


def visible() -> Optional[List[Dict[str, Any]]]:
    """The driver itself applies CUDA_VISIBLE_DEVICES, in all its forms. None if it cannot be asked."""
    count = ctypes.c_int()
    try:
        driver = ctypes.CDLL("libcuda.so.1")
        if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
            return None
        return [describe(driver, number) for number in range(count.value)]
    except (OSError, AttributeError):
        return None


def describe(driver: ctypes.CDLL, number: int) -> Dict[str, Any]:
    device, name = ctypes.c_int(), ctypes.create_string_buffer(256)
    driver.cuDeviceGet(ctypes.byref(device), number)
    driver.cuDeviceGetName(name, len(name), device)

    def attribute(which: int) -> int:
        value = ctypes.c_int()
        driver.cuDeviceGetAttribute(ctypes.byref(value), which, device)
        return value.value

    return {
        "name": name.value.decode(errors="replace"),
        "capability": f"{attribute(MAJOR)}.{attribute(MINOR)}",
        "multiprocessors": attribute(MULTIPROCESSORS),
    }
