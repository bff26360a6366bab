"""How a run ended, and whose fault that was."""

import re
import signal
from dataclasses import dataclass

from tfgpu.measuring.rehearsal.judge import Record

# Errors that the stack's own compilers and checks give, whatever the stand-ins answered. A failure that is not here,
# and is no refusal of the driver, may be the stand-ins' doing, and so gives no verdict.
_OWN_ERRORS = (
    r"PTX version [\d.]+ does not support target '\w+'",
    r"ptxas too old",
    r"ptxas [^\n]*?(?:error|fatal) *: ((?:Unsupported \.version|Value 'sm_|Feature|Instruction|Program with)[^\n]*)",
    r"libdevice not found",
)
_NO_VIRTUAL_MEMORY = r"does not support CUDA Virtual Memory Management(?: \(VMM\))?"
_TROUBLE = r"No space left on device|Disk quota exceeded|Cannot allocate memory|std::bad_alloc|it has NVIDIA's own .*"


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
    """`status` is the exit status of the workloads, or minus the signal that ended them."""
    if record.gaps:
        return Outcome(log, gap=record.gaps[0])
    if (
        record.refusals
    ):  # TensorFlow ignores the error of some launches, and goes on with wrong values.
        return Outcome(log, failure=record.refusals[0])
    if status == 0:
        return (
            Outcome(log, from_ptx=record.from_ptx)
            if record.accepted
            else Outcome(log, gap="no kernel was loaded")
        )
    if status in (-signal.SIGALRM, -signal.SIGKILL):
        return Outcome(
            log, gap="it ran out of time" if status == -signal.SIGALRM else "it was killed"
        )
    if trouble := re.search(_TROUBLE, log):
        return Outcome(log, gap=trouble[0])
    # What an earlier workload logged and survived is not what ended the run.
    last_workload = re.split(r"(?m)^rehearsal: workload ", log)[-1]
    for pattern in (*_OWN_ERRORS, *([] if virtual_memory else [_NO_VIRTUAL_MEMORY])):
        if found := re.search(pattern, last_workload):
            return Outcome(log, failure=found[found.lastindex or 0].strip())
    ending = f"signal {-status}" if status < 0 else f"status {status}"
    return Outcome(log, gap=f"it ended with {ending}, for a reason that may be the stand-ins' own")
