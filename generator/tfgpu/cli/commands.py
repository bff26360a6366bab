"""What each subcommand of `tfgpu` does. Its docstring is its help."""

import dataclasses
import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import rich

from tfgpu.errors import ClientError, InputError, TfgpuError
from tfgpu.files import assets, document, tap
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import verdicts
from tfgpu.judging.choice import Choice
from tfgpu.judging.plan import title
from tfgpu.judging.request import Request, parse_capabilities, parse_formula, parse_version
from tfgpu.judging.sentences import say
from tfgpu.judging.verdicts import Table
from tfgpu.measuring import kernels as kernel_reader
from tfgpu.measuring.locking import Locker
from tfgpu.measuring.outdated import newer_releases
from tfgpu.model import matrix as matrices
from tfgpu.model.facts import Name
from tfgpu.model.lockfile import Lock, as_json, lock_path
from tfgpu.model.stack import Family
from tfgpu.writing import rendering


def render(arguments: Namespace) -> int:
    """Write the formulae, casks, tables and pages. Offline; the same matrix gives the same bytes."""
    folder, change = _changes(arguments)
    if change:
        tap.apply(folder, change)
    print(
        "\n".join([*(f"wrote {name}" for name in change.write), *(f"removed {name}" for name in change.remove)])
        or "The tap is up to date."
    )
    return 0


def check(arguments: Namespace) -> int:
    """Exit 1 when a generated file is stale."""
    _, change = _changes(arguments)
    if change:
        names = "".join(f"\n  {name}" for name in (*change.write, *change.remove))
        raise TfgpuError(f"These files do not match the matrix. Run `make formulae` and commit the result.{names}")
    print("The tap is up to date.")
    return 0


def explain(arguments: Namespace) -> int:
    """Show the stack that a card and a driver get, and why."""
    table = _table(arguments)
    choice = Choice(table, _request(arguments, table))
    answer = choice.answer()
    if arguments.json:
        print(json.dumps(answer, indent=2))
    elif choice.plan:
        print(_plan_text(title(choice.plan.stack), answer))
    else:
        nearest = _section("The nearest that works", answer["nearest"])
        print(
            "\n".join([f"Error: {answer['error']}", *(f"  {r}" for r in choice.reasons), *nearest]), file=sys.stderr
        )
    return 0 if choice.plan else 1


def lock(arguments: Namespace) -> int:
    """Pin each stack's packages by checksum, and measure their kernels. The one step that downloads."""
    folder, problems = _writable_matrix(arguments), Problems()
    matrix = matrices.load(folder, problems)
    problems.raise_any()
    locker, failures = Locker(matrix, _tell), []
    for name in _named_stacks(arguments.stacks, matrix):
        path = lock_path(folder, name)
        old = document.read(path, Lock, problems) if path.exists() else None
        if problems:
            problems.add(matrix.stacks[name].where, f"the lock of {name} is damaged; restore it, or delete it")
        problems.raise_any()
        try:
            new = locker.lock(matrix.stacks[name], old, arguments.upgrade)
        except ClientError as error:
            failures.append(f"{name} was not locked. {error}")
            continue
        verdicts.tabulate(matrix, {name: new}, problems)
        problems.raise_any()
        if new != old:
            tap.apply(path.parent, tap.Changes({path.name: as_json(new).encode()}, ()))
        print(f"{name}: {'unchanged' if new == old else f'locked, revision {new.revision}'}", flush=True)
    if failures:
        raise ClientError("\n".join(failures))
    if not arguments.stacks:
        _remove_stray_locks(folder, matrix)
    return 0


def outdated(arguments: Namespace) -> int:
    """List newer TensorFlow releases, and what each would do for each card. Downloads their wheels."""
    folder, problems = _matrix(arguments), Problems()
    matrix = matrices.load(folder, problems)
    locks = matrices.load_locks(folder, matrix, problems)
    problems.raise_any()
    releases = newer_releases(matrix, locks, _tell)
    if arguments.json:
        print(json.dumps({"releases": [dataclasses.asdict(release) for release in releases]}, indent=2))
        return 0
    for release in releases:
        print(
            f"TensorFlow {release.tensorflow}, on Python {release.python}, if locked like {', '.join(release.like)}:"
        )
        for card, effect in release.cards.items():
            now = effect.now or "nothing"
            change = f"keeps {now}" if effect.now == effect.then else f"{now} -> {effect.then}"
            print(f"  {card:>5}  {change}" + (f" ({effect.why})" if effect.why else ""))
    print("docs/maintaining.md says how to add one." if releases else "The matrix has every newest release.")
    return 0


def kernels(arguments: Namespace) -> int:
    """List the machine code and the PTX in a wheel, a conda package or a shared library."""
    libraries = kernel_reader.read(arguments.file)
    if arguments.json:
        print(json.dumps(kernel_reader.summary(libraries), indent=2))
    else:
        rich.print(kernel_reader.report(libraries))
    return 0


def _tell(progress: str) -> None:
    print(progress, file=sys.stderr)


def _matrix(arguments: Namespace) -> Path:
    """A tap's own matrix goes before the packaged one, which would overwrite it."""
    places = [Path("matrix"), (getattr(arguments, "out", None) or Path()) / "matrix"]
    return Path(arguments.matrix or next((path for path in places if path.is_dir()), assets.ROOT / "matrix"))


def _writable_matrix(arguments: Namespace) -> Path:
    folder = _matrix(arguments)
    if assets.IS_PACKAGED and folder == assets.ROOT / "matrix":
        raise InputError(
            "There is no matrix here. Write a tap with `tfgpu render --out DIR`, and work in that folder."
        )
    return folder


def _changes(arguments: Namespace) -> tuple[Path, tap.Changes]:
    folder = arguments.out or _writable_matrix(arguments).resolve().parent
    if not arguments.out and _matrix(arguments).resolve().name != "matrix":
        raise InputError(f"{_matrix(arguments)} is not a tap's matrix/ folder. Say where the tap goes, with --out.")
    return folder, tap.changes(folder, rendering.render(_matrix(arguments), folder))


def _table(arguments: Namespace) -> Table:
    problems = Problems()
    _, table = verdicts.load(_matrix(arguments), problems)
    problems.raise_any()
    return table


def _request(arguments: Namespace, table: Table) -> Request:
    formula, release = parse_formula(arguments.formula)
    if arguments.without_cuda and formula != Family.LIBRARY:
        raise InputError(say("needs_cuda"))
    if arguments.without_cuda and (arguments.cuda or arguments.cudnn):
        raise InputError(say("contradiction"))
    return Request(
        capabilities=() if arguments.without_cuda else parse_capabilities(" ".join(arguments.cc), table),
        formula=formula,
        release=parse_version(arguments.tensorflow, "TensorFlow") or release,
        os=arguments.os,
        driver=parse_version(arguments.driver, "driver") if arguments.os == "linux" else None,
        cuda=parse_version(arguments.cuda, "CUDA"),
        cudnn=parse_version(arguments.cudnn, "cuDNN"),
        source=arguments.source,
        avx=not arguments.no_avx,
    )


def _plan_text(name: str, answer: dict[str, Any]) -> str:
    driver = f"{answer['oldest_driver']} or newer" if answer["oldest_driver"] else None
    rows = {
        "Python": answer["python"],
        "Driver": driver,
        "Evidence": answer["evidence"],
        "Install": answer["command"],
    }
    lines = [name, *(f"  {label + ':':10}{value}" for label, value in rows.items() if value)]
    lines += _section("Warning", answer["warnings"])
    lines += _section("Configure", [f"{key}={value}" for key, value in answer.get("configure", {}).items()])
    lines += _section("Bazel flags", answer.get("bazel_flags", []))
    lines += _section("Passed over", [f"{each['stack']}: {each['why']}" for each in answer["passed_over"]])
    return "\n".join([*lines, *filter(None, [answer["unlock"]])])


def _section(heading: str, items: list[str]) -> list[str]:
    return [f"{heading}:", *(f"  {item}" for item in items)] if items else []


def _named_stacks(words: list[str], matrix: matrices.Matrix) -> list[Name]:
    """A word names a stack, or every stack of a release."""
    names: list[Name] = []
    for word in words:
        found = [n for n, s in matrix.stacks.items() if word in (n, str(s.tensorflow), s.tensorflow.series)]
        if not found:
            raise InputError(f"The matrix has no stack {word!r}; {document.suggestion(word, matrix.stacks)}")
        names += found
    return list(dict.fromkeys(names or matrix.stacks))


def _remove_stray_locks(folder: Path, matrix: matrices.Matrix) -> None:
    for path in sorted((folder / "locks").glob("*.json")):
        if path.stem not in matrix.stacks and document.read(path, Lock, Problems()) is not None:
            tap.apply(path.parent, tap.Changes({}, (path.name,)))
            print(f"{path.stem}: no longer a stack; its lock is removed")
