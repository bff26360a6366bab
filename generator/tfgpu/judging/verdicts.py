"""The table of verdicts: all that the rules decided, in the form that both searches read."""

import dataclasses
import functools
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfgpu.files import output
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import editions, rules
from tfgpu.judging.sentences import SENTENCES, say
from tfgpu.model import matrix as matrices
from tfgpu.model import recipe
from tfgpu.model.capability import Capability
from tfgpu.model.facts import Name
from tfgpu.model.lockfile import Lock
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import LEVEL_MEANINGS, WITHOUT_CUDA, Level, Stack
from tfgpu_cli import reader
from tfgpu_cli.choice.table import Table as SearchTable


@dataclass(frozen=True)
class Cell:
    """One stack on one capability.

    A refusal has `why`, with its `code` and any `advice`. Otherwise there are the oldest `driver`
    (none on macOS), the `evidence`, any `warning`, whether the driver `compiles` kernels at first
    use, and whether the wheel is `adapted`. It runs `from_ptx` on a card that is too new for all
    its machine code. What is None is left out of the file.

    A refusal's `on_request` is the cell for a user who asks for forward compatibility. That one is
    `forward_compatible` if it serves the card.
    """

    why: str | None = None
    driver: str | None = None
    warning: str | None = None
    code: str | None = None
    advice: str | None = None
    evidence: str | None = None
    compiles: bool | None = None
    adapted: bool | None = None
    from_ptx: bool | None = None
    on_request: "Cell | None" = None
    forward_compatible: bool | None = None

    @property
    def at_best(self) -> "Cell":
        """The verdict for a user who accepts forward compatibility."""
        return self.on_request or self


@dataclass(frozen=True)
class Download:
    """The size of an install's downloads. `unmeasured` archives are not counted in `bytes`."""

    bytes: int
    unmeasured: int


@dataclass(frozen=True)
class Row:
    """One stack.

    `downloads`, `titles` and `packages` have a key for each edition that it can install.
    `packages` names what an edition takes from a section of the lock, where that is not all of it.
    `virtual` says how the stack fails on a kind of machine.
    `evidence` is the level for a card that has not been rehearsed.
    `adapted_titles` are the titles for a card that gets the wheel adapted.
    `runtime` is the later release whose compiled libraries do the work, if there is one.
    `for_several_cards` names the packages that a machine with one card does without.
    """

    id: str
    tensorflow: str
    route: str
    os: str
    cuda: str
    cudnn: str
    python: str
    libraries: str
    revision: int
    avx: bool
    evidence: str
    evidence_note: str
    downloads: Mapping[str, Download]
    archives: Mapping[str, Mapping[str, str]]
    build: Mapping[str, Any] | None
    verdicts: Mapping[str, Cell]
    caution: str | None = None
    titles: Mapping[str, str] = field(default_factory=dict)
    packages: Mapping[str, Mapping[str, list[str]]] = field(default_factory=dict)
    virtual: Mapping[str, str] = field(default_factory=dict)
    adapted_titles: Mapping[str, str] | None = None
    runtime: str | None = None
    for_several_cards: tuple[str, ...] | None = None

    @property
    def series(self) -> str:
        return ".".join(self.tensorflow.split(".")[:2])

    @property
    def title(self) -> str:
        """The title of its first edition."""
        return next(iter(self.titles.values()))


@dataclass(frozen=True)
class CardRow:
    architecture: str
    examples: str
    last_driver: int | None
    instead: str | None
    dropped_by: int | None


@dataclass(frozen=True)
class Table:
    """`stacks` is in order of preference, and `levels` of evidence run from the weakest."""

    tap: str
    spellings: Mapping[str, str]
    cards: Mapping[str, CardRow]
    drivers: tuple[int, ...]
    cuda_releases: tuple[str, ...]
    stacks: tuple[Row, ...]
    levels: tuple[str, ...] = tuple(level.value for level in Level)

    def text(self) -> str:
        """Return the text of lib/data/verdicts.json."""
        content = dataclasses.asdict(self, dict_factory=without_none)
        return output.json_file({**content, "sentences": SENTENCES}, levels=4)

    def searchable(self) -> SearchTable:
        """Return the table as `brew tfgpu` would read it once rendered, without patch releases."""
        return self._searchable

    @functools.cached_property
    def _searchable(self) -> SearchTable:
        return SearchTable(json.loads(self.text()), reader.HOMEBREW)


def without_none(items: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in items if value is not None}


def load(folder: Path, problems: Problems) -> tuple[Matrix, Table]:
    """Read and judge a matrix. The result is whole only if `problems` stays empty."""
    matrix = matrices.load(folder, problems)
    locks = matrices.load_locks(folder, matrix, problems)
    return matrix, tabulate(matrix, locks, problems)


def tabulate(matrix: Matrix, locks: Mapping[Name, Lock], problems: Problems) -> Table:
    """Judge every stack that has a lock against every card, and report one that serves none."""
    names = [name for name in rules.in_order_of_preference(matrix) if name in locks]
    rows = [_row(matrix, name, locks[name]) for name in names]
    for row in rows:
        if row.verdicts and all(cell.why for cell in row.verdicts.values()):
            stack = matrix.stacks[Name(row.id)]
            cause = _why_no_card(matrix, stack, row)
            problems.add(stack.where, f"{row.id} serves no card: {cause}, or remove it")
    cards = {
        str(capability): CardRow(
            architecture=card.architecture,
            examples=card.examples,
            last_driver=rules.last_driver(matrix, capability),
            instead=card.instead,
            dropped_by=rules.dropped_by(matrix, capability),
        )
        for capability, card in sorted(matrix.capabilities.items())
    }
    return Table(
        tap=str(matrix.tap),
        spellings=_spellings(sorted(matrix.capabilities)),
        cards=cards,
        drivers=tuple(sorted(matrix.drivers)),
        cuda_releases=tuple(str(version) for version in sorted(matrix.cuda)),
        stacks=tuple(rows),
    )


def _why_no_card(matrix: Matrix, stack: Stack, row: Row) -> str:
    """Return the most telling of a row's refusals, with the fix."""
    for cell in row.verdicts.values():
        if cell.code == "rehearsal_failed":
            return f"{cell.why}; fix that and run `tfgpu rehearse {row.id} --again`"
    likeliest_card = (_targeted_cards(matrix, stack) or rules.cards(matrix))[0]
    return f"{row.verdicts[str(likeliest_card)].why}; change its CUDA or cuDNN"


def _targeted_cards(matrix: Matrix, stack: Stack) -> list[Capability]:
    return [card for card in rules.cards(matrix) if matrix.cuda[stack.cuda].targets(card)]


def _row(matrix: Matrix, name: Name, lock: Lock) -> Row:
    stack = matrix.stacks[name]
    offered = editions.editions(matrix, stack)
    cudnn = lock.cudnn.series if lock.cudnn else str(stack.cudnn)
    evidence = rules.evidence(stack, lock)
    evidence_note = evidence.note or LEVEL_MEANINGS[evidence.level]
    if evidence.card:
        evidence_note += f" Card: {evidence.card}."

    route_in_words = "official wheel"
    build = None
    caution = None
    if stack.recipe:
        route_in_words = "built from source"
        source_recipe = matrix.recipes[stack.recipe]
        build = recipe.table_entry(source_recipe, stack, _targeted_cards(matrix, stack))
        caution = source_recipe.warning
    runtime = None
    if stack.runtime:
        runtime = str(stack.runtime)
        route_in_words = f"on the runtime of {runtime}"
    adapted_titles = None
    if stack.adapted:
        adapted_titles = _titles(stack, cudnn, offered, "adapted wheel")

    return Row(
        id=name,
        tensorflow=str(stack.tensorflow),
        route=stack.route.value,
        os=stack.system.value,
        cuda=str(stack.cuda),
        cudnn=cudnn,
        python=str(stack.python),
        libraries=stack.libraries.value,
        revision=lock.revision,
        avx=rules.needs_avx(matrix, stack),
        evidence=evidence.level.value,
        evidence_note=evidence_note,
        downloads={edition: _download(matrix, stack, lock, edition) for edition in offered},
        archives={
            role: {"url": matrix.archives[archive].url, "sha256": lock.archives[role].sha256}
            for role, archive in matrix.archives_of(stack).items()
        },
        build=build,
        verdicts={str(card): _cell(matrix, stack, lock, card) for card in rules.cards(matrix)},
        caution=caution,
        titles=_titles(stack, cudnn, offered, route_in_words),
        adapted_titles=adapted_titles,
        packages={edition: _packages(matrix, stack, lock, edition) for edition in offered},
        virtual=rules.on_virtual_machines(matrix, stack, lock),
        runtime=runtime,
        for_several_cards=stack.for_several_cards or None,
    )


def _titles(stack: Stack, cudnn: str, offered: list[str], route: str) -> dict[str, str]:
    """Return the title of each edition."""
    title = say("stack", tensorflow=stack.tensorflow, cuda=stack.cuda, cudnn=cudnn, route=route)
    titles: dict[str, str] = dict.fromkeys(offered, title)
    if WITHOUT_CUDA in offered:
        titles[WITHOUT_CUDA] = say("cpu_stack", tensorflow=stack.tensorflow, route=route)
    return titles


def _cell(matrix: Matrix, stack: Stack, lock: Lock, card: Capability) -> Cell:
    cell = _judged(matrix, stack, lock, card, forward=False)
    if cell.why and rules.needs_forward_compatibility(matrix, stack, card):
        on_request = _judged(matrix, stack, lock, card, forward=True)
        return dataclasses.replace(cell, on_request=on_request)
    return cell


def _judged(matrix: Matrix, stack: Stack, lock: Lock, card: Capability, forward: bool) -> Cell:
    verdict = rules.judge_locked(matrix, stack, lock, card, forward)
    if isinstance(verdict, rules.Declines):
        why = ", and ".join(verdict.reasons)
        return Cell(why=why, code=verdict.code, advice=_advice(matrix, stack, card))
    kernels = rules.needed_kernels(matrix, stack, lock.kernels, card)
    return Cell(
        driver=str(verdict.driver) if verdict.driver else None,
        warning=verdict.warning,
        evidence=rules.level(stack, lock, card).value,
        compiles=rules.compiles_at_first_use(kernels, card) or None,
        adapted=rules.is_adapted(stack, card) or None,
        from_ptx=rules.runs_from_ptx(matrix, stack, lock, card) or None,
        forward_compatible=forward or None,
    )


def _advice(matrix: Matrix, stack: Stack, card: Capability) -> str | None:
    for advice in matrix.advice.values():
        if stack.tensorflow < advice.before and card >= advice.oldest:
            return advice.text
    return None


def _packages(matrix: Matrix, stack: Stack, lock: Lock, edition: str) -> dict[str, list[str]]:
    """Return what the edition takes from each section of the lock that it does not take whole."""
    sections = editions.parts(matrix, stack, lock, edition)
    return {
        section: list(files)
        for section, files in sections.items()
        if len(files) < len(getattr(lock, section))
    }


def _download(matrix: Matrix, stack: Stack, lock: Lock, edition: str) -> Download:
    attested_sizes = {archive.sha256: archive.size for archive in matrix.archives.values()}
    total = 0
    unmeasured = 0
    for file in editions.fetched(matrix, stack, lock, edition):
        size = file.size
        if size is None:
            size = attested_sizes.get(file.sha256)
        if size is None:
            unmeasured += 1
        else:
            total += size
    return Download(total, unmeasured)


def _spellings(capabilities: list[Capability]) -> dict[str, str]:
    """Return each way to type a capability, with its dotted form."""
    # These come first, so that a bare 12 is 12.0 and not 1.2.
    spellings = {str(card.major): str(card) for card in capabilities if card.minor == 0}
    for card in capabilities:
        number = str(card.number)
        for spelling in (str(card), number, f"sm_{number}", f"compute_{number}"):
            spellings.setdefault(spelling, str(card))
    return spellings
