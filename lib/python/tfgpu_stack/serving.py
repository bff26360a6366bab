"""Whether the stack serves this machine's cards and driver, and the command for one that does."""

import shlex
import sys
from typing import List, Optional

from . import packages, repairs
from .machine import Machine
from .packages import numbers
from .stack import Stack

MACHINES = {"none": "a machine that is not virtual", "wsl2": "WSL2", "vgpu": "a vGPU"}


def fault(stack: Stack, machine: Machine) -> Optional[str]:
    """Returns why TensorFlow cannot be trusted on these cards and this driver, with the fix."""
    if machine.driver_fault:
        return machine.driver_fault
    reasons = _card_reasons(stack, machine) + _driver_reasons(stack, machine)
    if not reasons:
        return None
    message = _explained(stack, machine, reasons)
    if any(_serves(stack, card.capability) for card in machine.cards) and len(machine.cards) > 1:
        message += "\nTo use only some of the cards, name them in CUDA_VISIBLE_DEVICES."
    return message


def doubt(stack: Stack, machine: Machine) -> Optional[str]:
    """Returns a message if a team's export was not made for this kind of machine.

    Such failures are known only from reports, and they come with an error of their own.
    """
    if not (stack.serves and stack.request and machine.cards):
        return None
    if machine.kind in stack.serves["machines"]:
        return None
    return _explained(stack, machine, [f"it is not for {MACHINES[machine.kind]}"])


def lacks_nccl(stack: Stack, machine: Machine) -> Optional[str]:
    """Returns a message if the environment was made for one card, and the program has several."""
    if not stack.one_card or machine.card_count < 2:
        return None
    # Another package may have brought it, and TensorFlow finds that copy.
    if set(stack.for_several_cards) <= set(packages.installed()):
        return None
    return (
        f"NCCL is missing: this environment was made for one card, and here are "
        f"{machine.card_count}. Each works alone, but MirroredStrategy needs NCCL to join them. "
        f"To add it, run on this machine:\n  {stack.command('setup', '--venv', sys.prefix)}"
    )


def _serves(stack: Stack, capability: str) -> bool:
    """The descriptions of earlier releases do not tell, and so serve every card."""
    return not stack.serves or capability in stack.serves["cards"]


def _card_reasons(stack: Stack, machine: Machine) -> List[str]:
    return [
        f"it is not for the {card.name} (compute capability {card.capability})"
        for card in machine.cards
        if not _serves(stack, card.capability)
    ]


def _driver_reasons(stack: Stack, machine: Machine) -> List[str]:
    if not (stack.serves and machine.driver):
        return []
    needed = [stack.serves["cards"].get(card.capability) for card in machine.cards]
    oldest = max(filter(None, needed), key=numbers, default=None)
    if not oldest:
        return []
    # Windows numbers the drivers of a branch in its own way, from the branch's number upwards.
    parts = 1 if machine.kind == "wsl2" else 3
    if numbers(machine.driver)[:parts] >= numbers(oldest)[:parts]:
        return []
    return [f"it needs driver {oldest} or later, and this is {machine.driver}"]


def _explained(stack: Stack, machine: Machine, reasons: List[str]) -> str:
    cause = f"{stack.title} does not serve this machine: {'; '.join(reasons)}."
    cards = machine.capabilities
    if stack.request:
        cards = [*stack.request["capabilities"], *cards]
    forward = bool(stack.unsupported(cards)) and _may_hold_to_release(stack)
    if forward:
        cause += (
            f" To keep TensorFlow {stack.tensorflow}, the command below asks for forward "
            f"compatibility. {stack.risk_on(cards)} Without that, you need a later release."
        )
    if stack.request and not stack.made_by:
        command = _export_command(stack, machine, forward)
        return (
            f"{cause} For a stack that serves this machine and those that it was exported for, "
            f"run this and then install the project again:\n  {command}"
        )
    return f"{cause} For a stack that does, run:\n  {_install_command(stack, machine, forward)}"


def _may_hold_to_release(stack: Stack) -> bool:
    """Returns whether choosing again could keep to this release, in place of taking the newest."""
    if stack.keg:
        return "@" in str(stack.formula)
    if stack.request:
        return bool(stack.request["tensorflow"])
    # Only the project's files tell.
    return True


def _install_command(stack: Stack, machine: Machine, forward: bool) -> str:
    cards = _with_cc([card.capability for card in machine.cards])
    if stack.keg:
        reinstall = f"brew reinstall {shlex.quote(str(stack.formula))} {cards}"
        if forward:
            reinstall = f"HOMEBREW_TFGPU_FORWARD_COMPATIBLE=1 {reinstall}"
        if stack.is_keg:
            return reinstall
        return f"{reinstall} && {repairs.renew_venv(stack)}"
    words = ["setup", "--venv", sys.prefix, cards]
    if _driver_reasons(stack, machine):
        words.append(f"--driver={machine.driver}")
    if forward:
        words.append("--forward-compatible")
    return stack.command(*words)


def _export_command(stack: Stack, machine: Machine, forward: bool) -> str:
    request = stack.request or {}
    capabilities = request["capabilities"] + [card.capability for card in machine.cards]
    words = ["export", repairs.export_folder(), _with_cc(capabilities)]
    drivers = [driver for driver in (machine.driver, request["driver"]) if driver]
    if drivers:
        words.append(f"--driver={min(drivers, key=numbers)}")
    if machine.kind != "none":
        words.append(f"--virtual={machine.kind}")
    elif request["virtual"]:
        words.append(f"--virtual={request['virtual']}")
    if request["tensorflow"]:
        words.append(f"--tensorflow={request['tensorflow']}")
    if forward:
        words.append("--forward-compatible")
    if stack.cuda_extra:
        words.append("--cuda-extra")
    return stack.command(*words)


def _with_cc(capabilities: List[str]) -> str:
    return "--with-cc=" + ",".join(sorted(set(capabilities), key=numbers))
