/* For a wheel that has only PTX for the card, what lib/python/tfgpu_stack/first_run.py does for
 * Python. That file gives the reasons. */
#include <dlfcn.h>
#include <ftw.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define COMPILED_BYTES (32 << 20)
#define COMPILED_LAZILY_BYTES (1 << 20)
#define NEEDED_BYTES (128 << 20)
#define NOTICE                                                                                 \
  "tfgpu: First run: for a card of compute capability %s, NVIDIA's driver has to compile "     \
  "TensorFlow's kernels. When the card is first used, expect several minutes with no output, " \
  "and far longer on an old machine."
#define AGAIN NOTICE " This will happen at every start, because "

static long long cached_bytes;

static int count_bytes(const char *path, const struct stat *file, int kind) {
  (void)path;
  if (kind == FTW_F) cached_bytes += file->st_size;
  return 0;
}

static int is_set_to(const char *variable, const char *value) {
  return getenv(variable) && strcmp(getenv(variable), value) == 0;
}

static void make_folders(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/')
    *slash = '\0', mkdir(path, 0700);
  mkdir(path, 0700);
}

static void keep_kernels(const char *stack, const char *card, long long compiled_bytes) {
  const char *given = getenv("CUDA_CACHE_PATH"), *home = getenv("HOME"),
             *limit = getenv("CUDA_CACHE_MAXSIZE");
  char folder[PATH_MAX], file[PATH_MAX];
  struct link_map *map;
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
  /* With no driver there is nothing to compile, and that is for TensorFlow to report. */
  if (!driver || dlinfo(driver, RTLD_DI_LINKMAP, &map) != 0 || !realpath(map->l_name, file))
    return (void)dlerror();
  if (given && *given)
    snprintf(folder, sizeof folder, "%s", given);
  else
    snprintf(folder, sizeof folder, "%s/.nv/ComputeCache-%s%s", home ? home : "", stack,
             strrchr(file, '/'));
  setenv("CUDA_CACHE_PATH", folder, 1);
  if (is_set_to("CUDA_VISIBLE_DEVICES", "") || is_set_to("CUDA_VISIBLE_DEVICES", "-1")) return;
  make_folders(folder);
  int is_folder = ftw(folder, count_bytes, 8) == 0;
  if (is_set_to("CUDA_CACHE_DISABLE", "1"))
    fprintf(stderr, AGAIN "CUDA_CACHE_DISABLE is set. Unset it.\n", card);
  else if (limit && *limit && atoll(limit) < NEEDED_BYTES)
    fprintf(stderr, AGAIN "CUDA_CACHE_MAXSIZE is too small. Unset it.\n", card);
  else if (cached_bytes >= compiled_bytes)
    return;
  else if (!is_folder || access(folder, W_OK) != 0)
    fprintf(stderr, AGAIN "%s cannot be written. Set CUDA_CACHE_PATH to a folder that can.\n",
            card, folder);
  else
    fprintf(stderr, NOTICE " This happens once: they are kept in %s.\n", card, folder);
}
