"""The TensorFlow in a container image, by the image's name and tag."""

import re
import tomllib
from pathlib import Path

_OFFICIAL = re.compile(
    r"([^@]*/)?tensorflow/tensorflow"
    r"(:((?P<series>\d++\.\d++)(?P<patch>\.\d++)?+|latest)[\w.-]*+)?(@.*)?",
    re.ASCII,
)
_NVIDIA = re.compile(
    r"([^@]*/)?nvidia/tensorflow:(?P<month>\d\d\.\d\d)(-(?P<line>tf\d))?[\w.-]*+(@.*)?", re.ASCII
)


def requirement_for(image: str) -> str | None:
    """Returns the requirement that an image meets, or None if its tag names no release."""
    if official := _OFFICIAL.fullmatch(image):
        if not official["series"]:
            return "tensorflow"
        return f"tensorflow=={official['series']}{official['patch'] or '.*'}"
    if nvidia := _NVIDIA.fullmatch(image):
        return _in_nvidias(nvidia["month"], nvidia["line"] or "tf1")
    return None


def _in_nvidias(month: str, line: str) -> str | None:
    """Returns the series of that month's image, or the two between which it lies."""
    table = tomllib.loads(Path(__file__).with_name("nvidia_images.toml").read_text())
    spans = table.get(line, {})
    begun = [series for series, (first, _) in spans.items() if first <= month]
    not_over = [series for series, (_, last) in spans.items() if month <= last]
    if begun and not_over and begun[-1] == not_over[0]:
        return f"tensorflow=={begun[-1]}.*"
    bounds = [f">={series}" for series in begun[-1:]]
    for series in not_over[:1]:
        major, minor = series.split(".")
        bounds.append(f"<{major}.{int(minor) + 1}")
    if not bounds:
        return None
    return f"tensorflow{','.join(bounds)}"
