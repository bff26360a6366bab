"""The error for a request that no stack fits."""

from typing import Any, Dict, Mapping, Optional, Sequence

from tfgpu_cli import console
from tfgpu_cli.choice.table import Sentence
from tfgpu_cli.errors import TfgpuError


class Refusal(TfgpuError):
    """Gives every reason, and the nearest requests that work, each with its command.

    `details` holds further keys for `--json`.
    """

    def __init__(
        self,
        heading: str,
        reasons: Sequence[Sentence],
        nearest: Sequence[str] = (),
        details: Optional[Mapping[str, Any]] = None,
    ) -> None:
        lines = [heading]
        lines += [f"  {reason}" for reason in reasons]
        lines += console.section("The nearest that works", nearest)
        super().__init__("\n".join(lines))
        self.heading = heading
        self.reasons = list(reasons)
        self.nearest = list(nearest)
        self.details = dict(details or {})

    def to_json(self) -> Dict[str, Any]:
        return {
            "error": self.heading,
            "reasons": self.reasons,
            "codes": [reason.code for reason in self.reasons],
            "nearest": self.nearest,
            **self.details,
        }
