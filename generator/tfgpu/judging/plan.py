"""Until writing/stack_packages.py uses `Row.title`."""

from tfgpu.judging.verdicts import Row


def title(stack: Row) -> str:
    return stack.title
