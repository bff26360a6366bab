"""What a pass of `verify` counts for: the same cards, on the same driver."""

from typing import Any, Dict

from tfgpu_cli.machine.detection import Detection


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
