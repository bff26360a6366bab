/* Finds a CUDA library as the loaded TensorFlow would, and checks that it loads from the keg. See
 * libraries.py. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libraries.h"

static char fault[2 * PATH_MAX];

#ifdef __APPLE__
#include <mach-o/dyld.h>

/* There TensorFlow is linked to its CUDA libraries, so they are loaded already. */
static const char *origin(const char *name) {
  for (uint32_t i = 0; i < _dyld_image_count(); i++) {
    const char *path = _dyld_get_image_name(i), *slash = strrchr(path, '/');
    if (slash && strcmp(slash + 1, name) == 0) return path;
  }
  strcpy(fault, "TensorFlow has not loaded it");
  return NULL;
}
#else
#include <link.h>

/* The library that holds TensorFlow's loader: the framework, or in releases without one, the last
 * libtensorflow. */
static int find_loader(struct dl_phdr_info *object, size_t size, void *loader) {
  const char *slash = strrchr(object->dlpi_name, '/');
  (void)size;
  if (!slash || !strstr(slash, "/libtensorflow")) return 0;
  *(const char **)loader = object->dlpi_name;
  return strstr(slash, "_framework") != NULL;
}

/* The first file of that name in the dynamic linker's own list for the loader. */
static int search(const char *name, char file[PATH_MAX]) {
  const char *path = NULL;
  dl_iterate_phdr(find_loader, &path);
  void *loader = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  Dl_serinfo head, *list;
  if (!loader || dlinfo(loader, RTLD_DI_SERINFOSIZE, &head) != 0 || !(list = malloc(head.dls_size)))
    return 0;
  *list = head;
  int found = 0, listed = dlinfo(loader, RTLD_DI_SERINFO, list) == 0;
  const Dl_serpath *folders = list->dls_serpath;
  for (unsigned i = 0; listed && !found && i < head.dls_cnt; i++) {
    snprintf(file, PATH_MAX, "%s/%s", folders[i].dls_name, name);
    found = access(file, F_OK) == 0;
  }
  free(list);
  return found;
}

void *load_library(const char *name, const char **why) {
  char file[PATH_MAX];
  void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  *why = fault;
  if (!library && !search(name, file))
    strcpy(fault, "it is in none of the folders that TensorFlow searches");
  else if (!library && !(library = dlopen(file, RTLD_NOW)))
    snprintf(fault, sizeof fault, "it does not load: %s", dlerror());
  return library;
}

static const char *origin(const char *name) {
  const char *why;
  struct link_map *map;
  void *library = load_library(name, &why);
  return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : NULL;
}
#endif

const char *outside(const char *file, const char *keg) {
  static char path[PATH_MAX];
  char inside[PATH_MAX];
  if (!realpath(file, path) || !realpath(keg, inside)) return file;
  size_t length = strlen(inside);
  return strncmp(path, inside, length) == 0 && path[length] == '/' ? NULL : path;
}

const char *library_fault(const char *name, const char *keg) {
  const char *file = origin(name);
  if (!file) return fault;
  if (!(file = outside(file, keg))) return NULL;
  snprintf(fault, sizeof fault, "it comes from %s, outside the keg", file);
  return fault;
}
