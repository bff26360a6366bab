"""Has a stack that could give wrong values prove itself, once for each card and driver.

The values are computed in a process of its own, so that CUDA is not started in the user's.
"""

import contextlib
import fcntl
import hashlib
import os
import sys
import time
from typing import Any, Dict, Iterator, List, Optional

from . import memory
from .machine import Machine
from .messages import say
from .probes import child
from .stack import Stack


class Proof:
    """The proof of one installation of a stack on one machine's cards and driver.

    Its answer has `wrong` if the card's values differ, `unknown` if they could not be compared,
    and neither for a pass. Only a pass counts for the programs that start later.
    """

    def __init__(self, stack: Stack, machine: Machine) -> None:
        self._stack = stack
        self._machine = machine
        self._key: List[Any] = [
            os.path.realpath(stack.installed_file),
            os.path.getmtime(stack.installed_file),
            [list(card) for card in machine.cards],
            machine.driver,
        ]
        folder = memory.lasting_folder()
        name = hashlib.sha256(ascii(self._key).encode()).hexdigest()[:32]
        self._path = folder and os.path.join(folder, f"{name}.json")

    def fault(self) -> Optional[str]:
        """Returns what is wrong with the card's values, with the next step. It may take minutes."""
        answer = self._answer()
        verify = self._stack.command("verify", "--python", sys.prefix)
        if answer.get("unknown"):
            doubt = f"The card's values could not be compared with the CPU's. {answer['unknown']}"
            # Where the driver compiles the kernels, a crash is as likely a fault as a wrong value.
            if any(card in self._stack.from_ptx for card in self._machine.capabilities):
                return (
                    f"{doubt}\nA release that is older than the card has to pass that check. "
                    f"Run:\n  {verify}"
                )
            say(f"{doubt}\nBefore you trust any result, run: {verify}")
        if not answer.get("wrong"):
            return None
        return (
            f"{self._stack.title} does not compute correctly on the {self._cards()}: "
            f"{answer['wrong']}. For the next stack that could work, run:\n  {verify}"
        )

    def record(self, passed: bool) -> None:
        """Takes over the result of `verify`, which makes the same comparisons and more."""
        if passed:
            self._store({"passed": True})
        elif self._recall():
            self._store({})

    def _answer(self) -> Dict[str, Any]:
        before = self._recall()
        if before.get("passed"):
            return before
        with self._lock():
            # Whatever came out while this process waited is its answer too.
            meanwhile = self._recall()
            if meanwhile and meanwhile != before:
                return meanwhile
            answer = {**self._compare(), "time": time.time()}
            self._store(answer)
            return answer

    def _compare(self) -> Dict[str, Any]:
        say(f"Comparing the values of the {self._cards()} with the CPU's, once.")
        arguments = []
        if self._stack.adapted:
            arguments.append("--adapted")
        if self._stack.is_older_than(self._machine.capabilities):
            arguments.append("--large")
        # Other programs may be using the card, so this one takes only the memory that it needs.
        variables = {"TF_FORCE_GPU_ALLOW_GROWTH": "true"}
        run = child.run_probe("values", arguments, child.SECONDS, variables)
        if run.ending:
            return {"unknown": run.ending}
        return run.report

    @contextlib.contextmanager
    def _lock(self) -> Iterator[None]:
        """The kernel releases the lock of a process that is killed."""
        with contextlib.ExitStack() as held:
            # Some network file systems have no locks. Each process then makes its own comparison.
            with contextlib.suppress(OSError):
                if self._path:
                    file = held.enter_context(open(f"{self._path}.lock", "a"))
                    self._wait_for(file.fileno())
            yield

    def _wait_for(self, lock: int) -> None:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("Waiting for another process to compare the card's values with the CPU's.")
            fcntl.flock(lock, fcntl.LOCK_EX)

    def _recall(self) -> Dict[str, Any]:
        if not self._path:
            return {}
        return memory.recall(self._path, self._key) or {}

    def _store(self, answer: Dict[str, Any]) -> None:
        if self._path:
            memory.store(self._path, self._key, answer)

    def _cards(self) -> str:
        return " and the ".join(card.name for card in self._machine.cards)
