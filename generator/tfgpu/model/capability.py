"""CUDA compute capabilities."""

import re
from dataclasses import dataclass
from typing import Self

from tfgpu.files.document import Scalar


@dataclass(frozen=True, order=True)
class Capability(Scalar):
    """A compute capability such as 3.0. Ordered as numbers: 10.0 is above 9.0."""

    major: int
    minor: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read the dotted form, which is the one that the matrix and the locks use."""
        match = re.fullmatch(r"([0-9]{1,2})\.([0-9])", text)
        if not match:
            raise ValueError(f"{text!r} is not a compute capability; write it as in 3.0 or 12.0")
        return cls(int(match[1]), int(match[2]))

    @classmethod
    def from_number(cls, number: int) -> Self:
        """Read the number in NVIDIA's binaries and flags: 35 is 3.5, 120 is 12.0."""
        return cls(*divmod(number, 10))

    @property
    def number(self) -> int:
        return self.major * 10 + self.minor

    def runs_machine_code_for(self, target: "Capability") -> bool:
        return self.major == target.major and self.minor >= target.minor

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"
