"""The parts of a stack's lock that the installer uses."""

from typing import Any, Dict, Iterable, List, Mapping, NamedTuple, Tuple

# One library of a wheel that is adapted: its path in site-packages ("file"), and its SHA-256
# before ("original") and after ("sha256").
AdaptedFile = Dict[str, str]


class Package(NamedTuple):
    """One version of a Python package. Its download must have one of the SHA-256 `hashes`."""

    name: str
    version: str
    hashes: Tuple[str, ...]
    size: int = 0  # of the download in bytes, or 0 if that is not known

    @property
    def is_cuda(self) -> bool:
        return self.name.startswith("nvidia-")

    @property
    def requirement(self) -> str:
        """The package's line in a requirements file."""
        options = [f"--hash=sha256:{value}" for value in self.hashes]
        return " ".join([f"{self.name}=={self.version}", *options])


def packages_of(entries: Iterable[Mapping[str, Any]]) -> List[Package]:
    """Return the packages of a lock's "pip" section."""
    return [
        Package(entry["name"], entry["version"], (entry["sha256"],), entry["size"])
        for entry in entries
    ]
