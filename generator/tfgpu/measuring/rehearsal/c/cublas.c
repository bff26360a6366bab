/* libcublas. Which cards its own kernels serve is measured by `tfgpu lock`, not here. */
#include "rehearsal.h"

int cublasGetProperty(int part, int *value) {
  *value = VERSION_PART(part);
  return SUCCESS;
}

int cublasGetMathMode(void *handle, int *mode) {
  *mode = 0;
  return SUCCESS;
}

int cublasGetPointerMode(void *handle, int *mode) {
  *mode = 0;
  return SUCCESS;
}

int cublasGetVersion(void *handle, int *version) {
  *version = VERSION_MAJOR * 10000 + VERSION_MINOR * 100 + VERSION_PATCH;
  return SUCCESS;
}
