"""Release numbers that compare as numbers and print as their makers write them."""

import re
from dataclasses import dataclass, field
from typing import Self

import packaging.version

from tfgpu.files.document import Scalar


@dataclass(frozen=True, order=True)
class Version(Scalar):
    """Such as 2.14.1 or 450.80.02. `packaging` alone would print the second without its zero."""

    value: packaging.version.Version = field(repr=False)
    text: str = field(compare=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]{1,6}){0,4}", text):
            raise ValueError(f"{text!r} is not a version; write numbers and dots, as in 2.14.1")
        return cls(packaging.version.Version(text), text)

    @property
    def parts(self) -> tuple[int, ...]:
        return self.value.release

    @property
    def major(self) -> int:
        return self.value.major

    @property
    def series(self) -> str:
        """The first two numbers: 2.14 for 2.14.1."""
        return ".".join(self.text.split(".")[:2])

    def __str__(self) -> str:
        return self.text
