"""The socket on which the driver's C half asks about each image."""

import socketserver
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tfgpu.measuring.rehearsal import images
from tfgpu.model.capability import Capability

_UNKNOWN_ERROR = 999


@dataclass
class Record:
    """What became of the images of one run."""

    accepted: int = 0
    refusals: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)


@contextmanager
def listening(address: Path, card: Capability, assembler: images.Assembler) -> Iterator[Record]:
    record = Record()

    class Request(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            kernel, answer = self.rfile.readline().decode().strip(), (_UNKNOWN_ERROR, 0)
            try:
                answer = 0, images.load(self.rfile.read(), card, assembler, kernel).number
                record.accepted += 1
            except images.RefusalError as refusal:
                answer = refusal.error, 0
                record.refusals.append(str(refusal))
            except Exception as error:  # Whatever it is, it must not pass for the stack's fault, nor go unseen.
                record.gaps.append(f"the rehearsal driver could not judge an image: {error}")
            self.wfile.write(struct.pack("=ii", *answer))

    with socketserver.UnixStreamServer(str(address), Request) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield record
        finally:
            server.shutdown()
            address.unlink()
