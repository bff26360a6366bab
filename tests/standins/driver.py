"""Stand-ins for NVIDIA's driver and libraries, for the real TensorFlow. They compute nothing."""

import re
import subprocess

import uv

from standins.packages import library

# Enough for TensorFlow 2 to list one card of capability 7.5.
DRIVER = """
#include <string.h>
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { *version = 12090; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int number) { *device = number; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strncpy(name, "Stand-in", size); return 0; }
int cuDeviceComputeCapability(int *major, int *minor, int device) { *major = 7; *minor = 5; return 0; }
int cuDeviceGetAttribute(int *value, int id, int device) { *value = id == 75 ? 7 : id == 76 ? 5 : 32; return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = 1ul << 32; return 0; }
int cuDeviceGetPCIBusId(char *id, int size, int device) { strncpy(id, "0000:01:00.0", size); return 0; }
int cuDeviceGetProperties(void *properties, int device) { return 0; }
int cuGetErrorName(int error, const char **name) { *name = "STAND_IN"; return 0; }
int cuGetErrorString(int error, const char **text) { *text = "stand-in"; return 0; }
"""

# A large card of capability 8.6, and one of 6.1 with three multiprocessors.
TWO_CARDS = """
#include <stdlib.h>
#include <string.h>
int cuInit(unsigned flags) { return 0; }
int cuDeviceGetCount(int *count) { *count = getenv("CUDA_VISIBLE_DEVICES") ? 1 : 2; return 0; }
int cuDeviceGet(int *device, int number) { *device = number; return 0; }
int cuDeviceGetName(char *name, int size, int small) { strcpy(name, small ? "GT 1030" : "Stand-in 0"); return 0; }
int cuDeviceGetAttribute(int *value, int id, int small) {
  *value = id == 75 ? (small ? 6 : 8) : id == 76 ? (small ? 1 : 6) : (small ? 3 : 82);
  return 0;
}
"""

CUDNN = """
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
int cudnnCnnInferVersionCheck(void) {
  if (dlopen("libnvrtc.so", RTLD_NOW)) return 0;
  fprintf(stderr, "Could not load library. Error: %s\\n", dlerror());
  abort();
}
"""


def late_cudnn():
    """Like cuDNN 8, it loads without NVRTC, and aborts at first use."""
    cudnn = library("libcudnn.so.8", CUDNN, "-Wl,--enable-new-dtags,-rpath,$ORIGIN", "-ldl")
    return {"libcudnn.so.8": cudnn, "libnvrtc.so": library("libnvrtc.so.11.2")}


def build(folder):
    (folder / "libcuda.so.1").write_bytes(library("libcuda.so.1", DRIVER))
    (folder / "libnvidia-ml.so.1").write_bytes(
        library("libnvidia-ml.so.1", "int nvmlInit_v2(void) { return 0; }")
    )
    return folder


def wheel_library(folder, requirement, python):
    """The folder of a real wheel's libraries."""
    command = [
        uv.find_uv_bin(),
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-cache",
        "--python-version",
        python,
    ]
    subprocess.run([*command, "--target", folder / "wheel", requirement], check=True)
    return folder / "wheel/tensorflow"


def stubs_for(folder):
    """A library for each CUDA library that TensorFlow is linked to. Every function fails, with CUDA's 'no device'."""
    binaries = [
        folder / "libtensorflow_framework.so",
        folder / "python/_pywrap_tensorflow_internal.so",
    ]
    symbols = subprocess.check_output(["nm", "-D", "--undefined-only", *binaries], text=True)
    needed = re.findall(
        r"NEEDED.*\[(libcu.*)\]", subprocess.check_output(["readelf", "-d", *binaries], text=True)
    )
    prefixes = {"libcuda": "cu[A-Z]", "libcudart": "_*cuda"}
    stubs = {}
    for soname in set(needed):
        stem = soname.partition(".")[0]
        names = set(re.findall(rf" U ({prefixes.get(stem, stem[3:])}\w*)", symbols))
        stubs[soname] = library(
            soname, "".join(f"long {name}(void) {{ return 100; }}\n" for name in sorted(names))
        )
    return stubs
