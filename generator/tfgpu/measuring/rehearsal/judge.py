"""The socket on which the driver's C half asks about each image."""

import socketserver
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tfgpu.measuring.rehearsal import images
from tfgpu.model.capability import Capability

_SUCCESS = 0
_UNKNOWN_ERROR = 999


@dataclass
class Record:
    """What became of the images of one run."""

    accepted: int = 0
    refusals: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    from_ptx: int = 0  # those of the accepted that had no machine code for the card


class _Answer(NamedTuple):
    """What the C half is told: CUDA's status, the code's target, and what it is compiled for."""

    status: int
    source_target: int = 0
    binary_target: int = 0


def _judge(
    image: bytes, kernel: str, card: Capability, assembler: images.Assembler, record: Record
) -> _Answer:
    """Load an image as a driver would, and note in `record` what became of it."""
    try:
        code = images.load(image, card, assembler, kernel)
    except images.RefusalError as refusal:
        record.refusals.append(str(refusal))
        return _Answer(refusal.error)
    except Exception as error:
        # Whatever it is, it must not pass for the stack's fault, nor go unseen.
        record.gaps.append(f"the rehearsal driver could not judge an image: {error}")
        return _Answer(_UNKNOWN_ERROR)
    record.accepted += 1
    if code.ptx is None:
        return _Answer(_SUCCESS, code.target.number, code.target.number)
    record.from_ptx += 1
    return _Answer(_SUCCESS, code.target.number, card.number)


@contextmanager
def listening(address: Path, card: Capability, assembler: images.Assembler) -> Iterator[Record]:
    """Answer the driver on a Unix socket while the block runs, and yield the record."""
    record = Record()

    class Request(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            kernel = self.rfile.readline().decode().strip()
            answer = _judge(self.rfile.read(), kernel, card, assembler, record)
            self.wfile.write(struct.pack("=iii", *answer))

    with socketserver.UnixStreamServer(str(address), Request) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield record
        finally:
            server.shutdown()
            address.unlink()
