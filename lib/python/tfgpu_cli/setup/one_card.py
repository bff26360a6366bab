"""Tells when an environment is for one card alone, and so can do without NCCL."""

from tfgpu_cli.choice.options import Options
from tfgpu_cli.machine.machine import Machine
from tfgpu_cli.setup.code.model import Code
from tfgpu_cli.setup.reading.project import Project

# Parts of names that mean training on several machines, each of which may have one card.
_SEVERAL_MACHINES = ("nccl", "horovod", "multiworker", "collective", "dtensor")


def is_all(request: Options, machine: Machine, project: Project, code: Code) -> bool:
    """Cards that are named may be those of another machine, whose number is not known."""
    if request.cc or request.saved_output or len(machine.detection.gpus) != 1:
        return False
    used = [line.name for line in project.requirements]
    used += [use.name.lower() for use in [*code.imports, *code.names]]
    return not any(part in name for name in used for part in _SEVERAL_MACHINES)
