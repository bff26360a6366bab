"""Makes the x86-64 side of TensorFlow accept a 3.0 card, and launch the rewritten kernels rightly."""

import struct
from typing import Iterator

from .elf import Library, Span, UnexpectedError
from .kernels import FOR, FROM

_CALL, _JUMP = b"\xe8", b"\xe9"
_WINDOW = 1 << 16
# movq $0, (%rdi); mov %rdi, %rax; ret. A Status that is OK is a null pointer.
_RETURN_OK = bytes.fromhex("48c70700000000 4889f8 c3")
_XLA_FACTORY = b"_ZN10tensorflow19XlaGpuDeviceFactory"
_PTX_VERSION_AT = 32  # in struct cudaFuncAttributes


def accept_card(framework: Library) -> None:
    """TensorFlow ignores a card below the least in its list of capabilities."""
    start, size = framework.sections[b".rodata"]
    strings, listed = framework.read(start, size), b"\x003.5\x003.7\x00"
    if strings.count(listed) != 1:
        raise UnexpectedError("its list of capabilities was not found")
    framework.write(start + strings.index(listed), b"\x003.0")


def adapt_main(main: Library) -> None:
    """XLA refuses a 3.0 card, and most of these releases then abort. So it is made to offer no XLA_GPU device."""
    getters, creators, listers = main.functions(
        b"cudaFuncGetAttributes\0",
        _XLA_FACTORY + b"13CreateDevices",
        _XLA_FACTORY + b"19ListPhysicalDevices",
    )
    if len(getters) != 1 or len(creators) != 1:
        raise UnexpectedError(
            "its symbol table lacks cudaFuncGetAttributes or XLA's factory of devices"
        )
    for function in creators + listers:
        main.write(function.start, _RETURN_OK)
    unused = Span(creators[0].start + 16, creators[0].size - 16)
    answer_ptx_version(main, getters[0].start, unused)


def answer_ptx_version(main: Library, getter: int, unused: Span) -> None:
    """CUB picks its launch sizes by the `ptxVersion` of a kernel, but the kernels have those for 3.5 built in.

    With the true answer it would compute wrong values, and report no error. So every call of cudaFuncGetAttributes
    is led through a wrapper, which turns 30 into 35 and leaves the answers for other cards alone.
    """
    before = bytes.fromhex("53 4889fb") + _CALL  # push %rbx; mov %rdi, %rbx; call
    wrapper = b"".join(
        [
            before + _distance(unused.start + len(before), getter),
            bytes.fromhex("85c0 750d"),  # test %eax, %eax; jne done
            bytes([0x83, 0x7B, _PTX_VERSION_AT, FOR, 0x75, 0x07]),  # cmpl $30, 32(%rbx); jne done
            bytes([0xC7, 0x43, _PTX_VERSION_AT]) + struct.pack("<i", FROM),  # movl $35, 32(%rbx)
            bytes.fromhex("5b c3"),  # done: pop %rbx; ret
        ]
    )
    calls = list(_calls_of(main, getter))
    if not calls or len(wrapper) > unused.size:
        raise UnexpectedError("its calls of cudaFuncGetAttributes cannot be wrapped")
    for at in calls:
        main.write(at, _distance(at, unused.start))
    main.write(unused.start, wrapper)


def _distance(at: int, target: int) -> bytes:
    """What a call has at `at`, after its first byte, to reach `target`."""
    return struct.pack("<i", target - (at + 4))


def _calls_of(main: Library, target: int) -> Iterator[int]:
    """Over 64 KB of code the upper half of the distance to `target` is the same, so a plain search finds it."""
    start, size = main.sections[b".text"]
    first = start - (start - (target - 3)) % _WINDOW
    for window in range(first, start + size, _WINDOW):
        base = max(window, start + 1) - 1
        code, upper = main.read(base, window + _WINDOW + 3 - base), _distance(window, target)[2:]
        found = code.find(upper, 3)
        while found >= 0:
            at = base + found - 2
            if code[found - 3 : found + 2] in (
                _CALL + _distance(at, target),
                _JUMP + _distance(at, target),
            ):
                yield at
            found = code.find(upper, found + 1)
