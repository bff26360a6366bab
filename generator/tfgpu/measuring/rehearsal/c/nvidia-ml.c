/* libnvidia-ml.so.1, which comes with the driver. Without it, recent releases list no card. */
#include "rehearsal.h"

enum { NVML_NOT_SUPPORTED = 3 };

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlShutdown(void) { return SUCCESS; }

const char *nvmlErrorString(int error) {
  return "the rehearsal's card has no management interface";
}

int nvmlSystemGetDriverVersion(char *text, unsigned size) {
  snprintf(text, size, "999.0.0");
  return SUCCESS;
}

int nvmlDeviceGetHandleByPciBusId_v2(void) { return NVML_NOT_SUPPORTED; }

/* What the start-up code asks. Until a card has been chosen, there is none. */
enum { MAJOR = 75, MINOR = 76 };

int nvmlDeviceGetCount_v2(unsigned *count) {
  *count = rehearsal_attribute(MAJOR) != 0;
  return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) { return new_handle(device); }

int nvmlDeviceGetName(void *device, char *name, unsigned size) {
  snprintf(name, size, "Rehearsal");
  return SUCCESS;
}

int nvmlDeviceGetCudaComputeCapability(void *device, int *major, int *minor) {
  *major = rehearsal_attribute(MAJOR);
  *minor = rehearsal_attribute(MINOR);
  return SUCCESS;
}
