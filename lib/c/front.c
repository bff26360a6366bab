/* The keg's libtensorflow.so: it passes each call of the C API on to TensorFlow's own libraries.
 *
 * Those have to stay where they are, since they find one another and CUDA from $ORIGIN, which a
 * symlink moves. A linker script in their place could not be dlopened, and a library that only
 * depends on them could not be linked.
 *
 * lib/tfgpu/install/front_library.rb writes keg.h, and says what stands in it. x86_64 Linux only.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "keg.h"

#ifdef FIRST_RUN
#include "first_run.h"
#endif

#define XLA_FLAG "--xla_gpu_cuda_data_dir="
/* The most that the driver allows. What does not fit in its cache is compiled from PTX again at
 * every start. */
#define KERNEL_CACHE_BYTES "4294967296"

struct function {
  void *address;
  const char name[];
};

#ifdef PRIVATE_LIBRARY
/* This one has placeholders for Python's names, and depends on TensorFlow. If we were linked to it,
 * they would be global in a program that is linked to us, and a real Python that is loaded later
 * would call them as its own. */
static void *tensorflow(void) { return dlopen(PRIVATE_LIBRARY, RTLD_NOW | RTLD_LOCAL); }
#else
static void *tensorflow(void) { return RTLD_NEXT; }
#endif

/* Each function is looked up at its first call, which can come from TensorFlow's constructors,
 * before ours. */
__attribute__((used, visibility("hidden"))) void *look_up(struct function *function) {
  void *library = tensorflow(), *address = library ? dlsym(library, function->name) : NULL;
  if (!address) {
    const char *cause = dlerror();
    fprintf(stderr, "libtensorflow: %s. %s\n", cause,
            strstr(cause, "libcuda.so")
                ? "This release needs NVIDIA's driver, even to compute on the CPU."
                : "Reinstall the formula.");
    _exit(127);
  }
  return function->address = address;
}

/* Keeps the argument registers across look_up. %r11 holds the `struct function`. */
__asm__(".pushsection .text\n"
        "first_call:\n"
        "  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax\n  push %\\register\n  .endr\n"
        "  sub $128, %rsp\n"
        "  .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n  movups %xmm\\n, 16*\\n(%rsp)\n  .endr\n"
        "  mov %r11, %rdi\n"
        "  call look_up\n"
        "  mov %rax, %r11\n"
        "  .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n  movups 16*\\n(%rsp), %xmm\\n\n  .endr\n"
        "  add $128, %rsp\n"
        "  .irp register, rax, r9, r8, rcx, rdx, rsi, rdi\n  pop %\\register\n  .endr\n"
        "  jmp *%r11\n"
        ".popsection\n");

#define FORWARD(name)                        \
  __asm__(".pushsection .data\n"             \
          ".balign 8\n"                      \
          "1: .quad first_call\n"            \
          ".asciz \"" #name "\"\n"           \
          ".popsection\n"                    \
          ".pushsection .text\n"             \
          ".globl " #name "\n"               \
          ".type " #name ", @function\n"     \
          #name ":\n"                        \
          "  lea 1b(%rip), %r11\n"           \
          "  jmp *(%r11)\n"                  \
          ".size " #name ", . - " #name "\n" \
          ".popsection\n");

FUNCTIONS(FORWARD)

#ifdef CUDA_FOLDER
static void set_joined(const char *variable, const char *first, const char *second) {
  char *value;
  if (asprintf(&value, "%s%s", first, second) < 0) return;
  setenv(variable, value, 1);
  free(value);
}

/* XLA tries PATH and /usr/local/cuda first, and in some releases PATH wins over its flag. So both
 * are set. */
static void point_xla_at_the_keg(void) {
  static const char tools[] = CUDA_FOLDER "/bin:", flag[] = " " XLA_FLAG "\"" CUDA_FOLDER "\"";
  const char *path = getenv("PATH"), *flags = getenv("XLA_FLAGS");
  if (!path) path = "/bin:/usr/bin";
  if (strncmp(path, tools, strlen(tools)) != 0) set_joined("PATH", tools, path);

  flags = flags ? flags + strspn(flags, " \t\n") : "";
  int names_a_file = *flags && strncmp(flags, "--", 2) != 0;
  /* Of two equal flags the later counts. */
  if (!names_a_file && !strstr(flags, flag + 1))
    set_joined("XLA_FLAGS", flags, *flags ? flag : flag + 1);
}

static int is_on(const char *folders, const char *name) {
  for (const char *folder = folders; *folder; folder += strspn(folder, ":")) {
    int length = (int)strcspn(folder, ":");
    char file[4096];
    snprintf(file, sizeof file, "%.*s/%s", length, folder, name);
    if (access(file, F_OK) == 0) return 1;
    folder += length;
  }
  return 0;
}

/* A library that is already loaded wins, under its soname and under the name by which it was
 * opened. From here that name leads into the keg, since our DT_RPATH is searched even before
 * LD_LIBRARY_PATH. */
static int claim(const char *name) { return dlopen(name, RTLD_LAZY) != NULL; }

/* What lib/python/tfgpu_stack/startup.py does for Python. */
static void prepare_cuda(void) {
  static const char *const all[] = {CUDA_LIBRARIES NULL}, *const out_of_reach[] = {
                                                              CUDA_OUT_OF_REACH NULL};
  const char *folders = getenv("LD_LIBRARY_PATH");
  setenv("CUDA_CACHE_MAXSIZE", KERNEL_CACHE_BYTES, 0);
#ifdef MEMORY_GROWTH
  /* TensorFlow would take all of the card's memory, and leave none for cuDNN to start in. */
  setenv("TF_FORCE_GPU_ALLOW_GROWTH", "true", 0);
#endif
  for (const char *const *name = all; folders && *name; name++)
    if (is_on(folders, *name) && !claim(*name))
      fprintf(stderr,
              "libtensorflow: the keg's %s does not load, so LD_LIBRARY_PATH's may be used: %s\n",
              *name, dlerror());
  /* libcuda.so fails on a machine with no driver, which is for TensorFlow to report. */
  for (const char *const *name = out_of_reach; *name; name++)
    if (!claim(*name)) dlerror();
#ifdef FIRST_RUN
  keep_kernels(FIRST_RUN);
#endif
  if (access(CUDA_FOLDER "/nvvm", F_OK) == 0) point_xla_at_the_keg();
}
#endif

/* A constructor cannot fail, so it is the first call that reports a TensorFlow that does not load.
 */
__attribute__((constructor)) static void start(void) {
#ifdef CUDA_FOLDER
  prepare_cuda();
#endif
  if (!tensorflow()) dlerror();
}
