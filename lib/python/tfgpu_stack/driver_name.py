"""Gives NVIDIA's driver its name without a number, `libcuda.so`, in this process.

cuDNN opens that name, and cuDNN 8 aborts without it. WSL2 and many containers have only
`libcuda.so.1` (microsoft/WSL issue 8587). A link would need a folder that cuDNN searches, and a
driver that never moves. But a library that is already loaded wins by its soname, and a symbol is
also looked up in what a library depends on. So an empty library that is named `libcuda.so` and
depends on `libcuda.so.1` does it.
"""

import contextlib
import ctypes
import os
import struct
import tempfile

DRIVER = "libcuda.so.1"
BARE_NAME = "libcuda.so"

# These names and numbers are those of elf.h.
ET_DYN = 3
EM_X86_64 = 62
EV_CURRENT = 1
PT_LOAD = 1
PT_DYNAMIC = 2
PT_GNU_STACK = 0x6474E551
PF_READ_WRITE = 6
DT_NULL = 0
DT_NEEDED = 1
DT_HASH = 4
DT_STRTAB = 5
DT_SYMTAB = 6
DT_STRSZ = 10
DT_SYMENT = 11
DT_SONAME = 14

HEADER_SIZE = 64
SEGMENT_SIZE = 56
DYNAMIC_ENTRY_SIZE = 16
SYMBOL_SIZE = 24
SEGMENT_COUNT = 3
DYNAMIC_ENTRY_COUNT = 8


def provide() -> None:
    """Supplies the name. A missing driver is left for TensorFlow to report."""
    with contextlib.suppress(OSError):
        ctypes.CDLL(DRIVER)
        alias(BARE_NAME, DRIVER)


def alias(name: str, soname: str) -> None:
    """Makes `name` lead to the loaded library `soname` from now on."""
    if not is_loaded(name):
        with tempfile.NamedTemporaryFile(prefix="tfgpu-alias-") as file:
            file.write(empty_library(name, needs=soname))
            file.flush()
            ctypes.CDLL(file.name)


def is_loaded(name: str) -> bool:
    """Returns whether the name is taken, without loading it: it may lead to a toolkit's stub."""
    try:
        ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


def empty_library(soname: str, needs: str) -> bytes:
    """Returns an ELF file with no code and no symbol, which loads even from a `noexec` /tmp."""
    names = f"\0{soname}\0{needs}\0".encode()
    # One bucket and one chain, both empty.
    hash_table = struct.pack("<4I", 1, 1, 0, 0)
    hash_offset = HEADER_SIZE + SEGMENT_COUNT * SEGMENT_SIZE
    symbols_offset = hash_offset + len(hash_table)
    dynamic_offset = symbols_offset + SYMBOL_SIZE
    names_offset = dynamic_offset + DYNAMIC_ENTRY_COUNT * DYNAMIC_ENTRY_SIZE
    dynamic_entries = [
        (DT_SONAME, len("\0")),
        (DT_NEEDED, len(f"\0{soname}\0")),
        (DT_HASH, hash_offset),
        (DT_SYMTAB, symbols_offset),
        (DT_SYMENT, SYMBOL_SIZE),
        (DT_STRTAB, names_offset),
        (DT_STRSZ, len(names)),
        (DT_NULL, 0),
    ]
    return b"".join(
        [
            _header(),
            _segment(PT_LOAD, 0, names_offset + len(names), alignment=4096),
            _segment(PT_DYNAMIC, dynamic_offset, names_offset, alignment=8),
            # Without this one, the loader would make the process's stack executable.
            _segment(PT_GNU_STACK, 0, 0, alignment=16),
            hash_table,
            bytes(SYMBOL_SIZE),
            *(struct.pack("<2Q", tag, value) for tag, value in dynamic_entries),
            names,
        ]
    )


def _header() -> bytes:
    identity = b"\x7fELF\2\1\1".ljust(16, b"\0")  # 64 bits, little-endian, version 1
    kind = struct.pack("<2HI", ET_DYN, EM_X86_64, EV_CURRENT)
    # There is no entry point, no section and no flag. The segments follow the header.
    offsets = struct.pack("<3QI", 0, HEADER_SIZE, 0, 0)
    sizes = struct.pack("<6H", HEADER_SIZE, SEGMENT_SIZE, SEGMENT_COUNT, 0, 0, 0)
    return identity + kind + offsets + sizes


def _segment(kind: int, start: int, end: int, alignment: int) -> bytes:
    """Returns the header of a segment that has the same place in memory as in the file."""
    size = end - start
    return struct.pack("<2I6Q", kind, PF_READ_WRITE, start, start, start, size, size, alignment)
