"""`tfgpu rehearse`"""

import functools
import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from tfgpu.cli.arguments import json_option, matrix_option, named_stacks, tell, writable_matrix
from tfgpu.errors import InputError, TfgpuError
from tfgpu.files import document, tap
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import rules, verdicts
from tfgpu.judging.request import parse_capabilities
from tfgpu.measuring.rehearsal import images, keg, schedule, worker
from tfgpu.model import matrix as matrices
from tfgpu.model.capability import Capability
from tfgpu.model.facts import Name
from tfgpu.model.lockfile import Lock, Rehearsal, as_json, lock_path
from tfgpu.model.stack import Stack

Result = dict[str, Any]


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
        help="a real driver's libnvidia-ptxjitcompiler.so.1, for the cards that wheels are adapted for",
    )
    json_option(parser)


def rehearse(arguments: Namespace) -> int:
    """Run each stack's GPU path against a stand-in driver, card by card, and keep the results in its lock."""
    folder, problems = writable_matrix(arguments), Problems()
    matrix = matrices.load(folder, problems)
    locks = matrices.load_locks(folder, matrix, problems)
    problems.raise_any()
    table = verdicts.tabulate(
        matrix, locks, Problems()
    )  # A stack that has failed on every card can be tried again.
    asked = (
        [Capability.parse(each) for each in parse_capabilities(" ".join(arguments.cc), table)]
        if arguments.cc
        else []
    )
    names, assemblers = (
        _rehearsable(arguments.stacks, matrix),
        keg.newest_assemblers(locks.values()),
    )
    compiler, results = _driver_compiler(getattr(arguments, "driver_compiler", None)), []
    for number, name in enumerate(names, start=1):
        tell(f"[{number}/{len(names)}] {name}")
        stack, lock = matrix.stacks[name], locks[name]
        cards = asked or schedule.cards_of(matrix, stack, lock)
        install = functools.partial(keg.staged, matrix, name, lock, assemblers, compiler)
        for result in _results(folder, name, stack, lock, cards, install, arguments.again):
            results.append(result)
            (tell if arguments.json else _print)(_line(result))
    if arguments.json:
        print(json.dumps({"format": 1, "results": results}, indent=2))
    if any(result["new"] for result in results):
        tell("The locks have new results. Run `make formulae`, and commit both.")
    return int(any(result["result"] == "no verdict" for result in results))


def _driver_compiler(path: Path | None) -> Path | None:
    if path and not (path.is_file() and b"nvPTXCompilerCompile\0" in path.read_bytes()):
        raise InputError(
            f"{path} is not a library that has nvPTXCompilerCompile. {images.NAME_A_COMPILER}"
        )
    return path and path.absolute()


def _rehearsable(words: list[str], matrix: matrices.Matrix) -> list[Name]:
    """A release's name also takes in its source builds, which are passed over."""
    for word in words:
        obstacles = [keg.obstacle(matrix.stacks[name]) for name in named_stacks([word], matrix)]
        if all(obstacles):
            raise InputError(
                f"{word} cannot be rehearsed: {obstacles[0]}. Name another stack, or none for all."
            )
    return [name for name in named_stacks(words, matrix) if not keg.obstacle(matrix.stacks[name])]


def _results(
    folder: Path,
    name: Name,
    stack: Stack,
    lock: Lock,
    cards: list[Capability],
    install: Callable[[], AbstractContextManager[keg.Keg]],
    again: bool,
) -> Iterator[Result]:
    """Each result is written as it comes, so that an interrupted run goes on where it stopped."""
    done = [] if again else list(lock.current_rehearsals)
    yield from (_verdict(name, each, new=False) for each in done if each.capability in cards)
    undecided: list[schedule.Run] = []

    def pending() -> list[schedule.Run]:
        runs = [run for run in schedule.due(cards, done) if run not in undecided]
        return sorted(runs, key=lambda run: rules.is_adapted(stack, run[0]))

    if not pending():
        return
    tell("  installing")
    try:
        with install() as installed:
            while run := next(iter(pending()), None):
                outcome = installed.rehearse(*run)
                if outcome.gap:
                    undecided.append(run)
                    log = worker.cache_folder() / f"{name}-{run[0]}.log"
                    log.write_text(outcome.log)
                    yield _result(
                        name,
                        run,
                        "no verdict",
                        outcome.gap + (f"; see {log}" if outcome.log else ""),
                    )
                else:
                    done.append(Rehearsal(run[0], lock.fingerprint, run[1], outcome.failure))
                    _record(lock_path(folder, name), done[-1])
                    yield _verdict(name, done[-1], new=True)
    except (TfgpuError, OSError) as error:
        tell(f"{name} was not rehearsed. {error}")
        yield from (
            _result(name, run, "no verdict", str(error).splitlines()[0]) for run in pending()
        )


def _record(path: Path, rehearsal: Rehearsal) -> None:
    """The lock is read again, since it may have been edited during a long run."""
    problems = Problems()
    lock = document.read(path, Lock, problems)
    problems.raise_any()
    if not lock or lock.fingerprint != rehearsal.fingerprint:
        raise TfgpuError("Its lock changed during the run. Run this again.")
    tap.apply(
        path.parent,
        tap.Changes({path.name: as_json(schedule.recorded(lock, rehearsal)).encode()}, ()),
    )


def _verdict(name: Name, rehearsal: Rehearsal, new: bool) -> Result:
    word = "failed" if rehearsal.failure else "passed"
    return _result(name, schedule.run_of(rehearsal), word, rehearsal.failure) | {"new": new}


def _result(name: Name, run: schedule.Run, word: str, reason: str | None) -> Result:
    place = {"stack": name, "capability": str(run[0]), "virtual_memory": run[1]}
    return place | {"result": word, "reason": reason, "new": False}


def _line(result: Result) -> str:
    card = result["capability"] + ("" if result["virtual_memory"] else " without virtual memory")
    return f"{result['stack']} on {card}: {result['result']}" + (
        f": {result['reason']}" if result["reason"] else ""
    )


def _print(line: str) -> None:
    print(line, flush=True)
