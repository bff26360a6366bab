"""The SHA-256 that TensorFlow's wheel is checked against, and what the project says of it."""

from collections.abc import Sequence

from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup.pins import Pins
from tfgpu_cli.setup.reading.listing import ProjectRequirement


def recorded(pins: Pins, from_lock: Sequence[str]) -> tuple[str, ...]:
    """Returns the hashes of the official wheels, as `sha256:...`. Raises if there is none."""
    digests = from_lock or pins.release.sha256.get(pins.python)
    if not digests:
        raise TfgpuError(
            f"tfgpu has no SHA-256 of {pins.tensorflow} for Python {pins.python}, so the wheel "
            "could not be checked. Name another with --tensorflow, or ask the tap's maintainer to "
            "record it with `tfgpu releases`."
        )
    require_agreement([pins], digests)
    return tuple(f"sha256:{digest}" for digest in digests)


def require_agreement(candidates: list[Pins], from_lock: Sequence[str] = ()) -> list[Pins]:
    """Returns the candidates whose official wheel the project's --hash allows. Raises if none is.

    A project that lists the hash of one Python's wheel thereby chooses that Python.
    """
    agreeing = [pins for pins in candidates if not _contradicting(pins, from_lock)]
    if agreeing:
        return agreeing
    pins = candidates[0]
    pythons = ", ".join(candidate.python for candidate in candidates)
    raise TfgpuError(
        f"{_contradicting(pins, from_lock)[0].location}: no --hash there matches the checksum of "
        f"the official {pins.tensorflow} for Linux and Python {pythons}, and setup installs no "
        "other wheel. Correct or remove the hashes."
    )


def _contradicting(pins: Pins, from_lock: Sequence[str]) -> list[ProjectRequirement]:
    """Returns the project's lines that ask for this very package with other hashes."""
    digests = from_lock or pins.release.sha256.get(pins.python, [])
    official = {f"sha256:{digest}" for digest in digests}
    lines = []
    for pin in pins.on_tensorflow:
        same_file = (
            pin.name == pins.release.package and pins.release.version in pin.requirement.specifier
        )
        given = {text.lower() for text in pin.hashes if text.startswith("sha256:")}
        if same_file and given and official and not given & official:
            lines.append(pin)
    return lines
