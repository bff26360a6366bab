/* A stand-in for TensorFlow's C library, which computes on the CPU and frees nothing.
 * HOMEBREW_STANDIN_GPU makes up its cards: works, two, small, falls-back, wrong or broken. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"

struct TF_Status { TF_Code code; const char *message; };
struct TF_Operation { char type[32], name[32], device[32]; };
struct TF_SessionOptions { int grows; };
struct TF_Tensor { int64_t sizes[4]; size_t bytes; float data[16]; };

static int gpu_is(const char *kind) {
  return getenv("HOMEBREW_STANDIN_GPU") && strcmp(getenv("HOMEBREW_STANDIN_GPU"), kind) == 0;
}

/* As the real library does, it calls its own API while it loads. */
__attribute__((constructor)) static void register_ops(void) { TF_DeleteStatus(TF_NewStatus()); }

#ifdef IN_PYTHON_MODULE
/* An older wheel's library names Python's functions and objects. */
extern char _Py_NoneStruct;
int Py_IsInitialized(void);
void *none = &_Py_NoneStruct;
int TF_StandInPyFunc(void) { return Py_IsInitialized(); }
#endif

const char *TF_Version(void) { return VERSION; }
double TF_StandInSum(int a, int b, int c, int d, int e, int f, int g, double x, double y) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + x - y;
}
TF_Status *TF_NewStatus(void) { return calloc(1, sizeof(TF_Status)); }
void TF_DeleteStatus(TF_Status *s) {}
void TF_SetStatus(TF_Status *s, TF_Code code, const char *message) { *s = (TF_Status){code, message}; }
TF_Code TF_GetCode(const TF_Status *s) { return s->code; }
const char *TF_Message(const TF_Status *s) { return s->message; }
TF_Buffer *TF_NewBuffer(void) { return calloc(1, sizeof(TF_Buffer)); }
void TF_DeleteBuffer(TF_Buffer *b) {}
void *TF_TensorData(const TF_Tensor *t) { return (void *)t->data; }
size_t TF_TensorByteSize(const TF_Tensor *t) { return t->bytes; }
void TF_DeleteTensor(TF_Tensor *t) {}
TF_Graph *TF_NewGraph(void) { return malloc(1); }
void TF_DeleteGraph(TF_Graph *g) {}
void TF_AddInput(TF_Operation *o, TF_Output input) {}
void TF_SetDevice(TF_Operation *o, const char *device) { strcpy(o->device, strchr(device, ':') + 1); }
void TF_SetAttrType(TF_Operation *o, const char *name, TF_DataType type) {}
void TF_SetAttrIntList(TF_Operation *o, const char *name, const int64_t *values, int count) {}
void TF_SetAttrString(TF_Operation *o, const char *name, const void *text, size_t size) {}
TF_Operation *TF_FinishOperation(TF_Operation *o, TF_Status *s) { return TF_SetStatus(s, TF_OK, ""), o; }
TF_SessionOptions *TF_NewSessionOptions(void) { return calloc(1, sizeof(TF_SessionOptions)); }
void TF_DeleteSessionOptions(TF_SessionOptions *o) {}
void TF_CloseSession(TF_Session *session, TF_Status *s) {}
void TF_DeleteSession(TF_Session *session, TF_Status *s) {}

/* gpu_options is field 6 of ConfigProto, and allow_growth its field 4. */
void TF_SetConfig(TF_SessionOptions *o, const void *proto, size_t size, TF_Status *s) {
  const unsigned char growth[] = {6 << 3 | 2, 2, 4 << 3, 1};
  o->grows = size == sizeof growth && memcmp(proto, growth, size) == 0;
}

TF_Session *TF_NewSession(TF_Graph *g, const TF_SessionOptions *o, TF_Status *s) {
  if (gpu_is("small") && !o->grows) TF_SetStatus(s, TF_RESOURCE_EXHAUSTED, "CUDA_ERROR_OUT_OF_MEMORY");
  if (gpu_is("broken")) TF_SetStatus(s, TF_INTERNAL, "cudaGetDevice() failed:\n\"driver\" is\\too old");
  return g;
}

TF_Tensor *TF_AllocateTensor(TF_DataType type, const int64_t *sizes, int rank, size_t bytes) {
  TF_Tensor *t = calloc(1, sizeof *t);
  memcpy(t->sizes, sizes, rank * sizeof *sizes);
  t->bytes = bytes;
  return t;
}

TF_Operation *TF_NewOperation(TF_Graph *g, const char *type, const char *name) {
  TF_Operation *o = calloc(1, sizeof *o);
  strcpy(o->type, type), strcpy(o->name, name), strcpy(o->device, "CPU:0");
  return o;
}

static TF_Tensor *compute(const char *type, const TF_Tensor *left, const TF_Tensor *right) {
  TF_Tensor *t = calloc(1, sizeof *t);
  const float *a = left->data, *b = right->data;
  t->bytes = strcmp(type, "Mul") == 0 ? left->bytes : 4 * sizeof(float);
  for (int i = 0; i < (int)(t->bytes / sizeof(float)); i++) {
    if (strcmp(type, "Mul") == 0) t->data[i] = a[i] * b[i];
    for (int k = 0; k < 3 && strcmp(type, "MatMul") == 0; k++) t->data[i] += a[i / 2 * 3 + k] * b[k * 2 + i % 2];
    for (int k = 0; k < 4 && strcmp(type, "Conv2D") == 0; k++)
      t->data[i] += a[(i / 2 + k / 2) * 3 + i % 2 + k % 2] * b[k];
  }
  if (gpu_is("wrong")) t->data[1] = 0;
  return t;
}

void TF_SessionRun(TF_Session *session, const TF_Buffer *options, const TF_Output *inputs, TF_Tensor *const *fed,
                   int feeds, const TF_Output *outputs, TF_Tensor **values, int fetches,
                   const TF_Operation *const *targets, int count, TF_Buffer *metadata, TF_Status *s) {
  const TF_Operation *o = fetches ? outputs[0].oper : targets[0];
  int gpus = gpu_is("two") ? 2 : getenv("HOMEBREW_STANDIN_GPU") != NULL;
  if (o->device[0] == 'G' && atoi(o->device + 4) >= gpus) return TF_SetStatus(s, TF_INVALID_ARGUMENT, "no device");
  if (fetches) values[0] = compute(o->type, fed[0], fed[1]);
  if (!metadata || !options) return;
  char device[64], node[128], *all = malloc(256);
  int size = sprintf(device, "/job:localhost/replica:0/task:0/device:%s", gpu_is("falls-back") ? "CPU:0" : o->device);
  size = sprintf(node, "\x0a%c%s\x22%c%s", (int)strlen(o->name), o->name, size, device);
  *metadata = (TF_Buffer){all, sprintf(all, "\x1a%c\x0a%c%s", size + 2, size, node)};
}
