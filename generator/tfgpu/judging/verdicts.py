"""The table of verdicts: all that the rules decided, in the form that both searches read."""

import dataclasses
from collections.abc import Mapping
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


@dataclass(frozen=True)
class Cell:
    """One stack on one capability.

    Either `why` not, with its `code` and any `advice`; or the oldest `driver` (none on macOS), the `evidence`,
    any `warning`, whether the driver `compiles` kernels at first use, and whether the wheel is `adapted`.
    """

    why: str | None = None
    driver: str | None = None
    warning: str | None = None
    code: str | None = None
    advice: str | None = None
    evidence: str | None = None
    compiles: bool | None = None
    adapted: bool | None = None


@dataclass(frozen=True)
class Download:
    """`unmeasured` counts the archives whose size is not on record, and so is not in `bytes`."""

    bytes: int
    unmeasured: int


@dataclass(frozen=True)
class Row:
    """One stack. `downloads`, `titles` and `packages` have a key for each edition that it can install.

    `packages` names what an edition takes from a section of the lock, where that is not all of it. `virtual` says
    how the stack fails on a kind of machine. `evidence` is the level for a card that has not been rehearsed.
    `adapted_titles` are the titles for a card that gets the wheel adapted.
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

    @property
    def series(self) -> str:
        return ".".join(self.tensorflow.split(".")[:2])


@dataclass(frozen=True)
class CardRow:
    architecture: str
    examples: str
    last_driver: int | None
    instead: str | None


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
        def present(items: list[tuple[str, Any]]) -> dict[str, Any]:
            return {key: value for key, value in items if value is not None}

        return output.json_file(
            {**dataclasses.asdict(self, dict_factory=present), "sentences": SENTENCES}, levels=4
        )


def load(folder: Path, problems: Problems) -> tuple[Matrix, Table]:
    """Read and judge a matrix. The result is whole only if `problems` stays empty."""
    matrix = matrices.load(folder, problems)
    return matrix, tabulate(matrix, matrices.load_locks(folder, matrix, problems), problems)


def tabulate(matrix: Matrix, locks: Mapping[Name, Lock], problems: Problems) -> Table:
    rows = [
        _row(matrix, name, locks[name])
        for name in rules.in_order_of_preference(matrix)
        if name in locks
    ]
    for row in rows:
        if row.verdicts and all(cell.why for cell in row.verdicts.values()):
            stack = matrix.stacks[Name(row.id)]
            likeliest = max(rules.cards(matrix), key=matrix.cuda[stack.cuda].targets)
            failed = next(
                (cell for cell in row.verdicts.values() if cell.code == "rehearsal_failed"), None
            )
            cause = (failed or row.verdicts[str(likeliest)]).why
            cure = (
                f"fix that and run `tfgpu rehearse {row.id} --again`"
                if failed
                else "change its CUDA or cuDNN"
            )
            problems.add(stack.where, f"{row.id} serves no card: {cause}; {cure}, or remove it")
    return Table(
        tap=str(matrix.tap),
        spellings=_spellings(sorted(matrix.capabilities)),
        cards={
            str(capability): CardRow(
                card.architecture,
                card.examples,
                rules.last_driver(matrix, capability),
                card.instead,
            )
            for capability, card in sorted(matrix.capabilities.items())
        },
        drivers=tuple(sorted(matrix.drivers)),
        cuda_releases=tuple(str(version) for version in sorted(matrix.cuda)),
        stacks=tuple(rows),
    )


def _row(matrix: Matrix, name: Name, lock: Lock) -> Row:
    stack = matrix.stacks[name]
    evidence = rules.evidence(stack, lock)
    card = f"Card: {evidence.card}." if evidence.card else ""
    cudnn = lock.cudnn.series if lock.cudnn else str(stack.cudnn)
    words = {"tensorflow": stack.tensorflow, "cuda": stack.cuda, "cudnn": cudnn}
    offered = editions.editions(matrix, stack)
    cards = list(filter(matrix.cuda[stack.cuda].targets, rules.cards(matrix)))

    def titles(route: str) -> dict[str, str]:
        return {
            each: say("cpu_stack" if each == WITHOUT_CUDA else "stack", route=route, **words)
            for each in offered
        }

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
        evidence_note=" ".join(
            filter(None, [evidence.note or LEVEL_MEANINGS[evidence.level], card])
        ),
        downloads={each: _download(matrix, stack, lock, each) for each in offered},
        archives={
            role: {"url": matrix.archives[archive].url, "sha256": lock.archives[role].sha256}
            for role, archive in matrix.archives_of(stack).items()
        },
        build=recipe.table_entry(matrix.recipes[stack.recipe], stack, cards)
        if stack.recipe
        else None,
        verdicts={str(each): _cell(matrix, stack, lock, each) for each in rules.cards(matrix)},
        caution=matrix.recipes[stack.recipe].warning if stack.recipe else None,
        titles=titles("built from source" if stack.recipe else "official wheel"),
        adapted_titles=titles("adapted wheel") if stack.adapted else None,
        packages={each: _packages(matrix, stack, lock, each) for each in offered},
        virtual=rules.on_virtual_machines(matrix, stack, lock),
    )


def _cell(matrix: Matrix, stack: Stack, lock: Lock, card: Capability) -> Cell:
    verdict = rules.judge_locked(matrix, stack, lock, card)
    if isinstance(verdict, rules.Declines):
        advice = (
            a.text
            for a in matrix.advice.values()
            if stack.tensorflow < a.before and card >= a.oldest
        )
        return Cell(
            why=", and ".join(verdict.reasons), code=verdict.code, advice=next(advice, None)
        )
    return Cell(
        driver=str(verdict.driver) if verdict.driver else None,
        warning=verdict.warning,
        evidence=rules.level(stack, lock, card).value,
        compiles=rules.compiles_at_first_use(
            rules.needed_kernels(matrix, stack, lock.kernels, card), card
        )
        or None,
        adapted=rules.is_adapted(stack, card) or None,
    )


def _packages(matrix: Matrix, stack: Stack, lock: Lock, edition: str) -> dict[str, list[str]]:
    sections = editions.parts(matrix, stack, lock, edition)
    return {
        name: list(files)
        for name, files in sections.items()
        if len(files) < len(getattr(lock, name))
    }


def _download(matrix: Matrix, stack: Stack, lock: Lock, edition: str) -> Download:
    attested = {archive.sha256: archive.size for archive in matrix.archives.values()}
    sizes = [
        attested.get(file.sha256) if file.size is None else file.size
        for file in editions.fetched(matrix, stack, lock, edition)
    ]
    return Download(sum(filter(None, sizes)), sizes.count(None))


def _spellings(capabilities: list[Capability]) -> dict[str, str]:
    """Without sm_ or compute_, a bare 12 is 12.0 and not 1.2."""
    spellings = {str(each.major): str(each) for each in capabilities if each.minor == 0}
    for each in capabilities:
        for spelling in (
            str(each),
            f"{each.number}",
            f"sm_{each.number}",
            f"compute_{each.number}",
        ):
            spellings.setdefault(spelling, str(each))
    return spellings
