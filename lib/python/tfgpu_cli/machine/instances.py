"""Knows which card a type of cloud instance has. lib/tfgpu/machine/instances.rb is its twin."""

import re
from typing import Match

from tfgpu_cli import data

_FLAGS = re.IGNORECASE | re.ASCII


def as_cards(text: str) -> str:
    """Returns the text with its card in place of each instance type, such as p3.2xlarge."""
    instances = data.load("gpus")["instances"]
    whole_text = text.lower()
    for instance in instances:
        if whole_text in instance["alone"]:
            return str(instance["card"])
    if not instances:
        return text

    def card_of(match: Match[str]) -> str:
        return next(
            str(instance["card"])
            for instance in instances
            if re.fullmatch(instance["types"], match["type"], _FLAGS)
        )

    any_type = "|".join(instance["types"] for instance in instances)
    # SageMaker and Azure put a word of their own in front.
    return re.sub(rf"\b(?:ml\.|standard[_ ])?(?P<type>{any_type})\b", card_of, text, flags=_FLAGS)
