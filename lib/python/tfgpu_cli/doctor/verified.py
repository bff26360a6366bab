"""What a pass of `verify` counts for: the same cards, on the same driver."""

import contextlib
import json
import os
from typing import Any, Dict

from tfgpu_cli.keg.kegs import Keg
from tfgpu_cli.machine.detection import Detection

# lib/tfgpu/keg/stored_pass.rb reads it. In the keg it ends with the keg, and a test can read it.
PASS_FILE = "tfgpu-verified.json"
FORMAT = 1
# Under WSL2, this file is all that Homebrew's sandbox shows of the driver and the cards.
WSL_DRIVER = "/usr/lib/wsl/lib/libcuda.so.1"


def identity(detection: Detection) -> Dict[str, Any]:
    """Returns this machine's cards and driver as JSON data, to be stored with a pass.

    The pass counts for as long as this function returns an equal value.
    """
    cards = sorted(detection.gpus, key=lambda gpu: (gpu.name, gpu.pci_id or ""))
    return {
        "driver": detection.driver,
        "cards": [
            {"name": card.name, "capabilities": card.capabilities, "pci_id": card.pci_id}
            for card in cards
        ],
    }


def store_pass(keg: Keg, detection: Detection) -> None:
    """Tells `brew test` that the keg has passed on these cards. Raises OSError if it cannot."""
    record = {"format": FORMAT, **identity(detection)}
    if os.path.exists(WSL_DRIVER):
        status = os.stat(WSL_DRIVER)
        record["wsl_driver"] = [status.st_size, int(status.st_mtime)]
    path = os.path.join(keg.path, PASS_FILE)
    with open(f"{path}.new", "w", encoding="ascii") as file:
        file.write(json.dumps(record, indent=2) + "\n")
    os.replace(f"{path}.new", path)


def forget_pass(keg: Keg) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(os.path.join(keg.path, PASS_FILE))
