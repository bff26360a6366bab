"""What a report of the placement probe means, in words. Nothing is run here."""

from typing import List, Mapping, Optional, Sequence

from . import cards
from .child import Report


def empty_report() -> Report:
    return {
        "tensorflow": None,
        "error": None,
        "libraries": [],
        "devices": [],
        "cards": None,
        "seconds_per_step": {},
    }


def faults(
    report: Report, capabilities: Optional[Sequence[str]], variables: Mapping[str, str]
) -> List[str]:
    """Returns the report's faults.

    `capabilities` are those of the cards that have to be used, and None stands for all.
    `variables` are those that the probe ran with.
    """
    found = [
        f"{library['name']}: {library['fault']}"
        for library in report["libraries"]
        if library["fault"]
    ]
    for device in report["devices"]:
        found += [
            f"{check['name']} failed on {device['device']}: {check['fault']}"
            for check in _checks(device)
            if check["fault"]
        ]
    if report["error"]:
        return [*found, report["error"]]
    if not report["devices"]:
        return [*found, "TensorFlow found no usable GPU."]
    for card in _unused_cards(report, variables):
        if capabilities is None or card["capability"] in capabilities:
            found.append(
                f"TensorFlow does not use the {card['name']} "
                f"(compute capability {card['capability']}). "
                "Leave it out with CUDA_VISIBLE_DEVICES, if that is what you want."
            )
    return found


def lines(report: Report, origin: str, variables: Mapping[str, str]) -> List[str]:
    """Returns a line for each check. `origin` says where the libraries have to come from."""
    found = []
    if report["libraries"]:
        failed = any(library["fault"] for library in report["libraries"])
        found.append(_line(f"CUDA libraries load{origin}", failed))
    seconds = report["seconds_per_step"]
    for device in report["devices"]:
        found.append(", ".join(filter(None, [device["device"], device["card"]])))
        found += ["  " + _line(check["name"], bool(check["fault"])) for check in _checks(device)]
        factor = speed_up(report, device)
        if factor:
            on_card = seconds[device["device"]] * 1000
            on_cpu = seconds["CPU:0"] * 1000
            found.append(
                f"  A small convolutional network trains {factor}x as fast as on the CPU "
                f"({on_card:.1f} ms a step against {on_cpu:.1f} ms)."
            )
    offered = report["cards"] or []
    large = cards.large_enough(offered, variables)
    for card in offered:
        if card not in large:
            found.append(
                f"TensorFlow ignores the small {card['name']}. "
                f"To use it too, set TF_MIN_GPU_MULTIPROCESSOR_COUNT={card['multiprocessors']}."
            )
    return found


def speed_up(report: Report, device: Report) -> Optional[float]:
    """Returns how many times as fast as the CPU the device trained, if it was timed."""
    seconds = report["seconds_per_step"]
    if device["device"] not in seconds:
        return None
    return float(round(seconds["CPU:0"] / seconds[device["device"]], 1))


def _checks(device: Report) -> List[Report]:
    """The C probe does not train, and the Python one only after all else has passed."""
    return [*device["checks"], *filter(None, [device.get("training")])]


def _unused_cards(report: Report, variables: Mapping[str, str]) -> List[cards.Card]:
    """Returns the cards that the driver offers and TensorFlow does not list, though it should."""
    unused = cards.large_enough(report["cards"] or [], variables)
    if len(unused) <= len(report["devices"]):
        return []
    for device in report["devices"]:
        unused.remove(_card_behind(device, unused))
    return unused


def _card_behind(device: Report, candidates: List[cards.Card]) -> cards.Card:
    """Where TensorFlow gives no name, the device is taken to be the largest card."""
    named = [card for card in candidates if card["name"] == device["card"]]
    return max(named or candidates, key=lambda card: card["multiprocessors"])


def _line(name: str, failed: bool) -> str:
    if failed:
        return f"FAILED  {name}"
    return f"ok      {name}"
