"""Asks NVIDIA's management library about the cards.

NVML does not start CUDA, so a process may fork afterwards. It knows nothing of
CUDA_VISIBLE_DEVICES, and it numbers the cards in another order than CUDA does.
"""

import ctypes
from typing import List, NamedTuple, Optional, Tuple

LIBRARY = "libnvidia-ml.so.1"
ERROR_NO_PERMISSION = 4
ERROR_DRIVER_NOT_LOADED = 9
VIRTUALIZATION_MODE_VGPU = 2


class Answer(NamedTuple):
    # The name and the capability of each card. None is that NVML could not tell.
    cards: Optional[List[Tuple[str, str]]] = None
    driver: Optional[str] = None
    is_vgpu: bool = False


def ask() -> Answer:
    try:
        nvml = ctypes.CDLL(LIBRARY)
    except OSError:
        return Answer()
    status = _call(nvml, "nvmlInit_v2")
    if status in (ERROR_NO_PERMISSION, ERROR_DRIVER_NOT_LOADED):
        return Answer(cards=[])
    if status != 0:
        return Answer()
    try:
        return Answer(_cards(nvml), _driver(nvml), _is_vgpu(nvml))
    finally:
        _call(nvml, "nvmlShutdown")


def _cards(nvml: ctypes.CDLL) -> Optional[List[Tuple[str, str]]]:
    count = ctypes.c_uint()
    if _call(nvml, "nvmlDeviceGetCount_v2", ctypes.byref(count)) != 0:
        return None
    cards = []
    for index in range(count.value):
        card = _card(nvml, index)
        if not card:
            return None
        cards.append(card)
    return cards


def _card(nvml: ctypes.CDLL, index: int) -> Optional[Tuple[str, str]]:
    device = _device(nvml, index)
    name = ctypes.create_string_buffer(256)
    if device is None or _call(nvml, "nvmlDeviceGetName", device, name, len(name)) != 0:
        return None
    major = ctypes.c_int()
    minor = ctypes.c_int()
    function = "nvmlDeviceGetCudaComputeCapability"
    if _call(nvml, function, device, ctypes.byref(major), ctypes.byref(minor)) != 0:
        return None
    return name.value.decode(errors="replace"), f"{major.value}.{minor.value}"


def _driver(nvml: ctypes.CDLL) -> Optional[str]:
    version = ctypes.create_string_buffer(80)
    _call(nvml, "nvmlSystemGetDriverVersion", version, len(version))
    return version.value.decode(errors="replace") or None


def _is_vgpu(nvml: ctypes.CDLL) -> bool:
    device = _device(nvml, 0)
    mode = ctypes.c_int()
    if device is not None:
        _call(nvml, "nvmlDeviceGetVirtualizationMode", device, ctypes.byref(mode))
    return mode.value == VIRTUALIZATION_MODE_VGPU


def _device(nvml: ctypes.CDLL, index: int) -> Optional[ctypes.c_void_p]:
    device = ctypes.c_void_p()
    if _call(nvml, "nvmlDeviceGetHandleByIndex_v2", index, ctypes.byref(device)) != 0:
        return None
    return device


def _call(nvml: ctypes.CDLL, function: str, *arguments: object) -> Optional[int]:
    """Returns the function's status, or None if this driver is too old to have the function."""
    if not hasattr(nvml, function):
        return None
    return int(nvml[function](*arguments))
