/* Preloaded, to hide a CUDA toolkit of the machine. XLA falls back on these folders for ptxas,
 * nvlink and libdevice, and asks access() whether a file is there. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

int access(const char *path, int mode) {
  if (fnmatch("/usr/local/cuda*", path, 0) && fnmatch("/opt/cuda*", path, 0))
    return faccessat(AT_FDCWD, path, mode, 0);
  errno = ENOENT;
  return -1;
}
