"""Which formulae the tap has, and their files."""

from dataclasses import dataclass

from tfgpu.files.templating import fill
from tfgpu.judging.verdicts import Row, Table
from tfgpu.model.julia import Julia
from tfgpu.model.stack import Family

_DESCRIPTIONS = {
    Family.PYTHON: "TensorFlow{} with the CUDA and cuDNN that fit your NVIDIA card",
    Family.LIBRARY: "C library of TensorFlow{} with the CUDA that fits your NVIDIA card",
}


@dataclass(frozen=True)
class Formula:
    """With a `series`, the keg-only formula of that one release."""

    family: Family
    series: str | None
    stacks: tuple[Row, ...]

    @property
    def name(self) -> str:
        return f"{self.family}@{self.series}" if self.series else self.family.value

    @property
    def class_name(self) -> str:
        return self.family.title().replace("-", "") + (
            f"AT{self.series.replace('.', '')}" if self.series else ""
        )

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self.family].format(f" {self.series}" if self.series else "")

    @property
    def without_cuda(self) -> bool:
        return self.family is Family.LIBRARY

    @property
    def recipes(self) -> list[Row]:
        """One stack for each recipe."""
        return list({stack.build["recipe"]: stack for stack in self.stacks if stack.build}.values())


def formulae(table: Table) -> list[Formula]:
    groups: dict[tuple[Family, str | None], list[Row]] = {}
    for family in Family:
        for stack in table.stacks:
            for series in (None, stack.series) if family in stack.downloads else ():
                groups.setdefault((family, series), []).append(stack)
    return [Formula(family, series, tuple(stacks)) for (family, series), stacks in groups.items()]


def files(table: Table, julia: Julia | None = None) -> dict[str, str]:
    return {
        f"Formula/{each.name}.rb": fill("formula.rb.j2", formula=each, tap=table.tap, julia=julia)
        for each in formulae(table)
    }
