"""Has the compiler of a real driver assemble a file of PTX.

    driver_compiler.py LIBRARY OPTION... FILE

It is a program, so that a crash of the library ends only itself. Like ptxas, it writes its errors
to standard error. The interface is NVIDIA's nvPTXCompiler.h.
"""

import ctypes
import sys
from pathlib import Path


def main() -> int:
    library, *options, file = sys.argv[1:]
    compiler = ctypes.CDLL(library)
    ptx = Path(file).read_bytes()
    handle = ctypes.c_void_p()
    status = int(compiler.nvPTXCompilerCreate(ctypes.byref(handle), ctypes.c_size_t(len(ptx)), ptx))
    if status:
        return status

    arguments = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
    status = int(compiler.nvPTXCompilerCompile(handle, len(options), arguments))

    size = ctypes.c_size_t()
    compiler.nvPTXCompilerGetErrorLogSize(handle, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value + 1)
    compiler.nvPTXCompilerGetErrorLog(handle, log)
    sys.stderr.buffer.write(log.value)
    return status


if __name__ == "__main__":
    sys.exit(main())
