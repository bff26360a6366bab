"""Makes TensorFlow's x86-64 code accept a 3.0 card, and launch the rewritten kernels rightly."""

import struct
from typing import Iterator

from .elf import Library, Span, UnexpectedError
from .kernels import FOR, FROM

_CALL = b"\xe8"
_JUMP = b"\xe9"
_WINDOW = 1 << 16
# movq $0, (%rdi); mov %rdi, %rax; ret. A Status that is OK is a null pointer.
_RETURN_OK = bytes.fromhex("48c70700000000 4889f8 c3")
_XLA_FACTORY = b"_ZN10tensorflow19XlaGpuDeviceFactory"
_PTX_VERSION_AT = 32  # in struct cudaFuncAttributes


def accept_card(framework: Library) -> None:
    """Put 3.0 into TensorFlow's list of capabilities. It ignores a card below the least."""
    start, size = framework.sections[b".rodata"]
    strings = framework.read(start, size)
    listed = b"\x003.5\x003.7\x00"
    if strings.count(listed) != 1:
        raise UnexpectedError("its list of capabilities was not found")
    framework.write(start + strings.index(listed), b"\x003.0")


def adapt_main(main: Library) -> None:
    """Make XLA offer no device, and put CUB's wrapper into the code that this frees.

    XLA refuses a 3.0 card, and most of these releases then abort.
    """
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
    """Lead every call of cudaFuncGetAttributes through a wrapper that turns 30 into 35.

    CUB picks its launch sizes by the `ptxVersion` of a kernel, but the kernels have those for 3.5
    built in. With the true answer it would compute wrong values, and report no error. The answers
    for other cards are left alone.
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
    """Return the operand that a call has at `at`, after its first byte, to reach `target`."""
    return struct.pack("<i", target - (at + 4))


def _calls_of(main: Library, target: int) -> Iterator[int]:
    """Yield the offset of the operand of each call of `target`, and of each jump to it.

    Within a window of 64 KB of code, the upper half of the distance to `target` is the same. So a
    plain search finds the candidates.
    """
    start, size = main.sections[b".text"]
    first_window = start - (start - (target - 3)) % _WINDOW
    for window in range(first_window, start + size, _WINDOW):
        base = max(window, start + 1) - 1
        code = main.read(base, window + _WINDOW + 3 - base)
        upper_half = _distance(window, target)[2:]
        found = code.find(upper_half, 3)
        while found >= 0:
            at = base + found - 2
            instruction = code[found - 3 : found + 2]
            operand = _distance(at, target)
            if instruction in (_CALL + operand, _JUMP + operand):
                yield at
            found = code.find(upper_half, found + 1)
