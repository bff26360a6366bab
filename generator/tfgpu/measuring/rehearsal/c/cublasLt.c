/* libcublasLt: one algorithm for every product. */
#include "rehearsal.h"

struct result {
  uint64_t algorithm[8];
  size_t workspace;
  int state;
  float waves;
  int reserved[4];
};

int cublasLtGetProperty(int part, int *value) {
  *value = VERSION_PART(part);
  return SUCCESS;
}

size_t cublasLtGetVersion(void) {
  return VERSION_MAJOR * 10000 + VERSION_MINOR * 100 + VERSION_PATCH;
}

int cublasLtMatmulAlgoGetHeuristic(void *handle, void *operation, void *a, void *b, void *c,
                                   void *d, void *preference, int wanted, struct result *results,
                                   int *count) {
  *results = (struct result){.waves = 1};
  *count = 1;
  return SUCCESS;
}
