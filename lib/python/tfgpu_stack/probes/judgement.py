"""What a report of placement.py means, in words. Nothing is run here."""

from typing import Any, Dict, List, Optional

Report = Dict[str, Any]

# Beside a larger card, TensorFlow ignores one with fewer multiprocessors than this.
FEWEST_MULTIPROCESSORS = 8


def faults(report: Report, capabilities: Optional[List[str]]) -> List[str]:
    """`capabilities` are those that the stack was installed for; None stands for any card."""
    found = [f"{each['name']}: {each['fault']}" for each in report["libraries"] if each["fault"]]
    for device in report["devices"]:
        failed = [check for check in device["checks"] if check["fault"]]
        found += [
            f"{check['name']} failed on {device['device']}: {check['fault']}" for check in failed
        ]
    if report["error"]:
        return [*found, report["error"]]
    if not report["devices"]:
        return [*found, "TensorFlow found no usable GPU."]
    return found + [why_dropped(card) for card in dropped(report, capabilities)]


def dropped(report: Report, capabilities: Optional[List[str]]) -> List[Report]:
    """The cards that the driver offers and the stack is for, and that TensorFlow does not list."""
    left = list(report["cards"] or [])
    if len(left) <= len(report["devices"]):
        return []
    for device in report["devices"]:
        left = without_first(left, device["card"])
    return [card for card in left if capabilities is None or card["capability"] in capabilities]


def without_first(cards: List[Report], name: str) -> List[Report]:
    """Where TensorFlow gives no name, the card that it took is taken to be the largest."""
    taken = max(cards, key=lambda card: (card["name"] == name, card["multiprocessors"]))
    return [card for card in cards if card is not taken]


def why_dropped(card: Report) -> str:
    size = card["multiprocessors"]
    cure = "Leave it out with CUDA_VISIBLE_DEVICES, if that is what you want."
    if size < FEWEST_MULTIPROCESSORS:
        cure = (
            f"It ignores a card with {size} multiprocessors beside a larger one. "
            f"Set TF_MIN_GPU_MULTIPROCESSOR_COUNT={size} to use it, or leave it out with CUDA_VISIBLE_DEVICES."
        )
    return f"TensorFlow does not use the {card['name']} (compute capability {card['capability']}). {cure}"


def lines(report: Report, source: str, seconds: Dict[str, float]) -> List[str]:
    """`source` is where the libraries have to come from, as in " from the keg"."""
    found = []
    if report["libraries"]:
        found.append(
            line(f"CUDA libraries load{source}", any(each["fault"] for each in report["libraries"]))
        )
    for device in report["devices"]:
        name = device["device"]
        found.append(", ".join(filter(None, [name, device["card"]])))
        found += ["  " + line(check["name"], bool(check["fault"])) for check in device["checks"]]
        if speed_up(name, seconds):
            found.append(
                f"  A small convolutional network trains {speed_up(name, seconds)}x as fast as on the CPU "
                f"({seconds[name] * 1000:.1f} ms a step against {seconds['CPU:0'] * 1000:.1f} ms)."
            )
    return found


def line(name: str, failed: bool) -> str:
    return f"FAILED  {name}" if failed else f"ok      {name}"


def speed_up(device: str, seconds: Dict[str, float]) -> Optional[float]:
    return (
        round(seconds["CPU:0"] / seconds[device], 1)
        if seconds.get(device) and "CPU:0" in seconds
        else None
    )
