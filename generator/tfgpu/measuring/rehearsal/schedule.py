"""Which runs a stack still lacks, and how a result enters its lock."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from tfgpu.judging import rules
from tfgpu.model.capability import Capability
from tfgpu.model.lockfile import Lock, Rehearsal
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import Stack


class Run(NamedTuple):
    """A card to play. Without `virtual_memory` management, it is played as a vGPU."""

    card: Capability
    virtual_memory: bool


def cards_of(matrix: Matrix, stack: Stack, lock: Lock) -> list[Capability]:
    """Return the cards that the rules pass before any rehearsal counts, and those tried before."""
    served = {
        card
        for card in rules.cards(matrix)
        if isinstance(rules.judge(matrix, stack, lock.kernels, card, forward=True), rules.Serves)
    }
    tried = {rehearsal.capability for rehearsal in lock.rehearsals}
    return sorted(served | tried)


def due(cards: Sequence[Capability], done: Sequence[Rehearsal]) -> list[Run]:
    """Return the runs that are not `done`: every card, and then one that passed as a vGPU."""
    finished = {_run_of(rehearsal) for rehearsal in done}
    runs = [Run(card, virtual_memory=True) for card in cards]
    runs = [run for run in runs if run not in finished]
    passed = [
        rehearsal.capability
        for rehearsal in done
        if rehearsal.capability in cards and not rehearsal.failure
    ]
    has_run_as_vgpu = any(not run.virtual_memory for run in finished)
    if passed and not has_run_as_vgpu:
        runs.append(Run(min(passed), virtual_memory=False))
    return runs


def recorded(lock: Lock, new: Rehearsal) -> Lock:
    """Return the lock with this result.

    A stale result stays until its run is repeated, so that it is not forgotten.
    """
    rehearsals = [old for old in lock.rehearsals if not _replaces(new, old)]
    rehearsals.append(new)
    rehearsals.sort(key=lambda rehearsal: (not rehearsal.virtual_memory, rehearsal.capability))
    return dataclasses.replace(lock, rehearsals=tuple(rehearsals))


def _replaces(new: Rehearsal, old: Rehearsal) -> bool:
    """A lock holds one run for each card, and one run as a vGPU, on whichever card."""
    both_as_vgpu = not new.virtual_memory and not old.virtual_memory
    return both_as_vgpu or _run_of(new) == _run_of(old)


def _run_of(rehearsal: Rehearsal) -> Run:
    return Run(rehearsal.capability, rehearsal.virtual_memory)
