"""Which of TensorFlow's patch releases an export or a venv allows.

One CUDA serves a whole series.
"""

import re
from typing import Dict, Iterable, List, Mapping, NamedTuple

from tfgpu_cli.projects.package import Package
from tfgpu_cli.releases import Release


class Allowed(NamedTuple):
    """`specifier` is TensorFlow's, as pip writes it. `bounds` are for other packages."""

    specifier: str
    bounds: List[str]
    pythons: List[str]

    @property
    def is_series(self) -> bool:
        return "*" in self.specifier


def one(stack: Package, version: str, releases: Mapping[str, Release]) -> Allowed:
    """Allows this release and no other."""
    bounds = stack.description["constraints"]
    if version == stack.description["tensorflow"]:
        return Allowed(f"=={version}", bounds, stack.pythons)
    release = releases[version]
    return Allowed(f"=={version}", _merged([*bounds, *release.bounds]), release.pythons)


def series(stack: Package, cards: Iterable[str], releases: Mapping[str, Release]) -> Allowed:
    """Allows every patch of the stack's series, except those that fail on these cards.

    A stack that serves no other patch keeps to its own release.
    """
    stack_id = stack.description["id"]
    locked = stack.description["tensorflow"]
    patches = [release for release in releases.values() if stack_id in release.stacks]
    if not patches:
        return one(stack, locked, releases)
    clauses = [f"=={patches[0].series}.*"]
    bounds = list(stack.description["constraints"])
    for patch in patches:
        if patch.version == locked or _serves(patch, stack_id, cards):
            # A project may pin any patch, and the locked one meets all their bounds already.
            bounds += patch.bounds
        else:
            clauses.append(f"!={patch.version}")
    return Allowed(",".join(clauses), _merged(bounds), stack.pythons)


def constraints(stack: Package, allowed: Allowed) -> List[str]:
    """Returns the constraints on `tensorflow` and `tensorflow-gpu`, and then the bounds."""
    is_compiled = stack.constraints == allowed.bounds
    if is_compiled:
        # A compiled wheel cannot be pinned, since its version has a suffix of its own.
        return allowed.bounds
    # Both names install the same module. Beside a single release the other would overwrite it,
    # and where the stack's is `tensorflow-gpu`, the other is built without CUDA.
    specifiers = {"tensorflow": "<0", "tensorflow-gpu": "<0"}
    if allowed.is_series:
        specifiers["tensorflow-gpu"] = allowed.specifier
    specifiers[stack.description["package"]] = allowed.specifier
    return [*(name + specifier for name, specifier in specifiers.items()), *allowed.bounds]


def _serves(release: Release, stack_id: str, cards: Iterable[str]) -> bool:
    if release.left_out:
        return False
    # These are the verdicts in which the patch differs from the locked one.
    verdicts = release.stacks[stack_id].get("verdicts", {})
    for card in cards:
        verdict = verdicts.get(card, {})
        # A stack is installed for such a card only if forward compatibility was asked for.
        verdict = verdict.get("on_request", verdict)
        if "why" in verdict or "warning" in verdict:
            return False
    return True


def _merged(bounds: Iterable[str]) -> List[str]:
    """Returns one requirement for each package, with all of its clauses."""
    clauses_by_name: Dict[str, List[str]] = {}
    for bound in dict.fromkeys(bounds):
        name, clause = re.findall(r"([\w.-]+)(.*)", bound)[0]
        clauses_by_name.setdefault(name, []).append(clause)
    return [name + ",".join(clauses) for name, clauses in clauses_by_name.items()]
