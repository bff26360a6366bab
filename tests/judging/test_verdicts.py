"""How a lock's rehearsals and packages enter the table."""

from dataclasses import replace

import pytest

from rubies import ROOT
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import verdicts
from tfgpu.measuring.rehearsal import keg, schedule
from tfgpu.model import matrix
from tfgpu.model.capability import Capability
from tfgpu.model.lockfile import Rehearsal
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.search import Search

MATRIX = matrix.load(ROOT / "matrix", Problems())
LOCKS = matrix.load_locks(ROOT / "matrix", MATRIX, Problems())
NEWER = "2.20.0-cuda12.5"
OLDER = "2.19.1-cuda12.5"
UNPROVED = "1.4.1-cuda8.0"


def ran(card, stack=NEWER, **result):
    return Rehearsal(Capability.parse(card), LOCKS[stack].fingerprint, **result)


def answer(cards, *runs, stack=NEWER, pip=None, **request):
    """Return the plan's JSON from a table of OLDER, and of `stack` with these rehearsals."""
    lock = replace(LOCKS[stack], rehearsals=runs, pip=pip or LOCKS[stack].pip)
    table = verdicts.tabulate(
        MATRIX, {stack: lock, OLDER: replace(LOCKS[OLDER], rehearsals=())}, Problems()
    )
    return Search(
        table.searchable(), Request(capabilities=tuple(cards.split()), **request)
    ).to_json()


def test_a_failed_rehearsal_removes_that_card_alone_and_is_the_reason():
    failed = ran("8.6", failure="CUDA_ERROR_INVALID_PTX")
    [passed_over] = answer("8.6", failed)["passed_over"]
    assert (passed_over["id"], passed_over["code"]) == (NEWER, "rehearsal_failed")
    assert passed_over["why"].endswith("CUDA_ERROR_INVALID_PTX")
    assert answer("8.6", failed, release="2.20")["codes"] == ["no_card"]
    assert answer("8.9", failed)["stack"] == NEWER


@pytest.mark.parametrize(
    ("cards", "level"), [("8.6", "rehearsed"), ("8.9", "installed"), ("8.6 8.9", "installed")]
)
def test_the_evidence_is_the_weakest_among_the_cards(cards, level):
    assert answer(cards, ran("8.6"))["evidence"] == level


def test_a_failed_rehearsal_keeps_a_card_refused_even_with_forward_compatibility():
    stack = "2.10.1-cuda11.8"
    failed = ran("12.0", stack, failure="CUDA_ERROR_INVALID_PTX")
    request = {"stack": stack, "release": "2.10"}
    assert answer("10.0", failed, forward_compatible=True, **request)["stack"] == stack
    (reason,) = answer("12.0", failed, forward_compatible=True, **request)["reasons"]
    assert "CUDA_ERROR_INVALID_PTX" in reason
    assert answer("12.0", failed, **request)["codes"] == ["no_card"]


def test_a_rehearsal_of_other_packages_counts_for_nothing():
    stale = [replace(run, fingerprint="other") for run in (ran("8.6"), ran("8.9", failure="error"))]
    plan = answer("8.6 8.9", *stale)
    assert (plan["stack"], answer("8.6", *stale)["evidence"]) == (NEWER, "installed")


def test_a_rehearsal_does_not_raise_a_stack_whose_real_libraries_were_never_loaded():
    assert answer("3.0", ran("3.0", UNPROVED), stack=UNPROVED)["evidence"] == "inspected"


def test_a_stack_that_needs_virtual_memory_is_no_default_on_a_vgpu():
    failed = ran("8.6", virtual_memory=False, failure="no VMM")
    stacks = [answer("8.9", failed, virtual=kind)["stack"] for kind in (None, "wsl2", "vgpu")]
    assert stacks == [NEWER, NEWER, OLDER]
    assert answer("8.6", failed)["stack"] == NEWER
    assert "virtual memory" in answer("8.9", failed, virtual="vgpu", release="2.20")["warnings"][0]


@pytest.mark.parametrize(
    ("ptxas", "stack"), [("12.0.76", OLDER), ("12.6.77", OLDER), ("12.6.85", NEWER)]
)
def test_no_card_from_9_0_gets_a_ptxas_that_xla_warns_of(ptxas, stack):
    pip = tuple(
        replace(pin, version=ptxas) if "nvcc" in pin.name else pin for pin in LOCKS[NEWER].pip
    )
    assert [answer(card, pip=pip)["stack"] for card in ("8.9", "9.0")] == [NEWER, stack]


@pytest.mark.parametrize(
    "name", [name for name, stack in MATRIX.stacks.items() if not keg.obstacle(stack)]
)
def test_no_wheel_is_offered_for_a_card_that_it_was_not_rehearsed_on(name):
    lock = LOCKS[name]
    missing = schedule.due(
        schedule.cards_of(MATRIX, MATRIX.stacks[name], lock), lock.current_rehearsals
    )
    assert not missing, f"Run: tfgpu rehearse {name}"


def test_a_stack_whose_oldest_driver_is_unknown_is_offered_with_the_cards_last(table):
    request = Request(capabilities=("3.0",), os="macos", cudnn="4", driver="525.60.13")
    assert (
        "with driver 470 or older:" in Search(table.searchable(), request).to_json()["nearest"][0]
    )
