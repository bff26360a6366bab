"""Stand-ins for NVIDIA's driver and libraries, for the real TensorFlow. They compute nothing."""

import functools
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
int cuDeviceComputeCapability(int *major, int *minor, int device) {
  *major = 7;
  *minor = 5;
  return 0;
}
int cuDeviceGetAttribute(int *value, int id, int device) {
  *value = id == 75 ? 7 : id == 76 ? 5 : 32;
  return 0;
}
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = 1ul << 32; return 0; }
int cuDeviceGetPCIBusId(char *id, int size, int device) {
  strncpy(id, "0000:01:00.0", size);
  return 0;
}
int cuDeviceGetProperties(void *properties, int device) { return 0; }
int cuGetErrorName(int error, const char **name) { *name = "STAND_IN"; return 0; }
int cuGetErrorString(int error, const char **text) { *text = "stand-in"; return 0; }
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
    """Returns a stub for each CUDA library that TensorFlow is linked to. All say 'no device'."""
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


# One source for libcuda and NVML. Variables say what the machine has; see `Cards.variables`.
CARDS = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct card { char name[64]; int major, minor, multiprocessors; };

/* Reads the card at `index` on the bus, or returns 0. */
static int read_card(long index, struct card *card) {
  const char *text = getenv("STANDIN_CARDS");
  for (; text && index > 0; index--) text = strchr(text, ';') ? strchr(text, ';') + 1 : NULL;
  return text && sscanf(text, "%63[^,],%d.%d,%d", card->name, &card->major, &card->minor,
                        &card->multiprocessors) == 4;
}

static int status(const char *variable) { return getenv(variable) ? atoi(getenv(variable)) : 0; }

static void note(const char *call) {
  FILE *calls = getenv("STANDIN_CALLS") ? fopen(getenv("STANDIN_CALLS"), "a") : NULL;
  if (!calls) return;
  fprintf(calls, "%s %d\n", call, getpid());
  fclose(calls);
}

static int count_cards(void) {
  struct card card;
  int count = 0;
  while (read_card(count, &card)) count++;
  return count;
}

int nvmlInit_v2(void) { note("nvmlInit"); return status("STANDIN_NVML_STATUS"); }
int nvmlShutdown(void) { return 0; }
int nvmlDeviceGetCount_v2(int *count) { *count = count_cards(); return 0; }
int nvmlDeviceGetHandleByIndex_v2(int index, long *device) { *device = index + 1; return 0; }
int nvmlSystemGetDriverVersion(char *text) { strcpy(text, getenv("STANDIN_DRIVER")); return 0; }
int nvmlDeviceGetVirtualizationMode(long device, int *mode) {
  *mode = status("STANDIN_VGPU") ? 2 : 0;
  return 0;
}
int nvmlDeviceGetName(long device, char *name) {
  struct card card;
  return !(read_card(device - 1, &card) && strcpy(name, card.name));
}
int nvmlDeviceGetCudaComputeCapability(long device, int *major, int *minor) {
  struct card card;
  if (!read_card(device - 1, &card)) return 2;
  *major = card.major, *minor = card.minor;
  return 0;
}

/* CUDA puts the fastest card first, and here that is the last on the bus. */
static int visible[8], visible_count;

int cuInit(unsigned flags) {
  note("cuInit");
  const char *chosen = getenv("CUDA_VISIBLE_DEVICES") ?: "0,1,2,3";
  int number, length, count = count_cards();
  visible_count = 0;
  while (sscanf(chosen, "%d%n", &number, &length) == 1 && number >= 0 && number < count) {
    visible[visible_count++] = count - 1 - number;
    chosen += length + (chosen[length] == ',');
  }
  return status("STANDIN_CUDA_STATUS") ?: visible_count ? 0 : 100;
}
int cuDeviceGetCount(int *count) { *count = visible_count; return 0; }
int cuDeviceGet(int *device, int number) { *device = visible[number]; return 0; }
int cuDeviceGetName(char *name, int size, int device) {
  return nvmlDeviceGetName(device + 1, name);
}
int cuDeviceGetAttribute(int *value, int id, int device) {
  struct card card;
  read_card(device, &card);
  *value = id == 75 ? card.major : id == 76 ? card.minor : id == 16 ? card.multiprocessors : 0;
  return 0;
}
"""
# Each is a name, a capability and the number of multiprocessors.
GTX_680 = "GeForce GTX 680,3.0,8"
QUADRO_K620 = "Quadro K620,5.0,3"
GTX_1080 = "GeForce GTX 1080,6.1,20"
RTX_2080 = "GeForce RTX 2080,7.5,46"
RTX_3090 = "GeForce RTX 3090,8.6,82"
RTX_5090 = "GeForce RTX 5090,12.0,170"


class Cards:
    """A driver that has the cards that a test names, and notes which process starts it."""

    def __init__(self, folder):
        self.folder = folder
        self._calls = folder / "calls"
        folder.mkdir(exist_ok=True)
        for soname in ("libcuda.so.1", "libnvidia-ml.so.1"):
            (folder / soname).write_bytes(_cards_library(soname))

    def variables(self, *cards, driver="535.183.01"):
        """Returns the variables of a program on a machine with these cards, in the bus's order."""
        return {
            "LD_LIBRARY_PATH": str(self.folder),
            "STANDIN_CARDS": ";".join(cards),
            "STANDIN_DRIVER": driver,
            "STANDIN_CALLS": str(self._calls),
            "HOME": str(self.folder / "home"),
            "TMPDIR": str(self.folder),
        }

    def callers(self, function):
        """Returns the id of the calling process, for each call of cuInit or nvmlInit so far."""
        calls = self._calls.read_text() if self._calls.exists() else ""
        return re.findall(rf"{function} (\d+)", calls)


@functools.cache
def _cards_library(soname):
    return library(soname, CARDS, "-Wl,-Bsymbolic")
