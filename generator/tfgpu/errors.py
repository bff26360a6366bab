"""The generator's own errors. A message names the thing, the cause and what to do next."""

from collections.abc import Iterable

from tfgpu_cli.errors import InputError, TfgpuError


class MatrixError(InputError):
    """Everything that is wrong with a matrix, one `file:line: cause` a line."""

    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = tuple(problems)
        count = "1 problem" if len(self.problems) == 1 else f"{len(self.problems)} problems"
        super().__init__("\n".join([f"The matrix has {count}:", *self.problems]))


class ClientError(TfgpuError):
    """A package client or a download failed."""
