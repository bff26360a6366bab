"""`tfgpu rehearse`"""

import dataclasses
import functools
import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from tfgpu.cli.arguments import json_option, matrix_option, named_stacks, tell, writable_matrix
from tfgpu.files import document, tap
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import rules, verdicts
from tfgpu.measuring.rehearsal import images, keg, schedule, worker
from tfgpu.measuring.rehearsal.outcome import Outcome
from tfgpu.measuring.rehearsal.schedule import Run
from tfgpu.model import matrix as matrices
from tfgpu.model.capability import Capability
from tfgpu.model.facts import Name
from tfgpu.model.lockfile import Lock, Rehearsal, as_json, lock_path
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import Stack
from tfgpu_cli.choice import spelling
from tfgpu_cli.errors import InputError, TfgpuError

_NO_VERDICT = "no verdict"


@dataclass(frozen=True)
class _Result:
    """One run, as `--json` prints it. It is `new` if it has just been put into the lock."""

    stack: str
    capability: str
    virtual_memory: bool
    result: str
    reason: str | None
    new: bool

    def __str__(self) -> str:
        line = f"{self.stack} on {self.capability}"
        if not self.virtual_memory:
            line += " without virtual memory"
        line += f": {self.result}"
        if self.reason:
            line += f": {self.reason}"
        return line


def options(parser: ArgumentParser) -> None:
    matrix_option(parser)
    parser.add_argument(
        "stacks", nargs="*", metavar="STACK", help="(default: every Linux wheel stack)"
    )
    parser.add_argument(
        "--cc", metavar="LIST", nargs="+", help="these cards (default: all that a stack serves)"
    )
    parser.add_argument(
        "--again", action="store_true", help="also repeat the runs that the lock already holds"
    )
    parser.add_argument(
        "--driver-compiler",
        metavar="LIBRARY",
        type=Path,
        help="a real driver's libnvidia-ptxjitcompiler.so.1, "
        "for the cards that wheels are adapted for",
    )
    json_option(parser)


def rehearse(arguments: Namespace) -> int:
    """Run each stack against a stand-in driver, card by card, and keep the results in its lock."""
    folder = writable_matrix(arguments)
    problems = Problems()
    matrix = matrices.load(folder, problems)
    locks = matrices.load_locks(folder, matrix, problems)
    problems.raise_any()

    named_cards = _named_cards(arguments.cc, matrix)
    names = _rehearsable(arguments.stacks, matrix)
    compiler = _driver_compiler(arguments.driver_compiler)
    assemblers = keg.newest_assemblers(locks.values())
    results = []
    for number, name in enumerate(names, start=1):
        tell(f"[{number}/{len(names)}] {name}")
        stack = matrix.stacks[name]
        lock = locks[name]
        cards = named_cards or schedule.cards_of(matrix, stack, lock)
        rehearsals = _StackRehearsals(lock_path(folder, name), name, stack, lock, cards)
        install = functools.partial(keg.staged, matrix, name, lock, assemblers, compiler)
        for result in rehearsals.results(install, arguments.again):
            results.append(result)
            if arguments.json:
                tell(str(result))
            else:
                print(result, flush=True)

    if arguments.json:
        answer = {"format": 1, "results": [dataclasses.asdict(result) for result in results]}
        print(json.dumps(answer, indent=2))
    if any(result.new for result in results):
        tell("The locks have new results. Run `make formulae`, and commit both.")
    if any(result.result == _NO_VERDICT for result in results):
        return 1
    return 0


def _named_cards(words: list[str] | None, matrix: Matrix) -> list[Capability]:
    if not words:
        return []
    # Only the table's spellings are needed, so no stack is judged.
    table = verdicts.tabulate(matrix, {}, Problems()).searchable()
    return [Capability.parse(card) for card in spelling.capabilities(table, " ".join(words))]


def _driver_compiler(path: Path | None) -> Path | None:
    if path is None:
        return None
    if not path.is_file() or b"nvPTXCompilerCompile\0" not in path.read_bytes():
        raise InputError(
            f"{path} is not a library that has nvPTXCompilerCompile. {images.NAME_A_COMPILER}"
        )
    return path.absolute()


def _rehearsable(words: list[str], matrix: Matrix) -> list[Name]:
    """Return the named stacks that can be rehearsed. Each word has to name at least one."""
    for word in words:
        obstacles = [keg.obstacle(matrix.stacks[name]) for name in named_stacks([word], matrix)]
        if all(obstacles):
            raise InputError(
                f"{word} cannot be rehearsed: {obstacles[0]}. Name another stack, or none for all."
            )
    return [name for name in named_stacks(words, matrix) if not keg.obstacle(matrix.stacks[name])]


class _StackRehearsals:
    """The runs of one stack on some cards."""

    def __init__(
        self, lock_file: Path, name: Name, stack: Stack, lock: Lock, cards: list[Capability]
    ) -> None:
        self._lock_file = lock_file
        self._name = name
        self._stack = stack
        self._lock = lock
        self._cards = cards
        self._done: list[Rehearsal] = []
        self._undecided: list[Run] = []

    def results(
        self, install: Callable[[], AbstractContextManager[keg.Keg]], again: bool
    ) -> Iterator[_Result]:
        """Yield the results that the lock holds, and then those of the runs that it lacks."""
        if not again:
            self._done += self._lock.current_rehearsals
        for rehearsal in self._done:
            if rehearsal.capability in self._cards:
                yield self._verdict(rehearsal, new=False)
        if not self._pending():
            return

        tell("  installing")
        try:
            with install() as installed:
                while pending := self._pending():
                    run = pending[0]
                    yield self._conclude(run, installed.rehearse(*run))
        except (TfgpuError, OSError) as error:
            tell(f"{self._name} was not rehearsed. {error}")
            for run in self._pending():
                yield self._no_verdict(run, str(error).splitlines()[0])

    def _pending(self) -> list[Run]:
        runs = [run for run in schedule.due(self._cards, self._done) if run not in self._undecided]
        # The wheel is adapted in place, so the card that needs that comes last.
        return sorted(runs, key=lambda run: rules.is_adapted(self._stack, run.card))

    def _conclude(self, run: Run, outcome: Outcome) -> _Result:
        """Put a verdict into the lock at once, so that an interrupted run loses none."""
        if outcome.gap:
            self._undecided.append(run)
            log = worker.cache_folder() / f"{self._name}-{run.card}.log"
            log.write_text(outcome.log)
            reason = outcome.gap
            if outcome.log:
                reason += f"; see {log}"
            return self._no_verdict(run, reason)
        rehearsal = Rehearsal(run.card, self._lock.fingerprint, run.virtual_memory, outcome.failure)
        self._done.append(rehearsal)
        _record(self._lock_file, rehearsal)
        return self._verdict(rehearsal, new=True)

    def _verdict(self, rehearsal: Rehearsal, new: bool) -> _Result:
        return _Result(
            stack=self._name,
            capability=str(rehearsal.capability),
            virtual_memory=rehearsal.virtual_memory,
            result="failed" if rehearsal.failure else "passed",
            reason=rehearsal.failure,
            new=new,
        )

    def _no_verdict(self, run: Run, reason: str) -> _Result:
        return _Result(
            self._name, str(run.card), run.virtual_memory, _NO_VERDICT, reason, new=False
        )


def _record(lock_file: Path, rehearsal: Rehearsal) -> None:
    """Add a result to a lock, which is read again since it may have changed during a long run."""
    problems = Problems()
    lock = document.read(lock_file, Lock, problems)
    problems.raise_any()
    if not lock or lock.fingerprint != rehearsal.fingerprint:
        raise TfgpuError("Its lock changed during the run. Run this again.")
    tap.write_file(lock_file, as_json(schedule.recorded(lock, rehearsal)))
