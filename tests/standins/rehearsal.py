"""Stand-ins for ptxas and for a TensorFlow that drives the rehearsal driver."""

import fatbins

# It reads only a file's version and target, and words its errors as the real one does.
PTXAS = r"""#!/bin/sh
PATH=/usr/bin:/bin
case $1 in
  --help|--version) echo "'sm_86','sm_89','sm_90','sm_100','sm_103','sm_120'"; exit ;;
esac
for file; do :; done
card=${1#*sm_} target=$(sed -n 's/^\.target sm_//p' "$file")
refuse() { echo "ptxas fatal   : $1" >&2; exit 255; }
if grep -q '^\.version 99' "$file"; then
  refuse "Unsupported .version 99.0; current version is '8.8'"
fi
case $target in
  *a) [ "$card" = "$target" ] ||
    refuse "Program with .target 'sm_$target' cannot be compiled for this" ;;
  *) [ "${card%a}" -ge "${target%f}" ] || refuse "SM version specified by .target is higher" ;;
esac
"""

# The compiler inside a driver. It knows one instruction that 3.0 lacks, and words its error as
# driver 470 does.
DRIVER_COMPILER = r"""
#include <stdlib.h>
#include <string.h>
static const char *said = "";
int nvPTXCompilerCreate(const char **handle, size_t size, const char *ptx) {
  *handle = ptx;
  return 0;
}
int nvPTXCompilerCompile(const char *ptx, int count, const char **options) {
  if (strstr(ptx, "crash")) abort();
  if (strcmp(options[0], "--gpu-name=sm_30"))
    said = "ptxas fatal   : Value 'sm_20' is not defined for option 'gpu-name'";
  else if (strstr(ptx, "ld.global.nc"))
    said = "ptxas application ptx input, line 3; error   : "
           "Instruction 'ld.nc' requires .target sm_32 or higher";
  return *said ? 3 : 0;
}
int nvPTXCompilerGetErrorLogSize(void *handle, size_t *size) { *size = strlen(said); return 0; }
int nvPTXCompilerGetErrorLog(void *handle, char *log) { strcpy(log, said); return 0; }
"""

# Every function launches one kernel. XLA aborts on 9.0, the stand-ins crash on 8.9, and virtual
# memory is needed. On 7.5 only a call that the probes of `verify` make is broken.
TENSORFLOW = f"""
import contextlib, ctypes, os, shutil, sys

__version__ = "2.22.0"
assert "/libexec/cuda/bin/" in shutil.which("ptxas") and "SECRET" not in os.environ
assert "preload.so" in open("/proc/self/maps").read()


def attribute(cuda, number):
    value = ctypes.c_int()
    cuda.cuDeviceGetAttribute(ctypes.byref(value), number, 0)
    return value.value


class Anything(contextlib.nullcontext):
    device, output_shape = "/device:GPU:0", (2, 2)

    def __getattr__(self, name):
        if name == "list_physical_devices" and attribute(ctypes.CDLL("libcuda.so.1"), 76) == 5:
            raise AttributeError(name)
        return work if name in ("fit", "compile") else self

    def __enter__(self):
        return self

    def __iter__(self):
        yield self

    def __call__(self, *arguments, **options):
        return work()

    __mul__ = __call__

    def __float__(self):
        return 0.0

    def run(self, fetches):
        if isinstance(fetches, list):
            return [work() for _ in fetches]
        return work()


def work(*arguments, **options):
    cuda = ctypes.CDLL("libcuda.so.1")
    card = attribute(cuda, 75), attribute(cuda, 76)
    if not attribute(cuda, 102):
        raise RuntimeError("Device 0 does not support CUDA Virtual Memory Management (VMM).")
    if card == (9, 0):
        error = "LLVM ERROR: PTX version 7.0 does not support target 'sm_90a'. See /a/b"
        print(error, file=sys.stderr, flush=True)
    if card in ((8, 9), (9, 0)):
        os._exit(134)
    image = {fatbins.container([60, 70, 80, 90])!r}
    if cuda.cuModuleLoadData(ctypes.byref(ctypes.c_void_p()), image):
        raise RuntimeError("the module did not load")
    cuda.cuLaunchKernel(None, 1, 1, 1, 32, 1, 1, 0)
    return Anything()


def function(work):
    return work


def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return Anything()
"""
NUMPY = "def ones(shape, kind): return shape"
