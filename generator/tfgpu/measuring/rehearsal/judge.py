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
    from_ptx: int = 0  # those of the accepted that had no machine code for the card


@contextmanager
def listening(address: Path, card: Capability, assembler: images.Assembler) -> Iterator[Record]:
    record = Record()

    class Request(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            kernel, answer = self.rfile.readline().decode().strip(), (_UNKNOWN_ERROR, 0, 0)
            try:
                target, ptx = images.select(self.rfile.read(), card)
                if ptx is not None:
                    assembler.assemble(ptx, card, kernel)
                    record.from_ptx += 1
                answer = 0, target.number, (target if ptx is None else card).number
                record.accepted += 1
            except images.RefusalError as refusal:
                answer = refusal.error, 0, 0
                record.refusals.append(str(refusal))
            except (
                Exception
            ) as error:  # Whatever it is, it must not pass for the stack's fault, nor go unseen.
                record.gaps.append(f"the rehearsal driver could not judge an image: {error}")
            self.wfile.write(struct.pack("=iii", *answer))

    with socketserver.UnixStreamServer(str(address), Request) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield record
        finally:
            server.shutdown()
            address.unlink()
