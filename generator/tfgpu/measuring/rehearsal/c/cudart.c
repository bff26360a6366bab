/* libcudart. The real one starts only on NVIDIA's driver, through an interface that is not public.
 * Kernels that nvcc compiled are registered here, and go to the driver when they are first used.
 */
#include "rehearsal.h"
#include <pthread.h>

extern int cuDevicePrimaryCtxRetain(void **context), cuCtxSetCurrent(void *context),
    cuDriverGetVersion(int *version);
extern int cuMemAlloc(char **start, size_t size), cuMemGetInfo(size_t *unused, size_t *total);
extern int cuGetErrorName(int error, const char **name),
    cuPointerGetAttribute(void *value, int id, char *pointer);

static __thread int last_error;

int cudaGetLastError(void) {
  int error = last_error;
  last_error = SUCCESS;
  return error;
}

int cudaPeekAtLastError(void) { return last_error; }

const char *cudaGetErrorName(int error) {
  const char *name;
  cuGetErrorName(error, &name);
  return name;
}

const char *cudaGetErrorString(int error) { return cudaGetErrorName(error); }

int cudaRuntimeGetVersion(int *version) {
  *version = VERSION;
  return SUCCESS;
}

int cudaDriverGetVersion(int *version) { return cuDriverGetVersion(version); }

int cudaGetDeviceCount(int *count) {
  *count = 1;
  return SUCCESS;
}

int cudaGetDevice(int *device) {
  *device = 0;
  return SUCCESS;
}

int cudaSetDevice(int device) {
  void *context;
  cuDevicePrimaryCtxRetain(&context);
  return cuCtxSetCurrent(context);
}

int cudaDeviceGetAttribute(int *value, int id) {
  *value = rehearsal_attribute(id);
  return SUCCESS;
}

int cudaStreamIsCapturing(void *stream, int *status) {
  *status = 0;
  return SUCCESS;
}

int cudaStreamGetCaptureInfo(void *stream, int *status) {
  return cudaStreamIsCapturing(stream, status);
}

int cudaStreamEndCapture(void *stream, void *graph) { return new_handle(graph); }
int cudaGraphInstantiate(void *graph) { return new_handle(graph); }
int cudaGraphExecUpdate UPDATES_GRAPH
int cudaMalloc(char **start, size_t size) { return cuMemAlloc(start, size); }
int cudaMemGetInfo(size_t *unused, size_t *total) { return cuMemGetInfo(unused, total); }

int cudaMemcpy(void *to, const void *from, size_t size) {
  memmove(to, from, size);
  return SUCCESS;
}

int cudaMemcpyAsync(void *to, const void *from, size_t size) { return cudaMemcpy(to, from, size); }

int cudaMemsetAsync(void *to, int value, size_t size) {
  memset(to, value, size);
  return SUCCESS;
}

/* cudaPointerAttributes starts with the kind of memory, twice before CUDA 11, and then the card. */
int cudaPointerGetAttributes(int *attributes, char *pointer) {
  cuPointerGetAttribute(attributes, 2, pointer);
  if (VERSION < 11000) attributes[1] = attributes[0], attributes++;
  attributes[1] = 0;
  return SUCCESS;
}

/* The start of cudaDeviceProp, as far as TensorFlow reads it. */
struct properties {
  char name[256];
#if VERSION >= 10000
  char identifiers[28];
#endif
  size_t memory, shared_memory_of_block;
  int registers_of_block, warp_size;
  size_t pitch;
  int threads_of_block, block[3], grid[3], clock;
  size_t constant_memory;
  int major, minor;
  size_t texture_alignments[2];
  int overlap, multiprocessors, modes[4], texture_and_surface_limits[40];
  size_t surface_alignment;
  int features[8], memory_clock, memory_bus, l2_cache;
#if VERSION >= 11000
  int persisting_l2_cache;
#endif
  int threads_of_multiprocessor, caches[3];
  size_t shared_memory_of_multiprocessor;
  int registers_of_multiprocessor;
};

int cudaGetDeviceProperties(struct properties *properties) {
  int (*get)(int) = rehearsal_attribute;
  *properties = (struct properties){.name = "Rehearsal",
                                    .shared_memory_of_block = get(8),
                                    .registers_of_block = get(12),
                                    .warp_size = get(10),
                                    .threads_of_block = get(1),
                                    .block = {get(2), get(3), get(4)},
                                    .grid = {get(5), get(6), get(7)},
                                    .clock = get(13),
                                    .constant_memory = get(9),
                                    .major = get(75),
                                    .minor = get(76),
                                    .multiprocessors = get(16),
                                    .memory_clock = get(36),
                                    .memory_bus = get(37),
                                    .l2_cache = get(38),
                                    .threads_of_multiprocessor = get(39),
                                    .shared_memory_of_multiprocessor = get(81),
                                    .registers_of_multiprocessor = get(82)};
  return cuMemGetInfo(&properties->memory, &properties->memory);
}

/* Kernels. The code that nvcc writes makes these calls; crt/host_runtime.h of the toolkit declares
 * them. */

static struct kernel {
  const void *function, *image;
  const char *name;
  int error;
  struct targets targets;
  struct kernel *next;
} *kernels;
static pthread_mutex_t kernels_lock = PTHREAD_MUTEX_INITIALIZER;

const void *__cudaRegisterFatBinary(const void *image) { return image; }

void __cudaRegisterFunction(const void *image, const void *function, char *unused,
                            const char *name) {
  struct kernel *kernel = malloc(sizeof *kernel);
  *kernel = (struct kernel){function, image, name, .error = -1, .next = kernels};
  kernels = kernel;
}

static const struct kernel *load(const void *function) {
  static struct kernel unknown = {.name = "(unknown)", .error = NOT_FOUND};
  struct kernel *kernel = kernels;
  while (kernel && kernel->function != function) kernel = kernel->next;
  if (!kernel) kernel = &unknown;
  pthread_mutex_lock(&kernels_lock);
  if (kernel->error < 0)
    kernel->error = rehearsal_load(kernel->image, kernel->name, &kernel->targets);
  pthread_mutex_unlock(&kernels_lock);
  if (kernel->error) last_error = kernel->error;
  return kernel;
}

/* kernel<<<...>>>() leaves its sizes here, and the kernel's stub takes them to cudaLaunchKernel. */
static __thread struct configuration {
  struct dim3 grid, block;
  size_t shared_memory;
  void *stream;
} pushed;

int __cudaPushCallConfiguration(struct dim3 grid, struct dim3 block, size_t shared_memory,
                                void *stream) {
  pushed = (struct configuration){grid, block, shared_memory, stream};
  return SUCCESS;
}

int __cudaPopCallConfiguration(struct dim3 *grid, struct dim3 *block, size_t *shared_memory,
                               void **stream) {
  *grid = pushed.grid, *block = pushed.block, *shared_memory = pushed.shared_memory,
  *stream = pushed.stream;
  return SUCCESS;
}

int cudaLaunchKernel(const void *function, struct dim3 grid, struct dim3 block, void **arguments,
                     size_t shared_memory) {
  const struct kernel *kernel = load(function);
  rehearsal_launched(kernel->name, grid, block, shared_memory);
  return kernel->error;
}

int cudaLaunchKernelExC(const struct configuration *sizes, const void *function) {
  return cudaLaunchKernel(function, sizes->grid, sizes->block, NULL, sizes->shared_memory);
}

/* The same, up to CUDA 9.1. */
int cudaConfigureCall(struct dim3 grid, struct dim3 block, size_t shared_memory, void *stream) {
  return __cudaPushCallConfiguration(grid, block, shared_memory, stream);
}

int cudaLaunch(const void *function) { return cudaLaunchKernelExC(&pushed, function); }

int cudaGetFuncBySymbol(void *result, const void *function) {
  return load(function)->error ?: new_handle(result);
}

int cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *count) {
  *count = 1;
  return SUCCESS;
}

int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *count) {
  *count = 1;
  return SUCCESS;
}

struct attributes {
  size_t memories[3];
  int threads_of_block, registers;
  struct targets targets;
  int cache, shared;
};

/* CUB takes its launch sizes from ptxVersion. */
int cudaFuncGetAttributes(struct attributes *attributes, const void *function) {
  const struct kernel *kernel = load(function);
  *attributes =
      (struct attributes){.threads_of_block = rehearsal_attribute(1), .targets = kernel->targets};
  return kernel->error;
}
