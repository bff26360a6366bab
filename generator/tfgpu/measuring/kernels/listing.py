"""What `tfgpu kernels` prints: data for programs, tables for people."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Group as Stacked
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from tfgpu.measuring.kernels.library import Group, Library, Ptx
from tfgpu.model.capability import Capability


def summary(libraries: Sequence[Library]) -> dict[str, object]:
    """Return what `--json` prints.

    `sm` and `ptx` are what any container holds. `served` is the part of them that all containers
    can run on.
    """
    return {
        **_totals(_groups(libraries)),
        "in_every_library": _names(_in_every_library(libraries)),
        "libraries": [
            {
                "name": library.name,
                **_totals(library.groups),
                "groups": [_group_summary(group) for group in library.groups],
            }
            for library in libraries
        ],
    }


def report(libraries: Sequence[Library]) -> RenderableType:
    """Return a table of each library's containers, and which cards they serve."""
    if not libraries:
        return Text(
            "No GPU kernels: this file holds neither machine code nor PTX for an NVIDIA card."
        )
    parts: list[RenderableType] = []
    for library in libraries:
        parts += [
            Text(library.name, style="bold"),
            _containers_table(library),
            _cards_served(library.groups),
            Text(),
        ]
    if len(libraries) > 1:
        shared = " ".join(_names(_in_every_library(libraries))) or "no card"
        parts += [
            Text(f"All {len(libraries)} libraries", style="bold"),
            _cards_served(_groups(libraries)),
        ]
        parts += [Text(f"Every library has some machine code for: {shared}"), Text()]
    return Stacked(*parts[:-1])


def _groups(libraries: Sequence[Library]) -> list[Group]:
    return [group for library in libraries for group in library.groups]


def _targets(groups: Sequence[Group]) -> list[Capability]:
    machine_code = {target for group in groups for target in group.sm}
    ptx = {code.capability for group in groups for code in group.ptx}
    return sorted(machine_code | ptx)


def _served(groups: Sequence[Group]) -> list[Capability]:
    return [card for card in _targets(groups) if all(group.serves(card) for group in groups)]


def _in_every_library(libraries: Sequence[Library]) -> list[Capability]:
    """Return the cards for which every library has some machine code.

    That is the test for cuDNN and cuBLAS, which choose among containers for a few cards each.
    """

    def has_code(library: Library, card: Capability) -> bool:
        return any(group.has_machine_code_for(card) for group in library.groups)

    cards = _targets(_groups(libraries))
    return [card for card in cards if all(has_code(library, card) for library in libraries)]


def _names(capabilities: Iterable[Capability]) -> list[str]:
    return [str(capability) for capability in sorted(set(capabilities))]


def _totals(groups: Sequence[Group]) -> dict[str, object]:
    return {
        "sm": _names(sm for group in groups for sm in group.sm),
        "ptx": _names(ptx.capability for group in groups for ptx in group.ptx),
        "served": _names(_served(groups)),
    }


def _group_summary(group: Group) -> dict[str, object]:
    return {
        "containers": group.containers,
        "sm": _names(group.sm),
        "exact_sm": _names(group.exact_sm),
        "ptx": [
            {
                "capability": str(ptx.capability),
                "version": str(ptx.version),
                "exact": ptx.exact,
                "family": ptx.family,
            }
            for ptx in group.ptx
        ],
    }


def _containers_table(library: Library) -> Table:
    columns = Column("containers", justify="right"), "machine code", "PTX (version)"
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for group in library.groups:
        table.add_row(str(group.containers), _machine_code_text(group), _ptx_text(group.ptx))
    return table


def _machine_code_text(group: Group) -> str:
    targets = [f"{sm}a" if sm in group.exact_sm else str(sm) for sm in group.sm]
    return " ".join(targets) or "none"


def _ptx_text(modules: Sequence[Ptx]) -> str:
    phrases = []
    for version in sorted({ptx.version for ptx in modules}):
        targets = [f"{ptx.capability}{ptx.suffix}" for ptx in modules if ptx.version == version]
        phrases.append(f"{' '.join(targets)} ({version})")
    return ", ".join(phrases) or "none"


def _cards_served(groups: Sequence[Group]) -> Text:
    """Say which cards the containers serve. A target in one says nothing of the others."""
    targets = _targets(groups)
    served = _served(groups)
    total = sum(group.containers for group in groups)

    def share(card: Capability) -> str:
        serving = sum(group.containers for group in groups if group.serves(card))
        return f"{serving} of {total}"

    compiled = [
        card for card in served if not all(group.has_machine_code_for(card) for group in groups)
    ]
    partly_served = [f"{card} ({share(card)})" for card in targets if card not in served]
    newest_major = targets[-1].major
    future_card = Capability(newest_major + 1, 0)
    lines = {
        "Every container serves": " ".join(_names(served)) or "no card",
        "Of those, only by compiling PTX": " ".join(_names(compiled)),
        "Only some serve": ", ".join(partly_served),
        f"Containers with PTX for cards after {newest_major}.x": share(future_card),
    }
    return Text("\n".join(f"{label}: {value}" for label, value in lines.items() if value))
