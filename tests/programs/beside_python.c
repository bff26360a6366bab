/* A user's program that is linked to libtensorflow, and then starts the libpython that it is given. */
#include <dlfcn.h>

#define main matmul
#include "matmul.c"
#undef main

int main(int argc, char **argv) {
  matmul();
  fflush(stdout);
  void *python = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
  if (!python) return fprintf(stderr, "%s\n", dlerror()), 1;
  ((void (*)(void))dlsym(python, "Py_Initialize"))();
  int (*run)(const char *) = dlsym(python, "PyRun_SimpleString");
  return run("import math; print(math.factorial(5), flush=True)") || matmul();
}
