/* libnvidia-ml.so.1, which comes with the driver. Without it, recent releases list no card. */
#include "rehearsal.h"

enum { NVML_NOT_SUPPORTED = 3 };

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlShutdown(void) { return SUCCESS; }
const char *nvmlErrorString(int error) { return "the rehearsal's card has no management interface"; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { snprintf(text, size, "999.0.0"); return SUCCESS; }
int nvmlDeviceGetHandleByPciBusId_v2(void) { return NVML_NOT_SUPPORTED; }
