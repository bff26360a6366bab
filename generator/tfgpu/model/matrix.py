"""The matrix: the YAML files of one folder, merged and cross-checked, and their locks."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from tfgpu.files import assets, document, yaml_tree
from tfgpu.files.document import Count, Entries, Record
from tfgpu.files.yaml_tree import Location, Problems
from tfgpu.model import recipe
from tfgpu.model.capability import Capability
from tfgpu.model.facts import (
    Advice,
    Archive,
    Baseline,
    Card,
    Cuda,
    Cudnn,
    DriverBranch,
    Fact,
    FaultyPackage,
    Name,
    Release,
    TapName,
)
from tfgpu.model.lockfile import Inputs, Lock, lock_path
from tfgpu.model.recipe import Recipe
from tfgpu.model.stack import Level, Stack, Supplier, System
from tfgpu.model.version import Version
from tfgpu_cli.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Matrix(Record):
    """Any file may hold any of these sections; a key may stand in one file only."""

    tap: TapName | None = None
    sources: Entries[Name, str] = field(default_factory=dict)
    capabilities: Entries[Capability, Card] = field(default_factory=dict)
    drivers: Entries[Count, DriverBranch] = field(default_factory=dict)
    cuda: Entries[Version, Cuda] = field(default_factory=dict)
    cudnn: Entries[Count, Cudnn] = field(default_factory=dict)
    tensorflow: Entries[Version, Release] = field(default_factory=dict)
    archives: Entries[Name, Archive] = field(default_factory=dict)
    recipes: Entries[Name, Recipe] = field(default_factory=dict)
    stacks: Entries[Name, Stack] = field(default_factory=dict)
    faulty: Entries[Name, FaultyPackage] = field(default_factory=dict)
    advice: Entries[Name, Advice] = field(default_factory=dict)
    baseline: Baseline | None = None

    def inputs(self, stack: Stack) -> Inputs:
        """Return what the stack asks of uv, micromamba and Homebrew."""
        release = self.tensorflow[stack.tensorflow]
        pip = []
        conda = []
        if release.published:
            pip.append(f"{release.package}=={stack.tensorflow}")
        if stack.system is System.LINUX:
            conda += [f"python={stack.python}", "pip"]
        if stack.libraries is Supplier.PIP:
            pip += self.cuda[stack.cuda].pip
            pip.append(f"nvidia-cudnn-cu{stack.cuda.major}=={stack.cudnn}.*")
        elif stack.libraries is Supplier.CONDA:
            conda += [f"cudatoolkit={stack.cuda}", f"cudnn={stack.cudnn}"]
        if stack.adapted:
            conda.append("lz4-c")  # The adaptation unpacks and packs the wheel's PTX.
        runtime = []
        if stack.runtime:
            runtime.append(f"{self.tensorflow[stack.runtime].package}=={stack.runtime}")

        archives = []
        for role, name in self.archives_of(stack).items():
            archive = self.archives[name]
            archives.append(f"{role} {archive.sha256 or archive.file_name}")
        return Inputs(
            python=stack.python,
            pip=(*pip, *stack.pip),
            without=stack.without,
            conda=(*conda, *stack.conda),
            toolchain=stack.toolchain,
            archives=tuple(archives),
            headers=(stack.c_headers,) if stack.c_headers else (),
            runtime=tuple(runtime),
        )

    def is_locked_by(self, lock: Lock, stack: Stack) -> bool:
        """Return whether the lock was made for the stack as it now is."""
        return (
            lock.inputs == self.inputs(stack)
            and set(lock.archives) == set(self.archives_of(stack))
            and bool(lock.adapted) == stack.adapted
        )

    def archives_of(self, stack: Stack) -> dict[Name, Name]:
        """Return the archive for each role, the release's source among them."""
        if stack.recipe:
            return {Name("source"): self.recipes[stack.recipe].archive, **stack.archives}
        return dict(stack.archives)


_SINGLE_VALUES = ("tap", "baseline")
_SECTIONS = [key.name for key in dataclasses.fields(Matrix) if key.name not in _SINGLE_VALUES]


def load(folder: Path, problems: Problems) -> Matrix:
    """Return the sound part of the matrix. `problems` is told about the rest."""
    paths = sorted(path for path in folder.glob("*.y*ml") if not path.name.startswith("."))
    if not paths:
        raise InputError(
            f"{folder} holds no .yaml file. "
            "Run this in the tap's folder, or name one with --matrix."
        )
    parts = {path: part for path in paths if (part := document.read(path, Matrix, problems))}
    all_files_read = len(parts) == len(paths)
    matrix = _merge(parts, problems)
    if all_files_read and not matrix.tap:
        cause = "no file of the matrix names the tap; add `tap: org/tfgpu`"
        problems.add(Location(str(paths[0]), 1), cause)

    # The files are parsed again only if an entry may have been left out as faulty.
    written = _written_keys(paths) if problems else set()
    checker = _CrossChecker(matrix, problems, written, all_files_read)
    checker.check_facts()
    sound = {name: stack for name, stack in matrix.stacks.items() if checker.check_stack(stack)}
    return dataclasses.replace(matrix, stacks=sound)


@functools.cache
def own_baseline() -> Baseline:
    """Return the baseline of the matrix that came with tfgpu, for a matrix that states none."""
    folder = assets.ROOT / "matrix"
    baseline = load(folder, Problems()).baseline
    if not baseline:
        raise InputError(f"{folder} states no `baseline`. Restore it in tap.yaml.")
    return baseline


def load_locks(folder: Path, matrix: Matrix, problems: Problems) -> dict[Name, Lock]:
    """Return the lock of each stack that has a current one."""
    locks = {}
    for name, stack in matrix.stacks.items():
        path = lock_path(folder, name)
        advice = f"run `tfgpu lock {name}`"
        if not path.exists():
            problems.add(stack.where, f"{name} has no lock; {advice}")
            continue
        lock = document.read(path, Lock, problems)
        if lock is None:
            continue
        if matrix.is_locked_by(lock, stack):
            locks[name] = lock
        else:
            problems.add(stack.where, f"{name} has changed since it was locked; {advice}")
    return locks


def _merge(parts: dict[Path, Matrix], problems: Problems) -> Matrix:
    """Return one matrix with the entries of every file. Of two with one key, the first is kept."""
    merged: dict[str, Any] = {section: {} for section in _SECTIONS}
    first_file: dict[tuple[str, object], Path] = {}
    for path, part in parts.items():
        for section, key, value in _entries(part):
            first = first_file.setdefault((section, key), path)
            if first != path:
                where = getattr(value, "where", Location(str(path), 1))
                problems.add(where, f"duplicate key {str(key)!r} (also in {first.name}); keep one")
            elif section in _SINGLE_VALUES:
                merged[section] = value
            else:
                merged[section][key] = value
    return Matrix(**merged)


def _entries(matrix: Matrix) -> Iterator[tuple[str, object, object]]:
    """Yield each entry's section, key and value. A single value is its own section and key."""
    for section in _SECTIONS:
        for key, value in getattr(matrix, section).items():
            yield section, key, value
    for name in _SINGLE_VALUES:
        if value := getattr(matrix, name):
            yield name, name, value


def _written_keys(paths: Iterable[Path]) -> set[tuple[str, str]]:
    """Return the section and key of every entry in the files, whether it is sound or not."""
    written = set()
    for path in paths:
        if root := yaml_tree.parse(path, Problems()):
            for section, node in root.entries.items():
                written |= {(section, key) for key in node.entries}
    return written


class _CrossChecker:
    """Reports names that lead nowhere, and entries that contradict others.

    A name is not blamed if its target is `written` but was itself reported, or if a file that
    might hold the target could not be read.
    """

    def __init__(
        self,
        matrix: Matrix,
        problems: Problems,
        written: set[tuple[str, str]],
        all_files_read: bool,
    ) -> None:
        self._matrix = matrix
        self._problems = problems
        self._written = written
        self._all_files_read = all_files_read

    def check_facts(self) -> None:
        for fact in _facts(value for _, _, value in _entries(self._matrix)):
            for fault in fact.faults():
                self._problems.add(fact.where, fault)
            for name in fact.source:
                self._check_name(fact.where, "sources", name)
        for source_recipe in self._matrix.recipes.values():
            self._check_name(source_recipe.where, "archives", source_recipe.archive)
        if self._all_files_read:
            self._check_architectures()

    def check_stack(self, stack: Stack) -> bool:
        """Report what is wrong with a stack, and return whether it is sound."""
        found = [self._check_name(stack.where, *reference) for reference in _references(stack)]
        if not all(found):
            return False
        archives = self._matrix.archives_of(stack).values()
        if not all(name in self._matrix.archives for name in archives):
            return False  # Its recipe has been reported.
        faults = list(self._stack_faults(stack))
        for fault in faults:
            self._problems.add(stack.where, fault)
        return not faults

    def _check_architectures(self) -> None:
        architectures = {card.architecture for card in self._matrix.capabilities.values()}
        for branch in self._matrix.drivers.values():
            for unknown in set(branch.last_for) - architectures:
                hint = document.suggestion(unknown, sorted(architectures))
                cause = f"no capability has the architecture {unknown!r}; {hint}"
                self._problems.add(branch.where, cause)

    def _stack_faults(self, stack: Stack) -> Iterator[str]:
        if stack.libraries is Supplier.PIP and not self._matrix.cuda[stack.cuda].pip:
            yield (
                f"CUDA {stack.cuda} lists no pip packages; "
                "add them, or set `libraries` to conda or archives"
            )
        if stack.libraries is Supplier.ARCHIVES and "cudnn" not in stack.archives:
            yield (
                "`libraries: archives` needs the archives to be named, "
                "as in `archives: {cuda: NAME, cudnn: NAME}`"
            )
        evidence = stack.evidence
        if evidence and evidence.level is Level.GPU_VERIFIED and not evidence.card:
            yield "gpu-verified evidence has to name the card; add `card:`"
        if evidence and evidence.level is Level.REHEARSED:
            yield (
                "the level rehearsed comes from the lock; "
                "write `level: installed`, and run `tfgpu rehearse`"
            )
        if not stack.recipe and not self._matrix.tensorflow[stack.tensorflow].published:
            yield f"TensorFlow {stack.tensorflow} has no published wheel; give the stack a `recipe`"
        if stack.adapted and (stack.recipe or stack.system is not System.LINUX):
            yield "only a Linux wheel can be adapted; remove `adapted`"
        if stack.runtime and (stack.recipe or stack.system is not System.LINUX):
            yield "only a Linux wheel can have another release's runtime; remove `runtime`"
        if stack.runtime and (stack.adapted or stack.c_library):
            yield "a stack with a `runtime` can have neither `adapted` nor `c_library`; remove them"
        if stack.forward_compatible and (stack.recipe or stack.system is not System.LINUX):
            yield "only a Linux wheel can be forward-compatible; remove `forward_compatible`"
        yield from self._faults_of_several_cards(stack)
        if stack.recipe:
            yield from recipe.faults(self._matrix.recipes[stack.recipe], stack)

    def _faults_of_several_cards(self, stack: Stack) -> Iterator[str]:
        for name in stack.for_several_cards:
            asked = [Requirement(spec).name for spec in self._matrix.inputs(stack).pip]
            if name not in asked or "nccl" not in name.split("-"):
                yield f"{name} is not the stack's NCCL package; take it out of `for_several_cards`"

    def _check_name(self, where: Location, section: str, name: object) -> bool:
        """Return whether `section` has an entry `name`, and report it if not."""
        known = getattr(self._matrix, section)
        if name in known:
            return True
        if self._all_files_read and (section, str(name)) not in self._written:
            hint = document.suggestion(str(name), known)
            cause = f"{str(name)!r} is not under `{section}`; add it there, or {hint}"
            self._problems.add(where, cause)
        return False


def _references(stack: Stack) -> Iterator[tuple[str, object]]:
    """Yield the section and key of each entry that a stack names."""
    yield "tensorflow", stack.tensorflow
    yield "cuda", stack.cuda
    yield "cudnn", stack.cudnn.major
    for name in stack.archives.values():
        yield "archives", name
    if stack.recipe:
        yield "recipes", stack.recipe
    if stack.runtime:
        yield "tensorflow", stack.runtime
    if stack.ptxas:
        yield "cuda", stack.ptxas


def _facts(values: Iterable[object]) -> Iterator[Fact]:
    """Yield the facts among `values`, and the facts that those hold."""
    for value in values:
        if isinstance(value, Fact):
            yield value
            yield from _facts(vars(value).values())
