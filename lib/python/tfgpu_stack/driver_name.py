"""Gives NVIDIA's driver its name without a number, `libcuda.so`, in this process.

cuDNN opens that name, and cuDNN 8 aborts without it. WSL2 and many containers have only `libcuda.so.1`
(microsoft/WSL issue 8587). A link would need a folder that cuDNN searches and a driver that never moves. But a
library that is already loaded wins by its soname, and a symbol is also looked up in what a library depends on. So an
empty library named `libcuda.so` that depends on `libcuda.so.1` does it.
"""

import contextlib
import ctypes
import os
import struct
import tempfile

DRIVER, BARE_NAME = "libcuda.so.1", "libcuda.so"

ET_DYN, EM_X86_64 = 3, 62
PT_LOAD, PT_DYNAMIC, PT_GNU_STACK, READ_WRITE = 1, 2, 0x6474E551, 6
DT_NULL, DT_NEEDED, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ, DT_SYMENT, DT_SONAME = (
    0,
    1,
    4,
    5,
    6,
    10,
    11,
    14,
)
HEADER, SEGMENT, ENTRY, SYMBOL = 64, 56, 16, 24


def provide() -> None:
    """Call it before cuDNN is used. With no driver it does nothing: that is for TensorFlow to report."""
    with contextlib.suppress(OSError):
        ctypes.CDLL(DRIVER)
        alias(BARE_NAME, DRIVER)


def alias(name: str, soname: str) -> None:
    """From now on, `name` leads to the loaded library `soname`."""
    if not is_loaded(name):
        with tempfile.NamedTemporaryFile(prefix="tfgpu-alias-") as file:
            file.write(empty_library(name, needs=soname))
            file.flush()
            ctypes.CDLL(file.name)


def is_loaded(name: str) -> bool:
    """This loads nothing. The name may lead to a CUDA toolkit's stub, which would then answer for the driver."""
    try:
        ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


def empty_library(soname: str, needs: str) -> bytes:
    """An ELF file with no code and no symbol. Nothing in it is executable, so a `noexec` /tmp will do."""
    names = f"\0{soname}\0{needs}\0".encode()
    hash_table = struct.pack("<4I", 1, 1, 0, 0)
    hash_at = HEADER + 3 * SEGMENT
    symbols_at = hash_at + len(hash_table)
    dynamic_at = symbols_at + SYMBOL
    names_at = dynamic_at + 8 * ENTRY
    dynamic = [
        (DT_SONAME, 1),
        (DT_NEEDED, len(soname) + 2),
        (DT_HASH, hash_at),
        (DT_SYMTAB, symbols_at),
        (DT_SYMENT, SYMBOL),
        (DT_STRTAB, names_at),
        (DT_STRSZ, len(names)),
        (DT_NULL, 0),
    ]

    def segment(kind: int, start: int, end: int, alignment: int) -> bytes:
        return struct.pack(
            "<2I6Q", kind, READ_WRITE, start, start, start, end - start, end - start, alignment
        )

    return b"".join(
        [
            b"\x7fELF\2\1\1".ljust(16, b"\0"),
            struct.pack(
                "<2HI3QI6H", ET_DYN, EM_X86_64, 1, 0, HEADER, 0, 0, HEADER, SEGMENT, 3, 0, 0, 0
            ),
            segment(PT_LOAD, 0, names_at + len(names), 4096),
            segment(PT_DYNAMIC, dynamic_at, names_at, 8),
            # Without this one, the loader would make the process's stack executable.
            segment(PT_GNU_STACK, 0, 0, 16),
            hash_table,
            bytes(SYMBOL),
            *(struct.pack("<2Q", *entry) for entry in dynamic),
            names,
        ]
    )
