"""Which formulae the tap has, and their files."""

from dataclasses import dataclass

from tfgpu.files.templating import fill
from tfgpu.judging.verdicts import Row, Table
from tfgpu.model.julia import Julia
from tfgpu.model.stack import Family

_DESCRIPTIONS = {
    Family.PYTHON: "{} with the CUDA and cuDNN that fit your NVIDIA card",
    Family.LIBRARY: "C library of {} with the CUDA that fits your NVIDIA card",
}


@dataclass(frozen=True)
class Formula:
    """A family's main formula or, with a `series`, the keg-only formula of that one release."""

    family: Family
    series: str | None
    stacks: tuple[Row, ...]

    @property
    def name(self) -> str:
        if self.series:
            return f"{self.family}@{self.series}"
        return self.family.value

    @property
    def class_name(self) -> str:
        """The name that Homebrew derives from the file's."""
        name = self.family.title().replace("-", "")
        if self.series:
            name += "AT" + self.series.replace(".", "")
        return name

    @property
    def description(self) -> str:
        product = f"TensorFlow {self.series}" if self.series else "TensorFlow"
        return _DESCRIPTIONS[self.family].format(product)

    @property
    def without_cuda(self) -> bool:
        return self.family is Family.LIBRARY

    @property
    def recipes(self) -> list[Row]:
        """One stack for each recipe."""
        by_recipe = {stack.build["recipe"]: stack for stack in self.stacks if stack.build}
        return list(by_recipe.values())


def formulae(table: Table) -> list[Formula]:
    """Return each family's main formula, and one for each of its series."""
    found = []
    for family in Family:
        stacks = [stack for stack in table.stacks if family in stack.downloads]
        if stacks:
            found.append(Formula(family, None, tuple(stacks)))
        for series in dict.fromkeys(stack.series for stack in stacks):
            of_series = tuple(stack for stack in stacks if stack.series == series)
            found.append(Formula(family, series, of_series))
    return found


def files(table: Table, julia: Julia | None) -> dict[str, str]:
    """Return the generated files, by their path in the tap."""
    texts = {}
    for formula in formulae(table):
        text = fill("formula.rb.j2", formula=formula, tap=table.tap, julia=julia)
        texts[f"Formula/{formula.name}.rb"] = text
    return texts
