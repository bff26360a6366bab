/* Makes the real cuBLAS and cuDNN open all that they open at first use, as first_use.py does for
 * Python.
 *
 * cuDNN aborts the process if something is missing, so the calls are made in a child. No GPU is
 * needed.
 */
#define _GNU_SOURCE
#include <stddef.h>

#include "libraries.h"

#ifdef __APPLE__
/* There every CUDA library is linked in, and nothing is left for first use. */
const char *first_use_fault(const char *cublas, const char *cudnn, const char *keg) { return NULL; }
#else
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <regex.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SECONDS 120
/* NVIDIA's toolkit. All else that gets loaded is the driver, or the system's C and C++ libraries.
 */
#define TOOLKIT "/lib(cu(dart|blas|dnn|fft|pti|rand|solver|sparse)|nccl|nvJitLink|nvrtc)[^/]*$"

/* cudnn<PART>VersionCheck opens that part. cuDNN 8 has some of these, cuDNN 9 the others, and
 * earlier ones none. */
static const char *const PARTS[] = {"Graph",    "Ops",      "OpsInfer", "OpsTrain",
                                    "Cnn",      "CnnInfer", "CnnTrain", "AdvInfer",
                                    "AdvTrain", "Adv",      NULL};
/* cuDNN 9 opens these only once it has a card. */
static const char *const ENGINES[] = {"heuristic", "engines_precompiled",
                                      "engines_runtime_compiled", NULL};

/* Ends the child. Its last line is the fault. */
static void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputc('\n', stderr);
  vfprintf(stderr, format, arguments);
  _exit(1);
}

static void *load(const char *name) {
  const char *why;
  void *library = load_library(name, &why);
  if (!library) fail("%s: %s", name, why);
  return library;
}

/* As cuDNN would: its search path holds its own folder, which is one of TensorFlow's, and then the
 * system's. */
static void *open_as_cudnn(const char *name) {
  const char *why;
  void *library = load_library(name, &why);
  return library ? library : dlopen(name, RTLD_NOW);
}

/* With no card the call fails, but only after it has opened what it needs. */
static void create(void *library, const char *name) {
  void *handle;
  int (*function)(void **) = dlsym(library, name);
  if (function) function(&handle);
}

/* Returns how many parts it has. */
static int open_parts(void *cudnn, const char *soname) {
  char name[NAME_MAX];
  int parts = 0;
  for (const char *const *part = PARTS; *part; part++) {
    snprintf(name, sizeof name, "cudnn%sVersionCheck", *part);
    int (*check)(void) = dlsym(cudnn, name), status = check ? check() : 0;
    if (status)
      fail("%s gave status %d: a part of cuDNN is missing, or of another release", name, status);
    parts += check != NULL;
  }
  create(cudnn, "cudnnCreateConvolutionDescriptor");
  for (const char *const *engine = ENGINES; *engine && dlsym(cudnn, "cudnnGraphVersionCheck");
       engine++) {
    snprintf(name, sizeof name, "libcudnn_%s%s", *engine, strchr(soname, '.'));
    if (!open_as_cudnn(name)) fail("%s", dlerror());
  }
  return parts;
}

/* cuDNN compiles some kernels with NVRTC, which opens a library of its own at its first compile. */
static void compile_at_run_time(void) {
  const char *why;
  void *nvrtc = load_library("libnvrtc.so", &why), *program;
  if (!nvrtc || !dlsym(nvrtc, "nvrtcCreateProgram")) return;
  int (*start)(void **, const char *, const char *, int, void *, void *) =
      dlsym(nvrtc, "nvrtcCreateProgram");
  int (*compile)(void *, int, void *) = dlsym(nvrtc, "nvrtcCompileProgram");
  const char *(*describe)(int) = dlsym(nvrtc, "nvrtcGetErrorString");
  int status = start(&program, "__global__ void kernel() {}", NULL, 0, NULL, NULL);
  if (status || (status = compile(program, 0, NULL)))
    fail("NVRTC cannot compile: %s", describe(status));
}

/* cuDNN 8 does this once it has a card, and aborts if it fails. cuDNN 9 tries libcuda.so.1 first.
 */
static void open_driver_by_bare_name(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver) return;
  void *bare = open_as_cudnn("libcuda.so");
  if (!bare) fail("%s", dlerror());
  if (dlsym(bare, "cuInit") != dlsym(driver, "cuInit"))
    fail("libcuda.so is not the driver, but perhaps a stub");
}

static int require_inside(struct dl_phdr_info *object, size_t size, void *keg) {
  regex_t toolkit;
  (void)size;
  regcomp(&toolkit, TOOLKIT, REG_EXTENDED | REG_NOSUB);
  const char *stranger =
      regexec(&toolkit, object->dlpi_name, 0, NULL, 0) ? NULL : outside(object->dlpi_name, keg);
  if (stranger) fail("it opens %s, outside the keg", stranger);
  regfree(&toolkit);
  return 0;
}

static void use(const char *cublas, const char *cudnn) {
  void *library = cublas ? load(cublas) : NULL;
  if (!cudnn) {
    create(library, "cublasCreate_v2");
    return;
  }
  /* cuDNN came apart, and began to use NVRTC, in the same release. */
  if (open_parts(library = load(cudnn), cudnn)) compile_at_run_time();
  if (dlsym(library, "cudnnCnnInferVersionCheck")) open_driver_by_bare_name();
}

/* What the child's end and its last two lines tell. */
static const char *fault_of(int status, FILE *log) {
  static char fault[3 * PATH_MAX];
  char line[PATH_MAX], before[PATH_MAX] = "", last[PATH_MAX] = "";
  for (rewind(log); fgets(line, sizeof line, log);) {
    line[strcspn(line, "\n")] = '\0';
    if (*line) strcpy(before, last), strcpy(last, line);
  }
  if (!WIFSIGNALED(status))
    snprintf(fault, sizeof fault, "%s", *last ? last : "it ends the process");
  else if (WTERMSIG(status) == SIGALRM)
    snprintf(fault, sizeof fault, "it did not answer in %d s", SECONDS);
  else
    snprintf(fault, sizeof fault, "it stops the process (%s)%s%s%s%s", strsignal(WTERMSIG(status)),
             *before ? ": " : "", before, *last ? ": " : "", last);
  return fault;
}

/* A fork has all that TensorFlow has loaded, so it finds each library where TensorFlow would. */
const char *first_use_fault(const char *cublas, const char *cudnn, const char *keg) {
  FILE *log = tmpfile();
  /* A library that calls `exit` would write the parent's buffers a second time. */
  fflush(NULL);
  pid_t child = log ? fork() : -1;
  if (child == 0) {
    dup2(fileno(log), STDOUT_FILENO);
    dup2(fileno(log), STDERR_FILENO);
    setvbuf(stdout, NULL, _IONBF, 0);
    alarm(SECONDS);
    use(cublas, cudnn);
    dl_iterate_phdr(require_inside, (void *)keg);
    _exit(0);
  }
  int status;
  if (child < 0 || waitpid(child, &status, 0) < 0)
    return "the probe could not start a second process";
  const char *fault = status ? fault_of(status, log) : NULL;
  fclose(log);
  return fault;
}
#endif
