/* libcuda.so.1: one card that computes nothing. Its memory is the host's, and all work is done at
 * once. Every image of kernels goes to images.py, which accepts or refuses it. */
#include "rehearsal.h"
#include <dlfcn.h>
#include <elf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define MEMORY (4ul << 30)
#define GRANULE (2ul << 20)
#define CONTAINER 0xBA55ED50
#define WRAPPED_CONTAINER 0x466243B1

enum { UNKNOWN = 999 };

static struct {
  int major, minor, virtual_memory;
  struct sockaddr_un judge;
} card;
static _Atomic int launches, gives_counts, count_is_due;

/* A process imports TensorFlow once and forks for each card, so the card is chosen after this
 * library is loaded. */
void rehearsal_set_card(int major, int minor, int virtual_memory, const char *judge) {
  card.major = major, card.minor = minor, card.virtual_memory = virtual_memory;
  card.judge.sun_family = AF_UNIX;
  snprintf(card.judge.sun_path, sizeof card.judge.sun_path, "%s", judge);
}

/* For programs that are run as a user runs them, with all their child processes. */
__attribute__((constructor)) static void take_card_from_variables(void) {
  const char *capability = getenv("TFGPU_REHEARSAL_CARD"), *judge = getenv("TFGPU_REHEARSAL_JUDGE");
  int major, minor;
  if (capability && judge && sscanf(capability, "%d.%d", &major, &minor) == 2)
    rehearsal_set_card(major, minor, 1, judge);
}

/* adapted.py reads these lines. */
void rehearsal_launched(const char *kernel, struct dim3 grid, struct dim3 block,
                        size_t shared_memory) {
  launches++;
  if (gives_counts && !strncmp(kernel, "_ZN3cub", 7)) count_is_due = 1;
  fprintf(
      stderr,
      "rehearsal: launch %s with grid %u,%u,%u, block %u,%u,%u and %zu bytes of shared memory\n",
      kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_memory);
}

long rehearsal_launches(void) { return launches; }

/* Some operations size their output by a count that CUB leaves on the card. After this call, the
 * first copy to the host after a kernel of CUB's reads as a count of 1. */
void rehearsal_give_counts(void) { gives_counts = 1; }

/* The card. Limits are from the table of compute capabilities in NVIDIA's programming guide. */

static int shared_memory_kib(void) {
  switch (card.major) {
    case 3: return card.minor == 7 ? 112 : 48;
    case 5:
    case 6: return card.minor ? 96 : 64;
    case 7: return card.minor ? 64 : 96;
    case 8: return card.minor ? 100 : 164;
    case 9:
    case 10: return 228;
    default: return 100;
  }
}

/* `id` is a CUdevice_attribute, or the cudaDeviceAttr of the same number. */
int rehearsal_attribute(int id) {
  int kepler = card.major == 3, turing = card.major == 7 && card.minor,
      small = shared_memory_kib() == 100, reserved = card.major >= 8;
  switch (id) {
    /* threads of a block: in all, in x, in y */
    case 1:
    case 2:
    case 3: return 1024;
    /* in z */
    case 4: return 64;
    /* blocks of a grid in x */
    case 5: return INT32_MAX;
    /* in y and z */
    case 6:
    case 7: return 65535;
    /* shared memory of a block */
    case 8: return 48 << 10;
    /* constant memory; registers */
    case 9:
    case 12:
    case 82: return 64 << 10;
    /* warp size */
    case 10: return 32;
    /* clocks, in kHz */
    case 13:
    case 36: return 1500000;
    /* multiprocessors: no 3.0 card has more */
    case 16: return kepler ? 8 : 16;
    /* mapped memory, concurrency, unified addresses */
    case 19:
    case 31:
    case 40:
    case 41: return 1;
    /* memory bus */
    case 37: return 256;
    /* L2 cache */
    case 38: return kepler ? 512 << 10 : 4 << 20;
    /* threads of a multiprocessor */
    case 39: return turing ? 1024 : small ? 1536 : 2048;
    case 75: return card.major;
    case 76: return card.minor;
    /* shared memory of a multiprocessor */
    case 81: return shared_memory_kib() << 10;
    /* of a block, on request */
    case 97: return card.major < 7 ? 48 << 10 : (shared_memory_kib() - reserved) << 10;
    /* virtual memory management; its file handles */
    case 102:
    case 103: return card.virtual_memory;
    /* blocks of a multiprocessor */
    case 106: return 16;
    /* shared memory that the driver keeps */
    case 111: return reserved << 10;
    default: return 0;
  }
}

int cuInit(unsigned flags) { return card.major ? SUCCESS : NO_DEVICE; }

int cuDriverGetVersion(int *version) {
  *version = VERSION;
  return SUCCESS;
}

int cuDeviceGetCount(int *count) {
  *count = 1;
  return SUCCESS;
}

int cuDeviceGet(int *device, int number) {
  *device = number;
  return SUCCESS;
}

int cuDeviceGetName(char *name, int size) {
  snprintf(name, size, "Rehearsal");
  return SUCCESS;
}

int cuDeviceGetPCIBusId(char *id, int size) {
  snprintf(id, size, "0000:01:00.0");
  return SUCCESS;
}

int cuDeviceGetAttribute(int *value, int id) {
  *value = rehearsal_attribute(id);
  return SUCCESS;
}

int cuDeviceComputeCapability(int *major, int *minor) {
  *major = card.major, *minor = card.minor;
  return SUCCESS;
}

int cuDeviceTotalMem(size_t *bytes) {
  *bytes = MEMORY;
  return SUCCESS;
}

int cuDeviceGetProperties(void) { return SUCCESS; }

int cuDeviceCanAccessPeer(int *can) {
  *can = 0;
  return SUCCESS;
}

int cuGetErrorName(int error, const char **name) {
  switch (error) {
    case SUCCESS: *name = "CUDA_SUCCESS"; break;
    case INVALID_VALUE: *name = "CUDA_ERROR_INVALID_VALUE"; break;
    case OUT_OF_MEMORY: *name = "CUDA_ERROR_OUT_OF_MEMORY"; break;
    case NO_DEVICE: *name = "CUDA_ERROR_NO_DEVICE"; break;
    case 209: *name = "CUDA_ERROR_NO_BINARY_FOR_GPU"; break;
    case 218: *name = "CUDA_ERROR_INVALID_PTX"; break;
    case NOT_FOUND: *name = "CUDA_ERROR_NOT_FOUND"; break;
    case NOT_SUPPORTED: *name = "CUDA_ERROR_NOT_SUPPORTED"; break;
    default: *name = "CUDA_ERROR_UNKNOWN";
  }
  return SUCCESS;
}

int cuGetErrorString(int error, const char **text) { return cuGetErrorName(error, text); }

/* The driver's private interface, for a runtime that redirect.c has missed. outcome.py looks for
 * these words. */
int cuGetExportTable(void) {
  fputs(
      "rehearsal: it has NVIDIA's own CUDA runtime built in, which starts only on a real driver\n",
      stderr);
  return NOT_SUPPORTED;
}

int cuGetProcAddress(const char *name, void **function) {
  *function = dlsym(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), name);
  return *function ? SUCCESS : NOT_FOUND;
}

/* Contexts, streams, events and graphs. */

static char primary;
static __thread void *current;

int cuDevicePrimaryCtxRetain(void **context) {
  *context = &primary;
  return SUCCESS;
}

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) {
  *flags = *active = 0;
  return SUCCESS;
}

int cuCtxDestroy(void) { return SUCCESS; }

int cuCtxSetCurrent(void *context) {
  current = context;
  return SUCCESS;
}

int cuCtxGetCurrent(void **context) {
  *context = current;
  return SUCCESS;
}

int cuCtxGetDevice(int *device) {
  *device = 0;
  return SUCCESS;
}

int cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  *least = 0, *greatest = -1;
  return SUCCESS;
}

int cuStreamGetCtx(void *stream, void **context) {
  *context = &primary;
  return SUCCESS;
}

int cuStreamIsCapturing(void *stream, int *status) {
  *status = 0;
  return SUCCESS;
}

int cuStreamEndCapture(void *stream, void **graph) { return *graph ? SUCCESS : new_handle(graph); }

int cuStreamGetCaptureInfo(void *stream, int *status) {
  return cuStreamIsCapturing(stream, status);
}

int cuGraphExecUpdate UPDATES_GRAPH
int cuEventElapsedTime(float *milliseconds) {
  *milliseconds = 1;
  return SUCCESS;
}

int cuLaunchHostFunc(void *stream, void (*function)(void *), void *data) {
  function(data);
  return SUCCESS;
}

int cuStreamAddCallback(void *stream, void (*function)(void *, int, void *), void *data) {
  function(stream, SUCCESS, data);
  return SUCCESS;
}

/* Memory. */

static struct block {
  char *start;
  size_t size;
  struct block *next;
} *blocks;
static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;

int cuMemAlloc(char **start, size_t size) {
  char *area = mmap(NULL, size + GRANULE, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (area == MAP_FAILED) return OUT_OF_MEMORY;
  *start = area + -(uintptr_t)area % GRANULE;
  struct block *block = malloc(sizeof *block);
  pthread_mutex_lock(&blocks_lock);
  *block = (struct block){*start, size, blocks};
  blocks = block;
  pthread_mutex_unlock(&blocks_lock);
  return SUCCESS;
}

int cuMemGetAddressRange(char **start, size_t *size, char *pointer) {
  for (struct block *block = blocks; block; block = block->next) {
    if (pointer < block->start || pointer >= block->start + block->size) continue;
    if (start) *start = block->start;
    if (size) *size = block->size;
    return SUCCESS;
  }
  return INVALID_VALUE;
}

int cuPointerGetAttribute(void *value, int id, char *pointer) {
  switch (id) {
    /* its context */
    case 1: *(void **)value = &primary; return SUCCESS;
    /* host or device */
    case 2: *(int *)value = cuMemGetAddressRange(NULL, NULL, pointer) ? 1 : 2; return SUCCESS;
    /* managed; its card */
    case 8:
    case 9: *(int *)value = 0; return SUCCESS;
    case 11: return cuMemGetAddressRange(value, NULL, pointer);
    case 12: return cuMemGetAddressRange(NULL, value, pointer);
    default: return INVALID_VALUE;
  }
}

int cuMemGetInfo(size_t *unused, size_t *total) {
  *unused = *total = MEMORY;
  return SUCCESS;
}

int cuMemHostAlloc(void **start, size_t size) {
  return posix_memalign(start, 4096, size) ? OUT_OF_MEMORY : SUCCESS;
}

int cuMemHostGetDevicePointer(void **device, void *host) {
  *device = host;
  return SUCCESS;
}

int cuMemGetAllocationGranularity(size_t *size) {
  *size = GRANULE;
  return card.virtual_memory ? 0 : NOT_SUPPORTED;
}

int cuMemAddressReserve(char **start, size_t size) {
  return card.virtual_memory ? cuMemAlloc(start, size) : NOT_SUPPORTED;
}

int cuMemCreate(void *handle) { return card.virtual_memory ? new_handle(handle) : NOT_SUPPORTED; }

#define COPIES                                \
  (void *to, const void *from, size_t size) { \
    memmove(to, from, size);                  \
    return SUCCESS;                           \
  }
int cuMemcpyHtoD COPIES
int cuMemcpyDtoD COPIES
int cuMemcpyHtoDAsync COPIES
int cuMemcpyDtoDAsync COPIES

int cuMemcpyDtoH(char *to, const void *from, size_t size) {
  if (size && atomic_exchange(&count_is_due, 0))
    *(char *)memset(to, 0, size) = 1;
  else
    memmove(to, from, size);
  return SUCCESS;
}

int cuMemcpyDtoHAsync(char *to, const void *from, size_t size) {
  return cuMemcpyDtoH(to, from, size);
}

#define FILLS(type)                       \
  (type * to, type value, size_t count) { \
    while (count--) *to++ = value;        \
    return SUCCESS;                       \
  }
int cuMemsetD8 FILLS(uint8_t)
int cuMemsetD32 FILLS(uint32_t)
int cuMemsetD8Async FILLS(uint8_t)
int cuMemsetD32Async FILLS(uint32_t)

/* Kernels. */

/* The interface passes no size: an image is a container, one ELF file of machine code, or the text
 * of PTX. */
static size_t image_size(const void *image) {
  /* The header names the target. */
  if (!memcmp(image, ELFMAG, SELFMAG)) return sizeof(Elf64_Ehdr);
  if (*(const uint32_t *)image == CONTAINER) return 16 + ((const uint64_t *)image)[1];
  return strlen(image);
}

/* Sends the name of the kernel, if only one is wanted, and the image. Back come an error and the
 * targets. */
int rehearsal_load(const void *image, const char *kernel, struct targets *targets) {
  if (*(const uint32_t *)image == WRAPPED_CONTAINER) image = ((const void *const *)image)[1];
  struct {
    int32_t error;
    struct targets targets;
  } answer = {UNKNOWN};
  int judge = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  FILE *request =
      connect(judge, (struct sockaddr *)&card.judge, sizeof card.judge) ? NULL : fdopen(judge, "w");
  if (!request) {
    perror("rehearsal: the image cannot be judged");
    abort();
  }
  fprintf(request, "%s\n", kernel);
  fwrite(image, 1, image_size(image), request);
  fflush(request);
  shutdown(judge, SHUT_WR);
  recv(judge, &answer, sizeof answer, MSG_WAITALL);
  fclose(request);
  if (targets) *targets = answer.targets;
  return answer.error;
}

int cuModuleLoadData(void *module, const void *image) {
  return rehearsal_load(image, "", NULL) ?: new_handle(module);
}

int cuModuleLoadFatBinary(void *module, const void *image) {
  return cuModuleLoadData(module, image);
}

int cuModuleLoadDataEx(void *module, const void *image, unsigned count, int *options,
                       void **values) {
  /* Options 4 and 6 are the sizes of the logs, which come back as the sizes used. */
  for (unsigned i = 0; i < count; i++)
    if (options[i] == 4 || options[i] == 6) values[i] = 0;
  return cuModuleLoadData(module, image);
}

int cuModuleGetFunction(void *function) { return new_handle(function); }

int cuModuleGetGlobal(char **start, size_t *size) {
  if (size) *size = GRANULE;
  return start ? cuMemAlloc(start, GRANULE) : SUCCESS;
}

/* Nothing is linked: each part is judged, and the last stands for the whole. */
struct link {
  void *image;
  size_t size;
};

int cuLinkCreate(unsigned count, int *options, void **values, void *link) {
  return new_handle(link);
}

int cuLinkComplete(struct link *link, void **image, size_t *size) {
  *image = link->image, *size = link->size;
  return 0;
}

int cuLinkAddData(struct link *link, int kind, void *image, size_t size) {
  *link = (struct link){memcpy(calloc(1, size + 1), image, size), size};
  return rehearsal_load(link->image, "", NULL);
}

int cuFuncGetAttribute(int *value, int id) {
  *value = id == 0 ? 1024 : 0;
  return SUCCESS;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *count) {
  *count = 1;
  return SUCCESS;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *count) {
  *count = 1;
  return SUCCESS;
}

int cuOccupancyMaxPotentialBlockSize(int *grid, int *block) {
  *grid = 16, *block = 1024;
  return SUCCESS;
}

int cuLaunchKernelEx(void) {
  launches++;
  return SUCCESS;
}

int cuGraphLaunch(void) {
  launches++;
  return SUCCESS;
}

int cuLaunchKernel(void *function, unsigned x, unsigned y, unsigned z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_memory) {
  rehearsal_launched("(generated)", (struct dim3){x, y, z},
                     (struct dim3){block_x, block_y, block_z}, shared_memory);
  return SUCCESS;
}
