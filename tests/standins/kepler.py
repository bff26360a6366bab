"""A small real library with what the adaptation looks for: PTX, the runtime and XLA's factory."""

from pathlib import Path

import lz4.block._block

import fatbins
from standins import packages

# It has liblz4 built in, and so stands in for conda-forge's.
LZ4 = Path(lz4.block._block.__file__)
MAIN = "tensorflow/python/_pywrap_tensorflow_internal.so"
FRAMEWORK = "tensorflow/libtensorflow_framework.so.2"

KERNEL = """.version 6.4
.target sm_TARGET
.address_size 64
.visible .entry kernel() {
ld.global.nc.f32 %f1, [%rd1];
{ ld.global.nc.v2.u32 {%r1, %r2}, [%rd2]; }
atom.global.max.u64 %rd12, [%rd10], %rd11;
""" + "".join(f"add.s32 %r{n * n}, %r{n}, {n};\n" for n in range(900))

HOST_CODE = r"""
#include <stddef.h>
struct attributes {
  size_t shared, constant, local;
  int threads, registers, ptxVersion, binaryVersion;
};

/* The kernel stands for its target. Like the real one, it leaves the answer alone on failure. */
static int cudaFuncGetAttributes(struct attributes *answer, long kernel) {
  if (kernel < 0) return 98;
  answer->ptxVersion = answer->binaryVersion = kernel;
  return 0;
}
int ask(struct attributes *answer, long kernel) { return cudaFuncGetAttributes(answer, kernel); }
__asm__(".text; .fill 70000, 1, 0x90");
int ask_from_afar(struct attributes *answer, long kernel) {
  return cudaFuncGetAttributes(answer, kernel);
}

void **_ZN10tensorflow19XlaGpuDeviceFactory13CreateDevicesEv(void **status) {
  __asm__(".fill 64, 1, 0x90");
  *status = "no supported devices found for platform CUDA";
  return status;
}
"""


def kernels():
    """Return two containers with PTX, and NCCL's with none.

    They are packed loosely, since a small text has no room to spare.
    """
    entries = []
    for target in (35, 37, 52):
        text = KERNEL.replace("TARGET", str(target)).encode() + b"}\n\0"
        entries.append(fatbins.entry(fatbins.MACHINE_CODE, target))
        entries.append(fatbins.entry(fatbins.PTX, target, text, version=(6, 4), compression="lz4"))
    return fatbins.container_of(*entries) * 2 + fatbins.container(sm=[35, 37, 52])


def files(version="2.2.3"):
    loader = packages.LOADER.replace("CUDNN", "7").replace("CUBLAS", "10")
    loader += r'const char capabilities[] = "Illegal version name: [\0" "3.5\0" "3.7\0" "5.2";'
    return {
        "tensorflow/__init__.py": packages.tensorflow_module(version),
        FRAMEWORK: packages.library(
            "libtensorflow_framework.so.2", loader, "-Wl,-rpath,$ORIGIN", "-ldl"
        ),
        MAIN: packages.library("_pywrap_tensorflow_internal.so", HOST_CODE, kernels=kernels()),
    }


def add_stack(world, **stack):
    """2.2.3 on conda's CUDA 10.1, as the only stack of the world."""
    world.server.add_wheel("tensorflow", "2.2.3", files())
    world.server.add_conda("lz4-c", "1.10.0", {"lib/liblz4.so.1": LZ4.read_bytes()})
    for name, version, soname in (
        ("cudatoolkit", "10.1", "libcublas.so.10"),
        ("cudnn", "7.6", "libcudnn.so.7"),
    ):
        library = packages.library(soname, kernels=fatbins.containers([{"sm": [30, 50]}]))
        world.server.add_conda(name, version, {f"lib/{soname}": library})
    versions = {
        "tensorflow": "2.2.3",
        "cuda": "10.1",
        "cudnn": "7.6",
        "python": packages.PYTHON_VERSION,
    }
    world.write(
        "wheels.yaml",
        tensorflow={"2.2.3": {"nccl_lacks_ptx": True, "source": "measured"}},
        stacks={"2.2.3-cuda10.1": {**versions, "libraries": "conda", "adapted": True, **stack}},
    )
