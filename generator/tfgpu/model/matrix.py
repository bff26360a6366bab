"""The matrix: every YAML file of one folder, merged and cross-checked, and the locks beside them."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfgpu.errors import InputError
from tfgpu.files import assets, document, yaml_tree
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


@dataclass(frozen=True, kw_only=True)
class Matrix:
    """Any file may hold any of these sections; a key may stand in one file only."""

    tap: TapName | None = None
    sources: Mapping[Name, str] = field(default_factory=dict)
    capabilities: Mapping[Capability, Card] = field(default_factory=dict)
    drivers: Mapping[int, DriverBranch] = field(default_factory=dict)
    cuda: Mapping[Version, Cuda] = field(default_factory=dict)
    cudnn: Mapping[int, Cudnn] = field(default_factory=dict)
    tensorflow: Mapping[Version, Release] = field(default_factory=dict)
    archives: Mapping[Name, Archive] = field(default_factory=dict)
    recipes: Mapping[Name, Recipe] = field(default_factory=dict)
    stacks: Mapping[Name, Stack] = field(default_factory=dict)
    faulty: Mapping[Name, FaultyPackage] = field(default_factory=dict)
    advice: Mapping[Name, Advice] = field(default_factory=dict)
    baseline: Baseline | None = None

    def inputs(self, stack: Stack) -> Inputs:
        """What the stack asks of uv, micromamba and Homebrew."""
        release = self.tensorflow[stack.tensorflow]
        pip = [f"{release.package}=={stack.tensorflow}"] if release.published else []
        conda = [f"python={stack.python}", "pip"] if stack.system is System.LINUX else []
        if stack.libraries is Supplier.PIP:
            pip += [
                *self.cuda[stack.cuda].pip,
                f"nvidia-cudnn-cu{stack.cuda.major}=={stack.cudnn}.*",
            ]
        elif stack.libraries is Supplier.CONDA:
            conda += [f"cudatoolkit={stack.cuda}", f"cudnn={stack.cudnn}"]
        conda += ["lz4-c"] if stack.adapted else []
        archives = [(role, self.archives[name]) for role, name in self.archives_of(stack).items()]
        return Inputs(
            python=stack.python,
            pip=(*pip, *stack.pip),
            without=stack.without,
            conda=(*conda, *stack.conda),
            toolchain=stack.toolchain,
            archives=tuple(
                f"{role} {each.sha256 or each.url.rpartition('/')[2]}" for role, each in archives
            ),
            headers=(stack.c_headers,) if stack.c_headers else (),
        )

    def is_locked_by(self, lock: Lock, stack: Stack) -> bool:
        pinned = set(lock.archives), bool(lock.adapted)
        return lock.inputs == self.inputs(stack) and pinned == (
            set(self.archives_of(stack)),
            stack.adapted,
        )

    def archives_of(self, stack: Stack) -> dict[Name, Name]:
        """The archive for each role, the release's source among them."""
        source = {Name("source"): self.recipes[stack.recipe].archive} if stack.recipe else {}
        return {**source, **stack.archives}


_SINGLE = ("tap", "baseline")
_SECTIONS = [each.name for each in dataclasses.fields(Matrix) if each.name not in _SINGLE]


def load(folder: Path, problems: Problems) -> Matrix:
    """The sound part of the matrix. `problems` is told about the rest, and faulty stacks are left out."""
    paths = sorted(path for path in folder.glob("*.y*ml") if not path.name.startswith("."))
    if not paths:
        raise InputError(
            f"{folder} holds no .yaml file. Run this in the tap's folder, or name one with --matrix."
        )
    files = [(path, document.read(path, Matrix, problems)) for path in paths]
    matrix = _merge([(path, part) for path, part in files if part], problems)
    if all(part for _, part in files) and not matrix.tap:
        problems.add(
            Location(str(paths[0]), 1), "no file of the matrix names the tap; add `tap: org/tfgpu`"
        )
    references = _References(
        matrix, problems, paths if problems else [], all(part for _, part in files)
    )
    references.check_facts()
    sound = {name: stack for name, stack in matrix.stacks.items() if references.check_stack(stack)}
    return dataclasses.replace(matrix, stacks=sound)


@functools.cache
def own_baseline() -> Baseline:
    """That of the matrix that came with tfgpu. It serves a matrix that states none."""
    folder = assets.ROOT / "matrix"
    if not (baseline := load(folder, Problems()).baseline):
        raise InputError(f"{folder} states no `baseline`. Restore it in tap.yaml.")
    return baseline


def load_locks(folder: Path, matrix: Matrix, problems: Problems) -> dict[Name, Lock]:
    """The lock of each stack that has a current one."""
    locks = {}
    for name, stack in matrix.stacks.items():
        path = lock_path(folder, name)
        if not path.exists():
            problems.add(stack.where, f"{name} has no lock; run `tfgpu lock {name}`")
        elif lock := document.read(path, Lock, problems):
            if matrix.is_locked_by(lock, stack):
                locks[name] = lock
            else:
                problems.add(
                    stack.where, f"{name} has changed since it was locked; run `tfgpu lock {name}`"
                )
    return locks


def _merge(files: list[tuple[Path, Matrix]], problems: Problems) -> Matrix:
    sections: dict[str, Any] = {section: {} for section in _SECTIONS}
    homes: dict[tuple[str, object], Path] = {}
    for path, part in files:
        entries = [
            (section, *item) for section in _SECTIONS for item in getattr(part, section).items()
        ]
        entries += [(name, name, value) for name in _SINGLE if (value := getattr(part, name))]
        for section, key, value in entries:
            if (home := homes.setdefault((section, key), path)) != path:
                where = getattr(value, "where", Location(str(path), 1))
                problems.add(where, f"duplicate key {str(key)!r} (also in {home.name}); keep one")
            elif section in _SINGLE:
                sections[section] = value
            else:
                sections[section][key] = value
    return Matrix(**sections)


class _References:
    """Finds names that lead nowhere, without blaming one whose target is there but was itself reported."""

    def __init__(
        self, matrix: Matrix, problems: Problems, faulty: list[Path], complete: bool
    ) -> None:
        self._matrix, self._problems, self._complete = matrix, problems, complete
        roots = [root.value for path in faulty if (root := yaml_tree.parse(path, Problems()))]
        self._written = {
            (section, key)
            for root in roots
            if isinstance(root, dict)
            for section, node in root.items()
            if isinstance(node.value, dict)
            for key in node.value
        }

    def check_facts(self) -> None:
        entries = [
            entry for section in _SECTIONS for entry in getattr(self._matrix, section).values()
        ]
        for fact in _facts([self._matrix.baseline, *entries]):
            for fault in fact.faults():
                self._problems.add(fact.where, fault)
            for name in fact.source:
                self._exists(fact.where, "sources", name)
        architectures = {card.architecture for card in self._matrix.capabilities.values()}
        for branch in self._matrix.drivers.values():
            for unknown in set(branch.last_for) - architectures if self._complete else ():
                hint = document.suggestion(unknown, sorted(architectures))
                self._problems.add(
                    branch.where, f"no capability has the architecture {unknown!r}; {hint}"
                )
        for each in self._matrix.recipes.values():
            self._exists(each.where, "archives", each.archive)

    def check_stack(self, stack: Stack) -> bool:
        names: list[tuple[str, object]] = [("tensorflow", stack.tensorflow), ("cuda", stack.cuda)]
        names += [
            ("cudnn", stack.cudnn.major),
            *(("archives", name) for name in stack.archives.values()),
        ]
        names += [("recipes", stack.recipe)] if stack.recipe else []
        names += [("cuda", stack.ptxas)] if stack.ptxas else []
        found = [self._exists(stack.where, section, name) for section, name in names]
        if not all(found) or not set(self._matrix.archives_of(stack).values()) <= set(
            self._matrix.archives
        ):
            return False
        faults = list(self._faults(stack))
        for fault in faults:
            self._problems.add(stack.where, fault)
        return not faults

    def _faults(self, stack: Stack) -> Iterable[str]:
        if stack.libraries is Supplier.PIP and not self._matrix.cuda[stack.cuda].pip:
            yield f"CUDA {stack.cuda} lists no pip packages; add them, or set `libraries` to conda or archives"
        if stack.libraries is Supplier.ARCHIVES and "cudnn" not in stack.archives:
            yield "`libraries: archives` needs the archives to be named, as in `archives: {cuda: NAME, cudnn: NAME}`"
        if (
            stack.evidence
            and stack.evidence.level is Level.GPU_VERIFIED
            and not stack.evidence.card
        ):
            yield "gpu-verified evidence has to name the card; add `card:`"
        if stack.evidence and stack.evidence.level is Level.REHEARSED:
            yield "the level rehearsed comes from the lock; write `level: installed`, and run `tfgpu rehearse`"
        if not stack.recipe and not self._matrix.tensorflow[stack.tensorflow].published:
            yield f"TensorFlow {stack.tensorflow} has no published wheel; give the stack a `recipe`"
        if stack.adapted and (stack.recipe or stack.system is not System.LINUX):
            yield "only a Linux wheel can be adapted; remove `adapted`"
        if stack.recipe:
            yield from recipe.faults(self._matrix.recipes[stack.recipe], stack)

    def _exists(self, where: Location, section: str, name: object) -> bool:
        known = getattr(self._matrix, section)
        if name not in known and self._complete and (section, str(name)) not in self._written:
            hint = document.suggestion(str(name), known)
            self._problems.add(
                where, f"{str(name)!r} is not under `{section}`; add it there, or {hint}"
            )
        return name in known


def _facts(values: Iterable[object]) -> Iterable[Fact]:
    for value in values:
        if isinstance(value, Fact):
            yield value
            yield from _facts(vars(value).values())
