"""How a run ended, and whose fault that was."""

import re
import signal
from dataclasses import dataclass

from tfgpu.measuring.rehearsal.judge import Record

# Errors that the stack's own compilers and checks give, whatever the stand-ins answered. A failure
# that is not here, and is no refusal of the driver, may be the stand-ins' doing, and so gives no
# verdict. Where a pattern has a group, that is the part to report.
_OWN_ERRORS = (
    r"PTX version [\d.]+ does not support target '\w+'",
    r"ptxas too old",
    r"ptxas [^\n]*?(?:error|fatal) *: "
    r"((?:Unsupported \.version|Value 'sm_|Feature|Instruction|Program with)[^\n]*)",
    r"libdevice not found",
)
_NO_VIRTUAL_MEMORY = r"does not support CUDA Virtual Memory Management(?: \(VMM\))?"
_MACHINE_TROUBLE = (
    r"No space left on device|Disk quota exceeded|Cannot allocate memory|std::bad_alloc"
    r"|it has NVIDIA's own .*"
)


@dataclass(frozen=True)
class Outcome:
    """A pass, a `failure` of the stack, or a `gap`: the reason why the run proves neither."""

    log: str
    failure: str | None = None
    gap: str | None = None
    from_ptx: int = 0  # how many of the images of a pass had no machine code for the card

    @property
    def passed(self) -> bool:
        return not self.failure and not self.gap


def read(status: int, log: str, record: Record, virtual_memory: bool) -> Outcome:
    """Return how a run ended. `status` is its exit status, or minus the signal that ended it."""
    if record.gaps:
        return Outcome(log, gap=record.gaps[0])
    if record.refusals:
        # Even with status 0: TensorFlow ignores some launches' errors, and gives wrong values.
        return Outcome(log, failure=record.refusals[0])
    if status == 0 and record.accepted:
        return Outcome(log, from_ptx=record.from_ptx)
    if status == 0:
        return Outcome(log, gap="no kernel was loaded")
    if status == -signal.SIGALRM:
        return Outcome(log, gap="it ran out of time")
    if status == -signal.SIGKILL:
        return Outcome(log, gap="it was killed")
    if trouble := re.search(_MACHINE_TROUBLE, log):
        return Outcome(log, gap=trouble[0])
    if error := _stacks_own_error(log, virtual_memory):
        return Outcome(log, failure=error)
    ending = f"signal {-status}" if status < 0 else f"status {status}"
    return Outcome(log, gap=f"it ended with {ending}, for a reason that may be the stand-ins' own")


def _stacks_own_error(log: str, virtual_memory: bool) -> str | None:
    # What an earlier workload logged and survived is not what ended the run.
    last_workload = re.split(r"(?m)^rehearsal: workload ", log)[-1]
    patterns = list(_OWN_ERRORS)
    if not virtual_memory:
        patterns.append(_NO_VIRTUAL_MEMORY)
    for pattern in patterns:
        if found := re.search(pattern, last_workload):
            return found[found.lastindex or 0].strip()
    return None
