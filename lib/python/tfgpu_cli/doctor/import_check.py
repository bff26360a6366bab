"""Asks an installation's own start-up code whether it would let `import tensorflow` go on."""

from typing import Mapping

from tfgpu_cli import process, reader

_PRINT_REFUSAL = """
from tfgpu_stack import machine, serving, stack
print(serving.fault(stack.find(), machine.ask()) or "")
"""


def refusal(python: str, variables: Mapping[str, str]) -> str:
    """Returns why this Python refuses the machine's cards or driver, with the fix, or else "".

    An earlier release's start-up code has no such check, and prints nothing.
    """
    env = {**variables, "TFGPU_PROGRAM": reader.current().program}
    command = [python, "-I", "-B", "-c", _PRINT_REFUSAL]
    return process.capture(command, timeout=120, env=env).stdout.strip()
