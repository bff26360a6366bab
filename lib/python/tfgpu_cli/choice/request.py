"""What is asked for."""

from typing import Any, Mapping, NamedTuple, Optional, Tuple


class Request(NamedTuple):
    """No `capabilities` means the CPU alone. They may hold numbers that name no capability; the search refuses those.

    `stated` names the members that the user gave, for another machine than this one: avx, os, driver, virtual.
    """

    capabilities: Tuple[str, ...]
    formula: str = "tensorflow-gpu"
    release: Optional[str] = None
    os: str = "linux"
    driver: Optional[str] = None
    cuda: Optional[str] = None
    cudnn: Optional[str] = None
    source: bool = False
    avx: bool = True
    virtual: Optional[str] = None
    stated: Tuple[str, ...] = ()

    @property
    def edition(self) -> str:
        """What is installed: the key of a stack's `downloads`."""
        return self.formula if self.capabilities else "without-cuda"

    @property
    def name(self) -> str:
        return f"{self.formula}@{self.release}" if self.release else self.formula

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Request":
        known = {key: record[key] for key in cls._fields if record.get(key) is not None}
        return cls(**known)._replace(
            capabilities=tuple(known["capabilities"]), stated=tuple(known.get("stated", ()))
        )
