/* libcudnn: one algorithm for every convolution, which needs no workspace. */
#include "rehearsal.h"

int cudnnGetProperty(int part, int *value) {
  *value = VERSION_PART(part);
  return SUCCESS;
}

const char *cudnnGetErrorString(int error) { return "the rehearsal's cuDNN"; }

size_t cudnnGetVersion(void) {
  return VERSION_MAJOR * (VERSION_MAJOR >= 9 ? 10000 : 1000) + VERSION_MINOR * 100 + VERSION_PATCH;
}

int cudnnSetConvolutionMathType(int *convolution, int type) {
  *convolution = type;
  return SUCCESS;
}

int cudnnGetConvolutionMathType(int *convolution, int *type) {
  *type = *convolution;
  return SUCCESS;
}

/* The interface up to cuDNN 7, which later releases keep. A convolution is named by five arguments.
 */
#define CONVOLUTION void *handle, void *a, void *b, void *c, void *d

#define NO_WORKSPACE                           \
  (CONVOLUTION, int algorithm, size_t *size) { \
    *size = 0;                                 \
    return SUCCESS;                            \
  }
int cudnnGetConvolutionForwardWorkspaceSize NO_WORKSPACE
int cudnnGetConvolutionBackwardDataWorkspaceSize NO_WORKSPACE
int cudnnGetConvolutionBackwardFilterWorkspaceSize NO_WORKSPACE

#define FIRST_ALGORITHM                                         \
  (CONVOLUTION, int preference, size_t limit, int *algorithm) { \
    *algorithm = 0;                                             \
    return SUCCESS;                                             \
  }
int cudnnGetConvolutionForwardAlgorithm FIRST_ALGORITHM
int cudnnGetConvolutionBackwardDataAlgorithm FIRST_ALGORITHM
int cudnnGetConvolutionBackwardFilterAlgorithm FIRST_ALGORITHM

struct timing {
  int algorithm, status;
  float time;
  size_t workspace;
  int deterministic, math, reserved[3];
};

#define ONE_TIMING                                                \
  (CONVOLUTION, int wanted, int *count, struct timing *timings) { \
    *count = 1, *timings = (struct timing){.time = 1};            \
    return SUCCESS;                                               \
  }
int cudnnGetConvolutionForwardAlgorithm_v7 ONE_TIMING
int cudnnGetConvolutionBackwardDataAlgorithm_v7 ONE_TIMING
int cudnnGetConvolutionBackwardFilterAlgorithm_v7 ONE_TIMING

/* The interface from cuDNN 8, where all is an attribute of a descriptor. */
enum {
  HEURISTIC_RESULTS = 202,
  ENGINE_OF_CONFIGURATION = 300,
  CONFIGURATION_OF_PLAN = 401,
  ENGINE_COUNT = 802
};
enum { INT64 = 3 };

int cudnnBackendCreateDescriptor(int kind, void *descriptor) { return new_handle(descriptor); }

int cudnnBackendGetAttribute(void *descriptor, int name, int type, int64_t wanted, int64_t *count,
                             void *values) {
  if (count)
    *count = type == INT64 || name == HEURISTIC_RESULTS || name == ENGINE_OF_CONFIGURATION ||
             name == CONFIGURATION_OF_PLAN;
  if (type == INT64 && values && wanted) *(int64_t *)values = name == ENGINE_COUNT;
  return SUCCESS;
}
