"""The installer as a program, for a stack's own Python.

    python -m tfgpu_keg COMMAND ORDER.json      a method of keg.Keg
    python -m tfgpu_keg cuda STEP FOLDER...     a function of cuda_links

A failure that the user can act on ends with FAILED, and with its message after FAILURE_HEADING.
"""

import errno
import json
import os
import sys

from tfgpu_stack import redaction

from . import cuda_links
from .errors import InstallError
from .keg import Keg, Order

FAILED = 3
FAILURE_HEADING = "The install failed:"

_COMMANDS = {
    "fill": Keg.fill,
    "complete-on-macos": Keg.complete_on_macos,
    "install-packages": Keg.install_packages,
    "unpack-packages": Keg.unpack_packages,
    "seal": Keg.seal,
}


def run(command: str, *arguments: str) -> None:
    if command == "cuda":
        _lay_out_cuda(*arguments)
        return
    with open(arguments[0], "rb") as file:
        # Paths must reach the file system as the bytes that they were, whatever the locale.
        order = Order(**json.loads(os.fsdecode(file.read())))
    _COMMANDS[command](Keg(order))


def _lay_out_cuda(step: str, cuda: str, *folders: str) -> None:
    if step == "move_packages":
        cuda_links.move_packages(cuda, *folders)
    elif step == "copy":
        cuda_links.copy(cuda, *folders)
    else:
        cuda_links.expose(cuda, *folders)


def main() -> int:
    try:
        run(*sys.argv[1:])
    except InstallError as error:
        message = str(error)
    except OSError as error:
        message = f"{error}. Fix that, and run the same command again."
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            message = f"The disk is full ({error}). Make room, and run the same command again."
    else:
        return 0
    report = f"\n{FAILURE_HEADING}\n{redaction.clean(message)}\n"
    os.write(2, report.encode(errors="surrogateescape"))
    return FAILED


if __name__ == "__main__":
    sys.exit(main())
