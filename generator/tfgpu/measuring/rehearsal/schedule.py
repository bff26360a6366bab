"""Which runs a stack still lacks, and how a result enters its lock."""

import dataclasses
from collections.abc import Sequence

from tfgpu.judging import rules
from tfgpu.model.capability import Capability
from tfgpu.model.lockfile import Lock, Rehearsal
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import Stack

Run = tuple[Capability, bool]  # a card, and whether it has virtual memory management


def cards_of(matrix: Matrix, stack: Stack, lock: Lock) -> list[Capability]:
    """The cards that the rules let through before any rehearsal is counted, and those that were tried before."""
    verdicts = {
        card: rules.judge(matrix, stack, lock.kernels, card) for card in rules.cards(matrix)
    }
    served = {card for card, verdict in verdicts.items() if isinstance(verdict, rules.Serves)}
    return sorted(served | {each.capability for each in lock.rehearsals})


def due(cards: Sequence[Capability], done: Sequence[Rehearsal]) -> list[Run]:
    """Every card, and then one that passed once more, without virtual memory management."""
    runs = [(card, True) for card in cards if (card, True) not in map(run_of, done)]
    passed = [each.capability for each in done if each.capability in cards and not each.failure]
    if passed and all(each.virtual_memory for each in done):
        runs.append((min(passed), False))
    return runs


def run_of(rehearsal: Rehearsal) -> Run:
    return rehearsal.capability, rehearsal.virtual_memory


def recorded(lock: Lock, new: Rehearsal) -> Lock:
    """The lock with this result. A stale one stays until its run is repeated, so that it is not forgotten."""
    kept = [
        each
        for each in lock.rehearsals
        if run_of(each) != run_of(new) and (each.virtual_memory or new.virtual_memory)
    ]
    ordered = sorted([*kept, new], key=lambda each: (not each.virtual_memory, each.capability))
    return dataclasses.replace(lock, rehearsals=tuple(ordered))
