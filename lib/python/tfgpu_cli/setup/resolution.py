"""What resolving yields: each package with its version, its source and its hashes."""

import hashlib
from dataclasses import dataclass

from tfgpu_cli.setup import pylock
from tfgpu_cli.setup.reading.listing import Source
from tfgpu_stack import redaction


@dataclass(frozen=True)
class Package:
    """A package comes from its `url`, or else its `source`, or else the user's own index."""

    name: str
    entry: pylock.Entry
    source: Source | None = None
    url: str | None = None
    # Each as `sha256:...`. The file has to match one of them, if there are any.
    hashes: tuple[str, ...] = ()

    @property
    def version(self) -> str | None:
        return self.entry.version

    @property
    def revision(self) -> str | None:
        """The commit or the SHA-256 of what is at the URL."""
        return self.entry.revision

    @property
    def line(self) -> str:
        """Its line in a requirements file."""
        requirement = f"{self.name}=={self.version}"
        if self.url:
            requirement = f"{self.name} @ {self.url}"
        return " --hash=".join([requirement, *self.hashes])


@dataclass(frozen=True)
class Resolution:
    """`packages` is keyed by normalised name."""

    packages: dict[str, Package]

    def fingerprint(self) -> str:
        """Returns a digest that is equal for equal results. No secret goes into it."""
        lines = []
        for name, package in sorted(self.packages.items()):
            origin = package.source.url if package.source else ""
            # A lock that only repeats what the index says makes no difference.
            hashes = sorted(package.hashes or pylock.hashes_of(package.entry.table))
            facts = [name, package.version, origin, package.revision or package.url, *hashes]
            lines.append(redaction.clean(" ".join(map(str, facts))))
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()
