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
    """`sm` and `ptx` are what any container holds; `served` is the part of them that all containers can run on."""
    return {
        **_totals(_groups(libraries)),
        "in_every_library": _names(_in_every_library(libraries)),
        "libraries": [
            {
                "name": library.name,
                **_totals(library.groups),
                "groups": [_data(group) for group in library.groups],
            }
            for library in libraries
        ],
    }


def report(libraries: Sequence[Library]) -> RenderableType:
    if not libraries:
        return Text(
            "No GPU kernels: this file holds neither machine code nor PTX for an NVIDIA card."
        )
    parts: list[RenderableType] = []
    for library in libraries:
        parts += [
            Text(library.name, style="bold"),
            _contents(library),
            _reach(library.groups),
            Text(),
        ]
    if len(libraries) > 1:
        shared = " ".join(_names(_in_every_library(libraries))) or "no card"
        parts += [Text(f"All {len(libraries)} libraries", style="bold"), _reach(_groups(libraries))]
        parts += [Text(f"Every library has some machine code for: {shared}"), Text()]
    return Stacked(*parts[:-1])


def _groups(libraries: Sequence[Library]) -> list[Group]:
    return [group for library in libraries for group in library.groups]


def _targets(groups: Sequence[Group]) -> list[Capability]:
    return sorted(
        {
            target
            for group in groups
            for target in (*group.sm, *(ptx.capability for ptx in group.ptx))
        }
    )


def _served(groups: Sequence[Group]) -> list[Capability]:
    return [card for card in _targets(groups) if all(group.serves(card) for group in groups)]


def _in_every_library(libraries: Sequence[Library]) -> list[Capability]:
    """The test for cuDNN and cuBLAS, which choose among containers that each serve a few cards only."""
    return [
        card
        for card in _targets(_groups(libraries))
        if all(
            any(group.has_machine_code_for(card) for group in library.groups)
            for library in libraries
        )
    ]


def _names(capabilities: Iterable[Capability]) -> list[str]:
    return [str(capability) for capability in sorted(set(capabilities))]


def _totals(groups: Sequence[Group]) -> dict[str, object]:
    return {
        "sm": _names(sm for group in groups for sm in group.sm),
        "ptx": _names(ptx.capability for group in groups for ptx in group.ptx),
        "served": _names(_served(groups)),
    }


def _data(group: Group) -> dict[str, object]:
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


def _contents(library: Library) -> Table:
    columns = Column("containers", justify="right"), "machine code", "PTX (version)"
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for group in library.groups:
        sm = " ".join(f"{sm}{'a' if sm in group.exact_sm else ''}" for sm in group.sm)
        table.add_row(str(group.containers), sm or "none", _ptx_text(group.ptx) or "none")
    return table


def _ptx_text(modules: Sequence[Ptx]) -> str:
    return ", ".join(
        " ".join(f"{ptx.capability}{ptx.suffix}" for ptx in modules if ptx.version == version)
        + f" ({version})"
        for version in sorted({ptx.version for ptx in modules})
    )


def _reach(groups: Sequence[Group]) -> Text:
    """Which cards the containers serve, since a target in one container says nothing of the others."""
    targets, served = _targets(groups), _served(groups)
    total = sum(group.containers for group in groups)

    def share(card: Capability) -> str:
        return (
            f"{card} ({sum(group.containers for group in groups if group.serves(card))} of {total})"
        )

    compiled = [
        card for card in served if not all(group.has_machine_code_for(card) for group in groups)
    ]
    later = Capability(targets[-1].major + 1, 0)
    open_ended = sum(group.containers for group in groups if group.serves(later))
    lines = {
        "Every container serves": " ".join(_names(served)) or "no card",
        "Of those, only by compiling PTX": " ".join(_names(compiled)),
        "Only some serve": ", ".join(share(card) for card in targets if card not in served),
        f"Containers with PTX for cards after {targets[-1].major}.x": f"{open_ended} of {total}",
    }
    return Text("\n".join(f"{label}: {value}" for label, value in lines.items() if value))
