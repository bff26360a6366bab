/* Proves that libtensorflow computes on the GPU, and prints what it saw as placement.py does: one
 * line of JSON.
 *
 * TensorFlow falls back to the CPU without a word, and folds constants before it places anything.
 * So soft placement is off, the inputs are fed at run time, and both the device and the value of
 * each result are checked.
 *
 *   placement --keg=FOLDER [--library=NAME]... [--cpu]
 *
 * `brew test` has no Python to read the report, so the faults also go to standard error, and the
 * exit status is 1. It keeps to the C API of 1.1, but for the XLA check and those that -DADAPTED
 * adds.
 */
#define _GNU_SOURCE
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libraries.h"

#ifdef BEFORE_GRAPHS
#include "before_graphs.h"
#define REPORTS_PLACEMENT 0
#else
#include <tensorflow/c/c_api.h>
#define REPORTS_PLACEMENT 1
#endif

/* That header came with the first release that has to compile a function when it is told to.
 * XLA does not run on the cards that wheels are adapted for. */
#if defined TENSORFLOW_C_TF_TSTRING_H_ && !defined ADAPTED
#define MAY_HAVE_XLA
#endif

#define MAX_GPUS 64
#define MAX_CHECKS 16
#define RESULT "result"

/* RunOptions { output_partition_graphs: true } */
static const unsigned char RUN_OPTIONS[] = {0x28, 0x01};
/* Field numbers of RunMetadata, GraphDef and NodeDef. */
enum { PARTITION_GRAPHS = 3, NODE = 1, NODE_NAME = 1, NODE_DEVICE = 4 };

static TF_Status *status;
static const char *device_under_test;
static char fault[4096];

/* Every input holds 1, 2, 3 and so on, and with a `period` starts again after that many. */
typedef struct {
  int rank;
  int64_t sizes[4];
  size_t period;
} Shape;

typedef struct {
  const char *name, *uses; /* The second is what does the work on a GPU. */
  TF_OperationDescription *(*describe)(TF_Graph *graph, const TF_Output *inputs);
  Shape inputs[2];
  size_t count;
  double expected[6];
  /* In place of `expected`: the values are exactly first, first + stride and so on. */
  double first, stride;
} Check;

typedef struct {
  const unsigned char *at, *end;
} Bytes;

static int ok(void) { return TF_GetCode(status) == TF_OK; }

static TF_OperationDescription *operation(TF_Graph *graph, const char *type, const char *name,
                                          int count, const TF_Output *inputs) {
  TF_OperationDescription *description = TF_NewOperation(graph, type, name);
  for (int i = 0; i < count; i++) TF_AddInput(description, inputs[i]);
  return description;
}

static void place(TF_OperationDescription *description, const char *device) {
  char name[32];
  snprintf(name, sizeof name, "/device:%.15s", device);
  TF_SetDevice(description, name);
}

static TF_Output finish(TF_OperationDescription *description) {
  return (TF_Output){TF_FinishOperation(description, status), 0};
}

static int add_placeholders(TF_Graph *graph, TF_Output inputs[2]) {
  for (int i = 0; i < 2; i++) {
    TF_OperationDescription *description =
        TF_NewOperation(graph, "Placeholder", i ? "right" : "left");
    TF_SetAttrType(description, "dtype", TF_FLOAT);
    inputs[i] = finish(description);
    if (!ok()) return 0;
  }
  return 1;
}

static TF_OperationDescription *matmul(TF_Graph *graph, const TF_Output *inputs) {
  return operation(graph, "MatMul", RESULT, 2, inputs);
}

static TF_OperationDescription *product(TF_Graph *graph, const TF_Output *inputs) {
  return operation(graph, "Mul", RESULT, 2, inputs);
}

static TF_OperationDescription *unpadded(TF_OperationDescription *description) {
  static const int64_t strides[] = {1, 1, 1, 1};
  TF_SetAttrIntList(description, "strides", strides, 4);
  TF_SetAttrString(description, "padding", "VALID", strlen("VALID"));
  return description;
}

static TF_OperationDescription *convolution(TF_Graph *graph, const TF_Output *inputs) {
  return unpadded(operation(graph, "Conv2D", RESULT, 2, inputs));
}

#ifdef ADAPTED
#include "adapted.h"
#endif

#ifdef MAY_HAVE_XLA
static int has_xla(void) {
  TF_Buffer *kernels = TF_GetRegisteredKernelsForOp("XlaLaunch", status);
  int found = ok() && kernels->length > 0;
  TF_DeleteBuffer(kernels);
  return found;
}

/* tanh(left) + log(right), both of which come from libdevice. */
static void add_function(TF_Graph *graph, const char *name) {
  TF_Graph *body = TF_NewGraph();
  TF_Output inputs[2], terms[2], sum;
  TF_Function *function = NULL;
  if (add_placeholders(body, inputs))
    terms[0] = finish(operation(body, "Tanh", "tanh", 1, &inputs[0]));
  if (ok()) terms[1] = finish(operation(body, "Log", "log", 1, &inputs[1]));
  if (ok()) sum = finish(operation(body, "Add", "sum", 2, terms));
  if (ok())
    function =
        TF_GraphToFunction(body, name, 0, -1, NULL, 2, inputs, 1, &sum, NULL, NULL, NULL, status);
  if (ok()) TF_GraphCopyFunction(graph, function, NULL, status);
  TF_DeleteFunction(function);
  TF_DeleteGraph(body);
}

static TF_OperationDescription *compiled(TF_Graph *graph, const TF_Output *inputs) {
  static const TF_DataType type = TF_FLOAT;
  add_function(graph, "compiled");
  if (!ok()) return NULL;
  TF_OperationDescription *description = TF_NewOperation(graph, "PartitionedCall", RESULT);
  TF_AddInputList(description, inputs, 2);
  TF_SetAttrTypeList(description, "Tout", &type, 1);
  TF_SetAttrFuncName(description, "f", "compiled", strlen("compiled"));
  TF_SetAttrBool(description, "_XlaMustCompile", 1);
  return description;
}
#endif

static int list_checks(Check checks[MAX_CHECKS]) {
  const Shape wide = {2, {2, 3}, 0}, tall = {2, {3, 2}, 0};
  /* A filter of one cell, or as large as the image, would go to cuBLAS and not to cuDNN. */
  const Shape image = {4, {1, 3, 3, 1}, 0}, window = {4, {2, 2, 1, 1}, 0};
  int count = 0;
  checks[count++] =
      (Check){"MatMul", "cuBLAS", matmul, {wide, tall}, 4, .expected = {22, 28, 49, 64}};
  checks[count++] =
      (Check){"element-wise product",           "TensorFlow's kernels", product, {wide, wide}, 6,
              .expected = {1, 4, 9, 16, 25, 36}};
  checks[count++] = (Check){"convolution",   "cuDNN", convolution,
                            {image, window}, 4,       .expected = {37, 47, 67, 77}};
#ifdef ADAPTED
  count += add_adapted_checks(checks + count);
#endif
#ifdef MAY_HAVE_XLA
  if (has_xla()) {
    checks[count] = (Check){"XLA function", "ptxas", compiled, {wide, wide}, 6, .expected = {0}};
    for (int x = 1; x <= 6; x++) checks[count].expected[x - 1] = tanh(x) + log(x);
    count++;
  }
#endif
  return count;
}

static uint64_t varint(Bytes *bytes) {
  uint64_t value = 0;
  for (int shift = 0; bytes->at < bytes->end && shift < 64; shift += 7) {
    value |= (uint64_t)(*bytes->at & 0x7f) << shift;
    if (!(*bytes->at++ & 0x80)) break;
  }
  return value;
}

/* Reads a protocol buffer up to its next string or message with that field number. */
static int next_field(Bytes *message, unsigned number, Bytes *field) {
  while (message->at < message->end) {
    uint64_t key = varint(message), kind = key & 7;
    uint64_t size = kind == 1 ? 8 : kind == 5 ? 4 : varint(message);
    if (kind == 0) continue;
    if (size > (uint64_t)(message->end - message->at)) return 0;
    *field = (Bytes){message->at, message->at + size};
    message->at += size;
    if (kind == 2 && key >> 3 == number) return 1;
  }
  return 0;
}

static void read_text(Bytes message, unsigned number, char text[256]) {
  Bytes field;
  text[0] = '\0';
  if (next_field(&message, number, &field))
    snprintf(text, 256, "%.*s", (int)(field.end - field.at), field.at);
}

/* Where the result was computed, as in GPU:0. Releases write /job:localhost/.../gpu:0 or
 * .../device:GPU:0. */
static const char *placement(const TF_Buffer *metadata, const char *asked) {
  static char text[256];
  /* Those releases do not say. With soft placement off, they run it there or fail. */
  if (!REPORTS_PLACEMENT) return asked;
  Bytes all = {metadata->data, (const unsigned char *)metadata->data + metadata->length}, graph,
        node;
  while (next_field(&all, PARTITION_GRAPHS, &graph)) {
    while (next_field(&graph, NODE, &node)) {
      read_text(node, NODE_NAME, text);
      if (strcmp(text, RESULT) != 0) continue;
      read_text(node, NODE_DEVICE, text);
      for (char *c = text; *c; c++) *c = (char)toupper((unsigned char)*c);
      const char *last = strrchr(text, '/') ? strrchr(text, '/') + 1 : text;
      return strncmp(last, "DEVICE:", strlen("DEVICE:")) == 0 ? last + strlen("DEVICE:") : last;
    }
  }
  return "no device";
}

/* With no settings, so that the card's memory is taken as in the user's program. Soft placement is
 * then off. */
static TF_Session *open_session(TF_Graph *graph) {
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_Session *session = TF_NewSession(graph, options, status);
  TF_DeleteSessionOptions(options);
  return ok() ? session : NULL;
}

static void close_session(TF_Session *session, TF_Graph *graph) {
  TF_Status *ignored = TF_NewStatus();
  if (session) TF_CloseSession(session, ignored);
  if (session) TF_DeleteSession(session, ignored);
  TF_DeleteStatus(ignored);
  TF_DeleteGraph(graph);
}

/* Old releases cannot list their devices, but every release refuses to place work on one that it
 * lacks. */
static int has_device(const char *device) {
  TF_Graph *graph = TF_NewGraph();
  TF_OperationDescription *description = TF_NewOperation(graph, "NoOp", RESULT);
  place(description, device);
  const TF_Operation *target = finish(description).oper;
  TF_Session *session = ok() ? open_session(graph) : NULL;
  if (session) TF_SessionRun(session, NULL, NULL, NULL, 0, NULL, NULL, 0, &target, 1, NULL, status);
  int found = ok();
  if (session && TF_GetCode(status) == TF_INVALID_ARGUMENT) TF_SetStatus(status, TF_OK, "");
  close_session(session, graph);
  return found;
}

static TF_Tensor *counting(Shape shape) {
  size_t count = 1;
  for (int i = 0; i < shape.rank; i++) count *= (size_t)shape.sizes[i];
  TF_Tensor *tensor = TF_AllocateTensor(TF_FLOAT, shape.sizes, shape.rank, count * sizeof(float));
  for (size_t i = 0; i < count; i++)
    ((float *)TF_TensorData(tensor))[i] = (float)(i % (shape.period ? shape.period : count) + 1);
  return tensor;
}

static double right(const Check *check, size_t i) {
  return check->first ? check->first + check->stride * (double)i : check->expected[i];
}

static const char *judge(const Check *check, const char *device, const char *placed,
                         TF_Tensor *value) {
  const float *got = TF_TensorData(value);
  size_t count = TF_TensorByteSize(value) / sizeof(float), i = 0;
  double tolerance = check->first ? 0 : 1e-3;
  while (count == check->count && i < count &&
         fabs(got[i] - right(check, i)) <= tolerance * right(check, i))
    i++;
  if (strcmp(placed, device) != 0)
    snprintf(fault, sizeof fault, "it ran on %s, not on %s", placed, device);
  else if (count != check->count)
    snprintf(fault, sizeof fault, "it gave %zu values, not %zu", count, check->count);
  else if (i < count)
    snprintf(fault, sizeof fault, "it gave %.9g, not %.9g, as value %zu", got[i], right(check, i),
             i + 1);
  else
    return NULL;
  return fault;
}

/* NULL if the check passes. The text lasts until the next call. */
static const char *check_fault(const Check *check, const char *device) {
  TF_Graph *graph = TF_NewGraph();
  TF_Output inputs[2], result = {NULL, 0};
  device_under_test = device;
  TF_OperationDescription *description =
      add_placeholders(graph, inputs) ? check->describe(graph, inputs) : NULL;
  if (description) {
    place(description, device);
    result = finish(description);
  }
  TF_Session *session = ok() ? open_session(graph) : NULL;
  TF_Tensor *fed[] = {counting(check->inputs[0]), counting(check->inputs[1])}, *value = NULL;
  TF_Buffer options = {RUN_OPTIONS, sizeof RUN_OPTIONS, NULL}, *metadata = TF_NewBuffer();
  if (session)
    TF_SessionRun(session, &options, inputs, fed, 2, &result, &value, 1, NULL, 0, metadata, status);
  const char *found =
      ok() ? judge(check, device, placement(metadata, device), value) : TF_Message(status);
  if (value) TF_DeleteTensor(value);
  for (int i = 0; i < 2; i++) TF_DeleteTensor(fed[i]);
  TF_DeleteBuffer(metadata);
  close_session(session, graph);
  return found;
}

/* The report is printed at the end, in one piece, since TensorFlow may print too. */
static FILE *report;
static int failed;

static void write_text(const char *before, const char *text) {
  fprintf(report, "%s%s", before, text ? "\"" : "null");
  for (const unsigned char *c = (const unsigned char *)text; c && *c; c++)
    fprintf(report, *c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
  if (text) fputc('"', report);
}

static void write_result(int index, const char *name, const char *found) {
  write_text(index ? ", {\"name\": " : "{\"name\": ", name);
  write_text(", \"fault\": ", found);
  fputc('}', report);
  if (found) fprintf(stderr, "FAILED  %s: %s\n", name, found);
  failed |= found != NULL;
}

static const char *value_of(const char *argument, const char *option) {
  return strncmp(argument, option, strlen(option)) == 0 ? argument + strlen(option) : NULL;
}

static void check_libraries(char **arguments, const char *keg) {
  const char *cublas = NULL, *cudnn = NULL;
  int count = 0;
  for (; *arguments; arguments++) {
    const char *name = value_of(*arguments, "--library=");
    if (!name) continue;
    write_result(count++, name, library_fault(name, keg));
    if (value_of(name, "libcublas.so.")) cublas = name;
    if (value_of(name, "libcudnn.so.")) cudnn = name;
  }
  if (cublas) write_result(count++, "cuBLAS at first use", first_use_fault(cublas, NULL, keg));
  if (cudnn) write_result(count++, "cuDNN at first use", first_use_fault(cublas, cudnn, keg));
}

int main(int argc, char **argv) {
  const char *keg = "/";
  int cpu = 0, devices = 0;
  for (int i = 1; i < argc; i++) {
    if (value_of(argv[i], "--keg=")) {
      keg = value_of(argv[i], "--keg=");
    } else if (strcmp(argv[i], "--cpu") == 0) {
      cpu = 1;
    } else if (!value_of(argv[i], "--library=")) {
      fprintf(stderr,
              "Unknown argument %s. Usage: placement --keg=FOLDER [--library=NAME]... [--cpu]\n",
              argv[i]);
      return 2;
    }
  }
  if (cpu) setenv("CUDA_VISIBLE_DEVICES", "", 1);
  if (!(report = tmpfile())) return perror("placement: no temporary file"), 2;
  status = TF_NewStatus();

  write_text("{\"tensorflow\": ", TF_Version());
  fputs(", \"libraries\": [", report);
  check_libraries(argv + 1, keg);

  char names[MAX_GPUS][16];
  for (; devices < (cpu ? 1 : MAX_GPUS); devices++) {
    snprintf(names[devices], sizeof names[devices], "%s:%d", cpu ? "CPU" : "GPU", devices);
    if (!has_device(names[devices])) break;
  }
  write_text("], \"error\": ", ok() ? NULL : TF_Message(status));
  if (!ok() || devices == 0) {
    fprintf(stderr, "%s\n", ok() ? "TensorFlow found no usable GPU." : TF_Message(status));
    failed = 1;
  }

  Check checks[MAX_CHECKS];
  int count = list_checks(checks);
  fputs(", \"devices\": [", report);
  for (int device = 0; device < devices; device++) {
    write_text(device ? ", {\"device\": " : "{\"device\": ", names[device]);
    /* The C API does not tell a card's name. */
    fputs(", \"card\": \"\", \"checks\": [", report);
    for (int i = 0; i < count; i++) {
      char title[128];
      snprintf(title, sizeof title, cpu ? "%s" : "%s (%s)", checks[i].name, checks[i].uses);
      write_result(i, title, check_fault(&checks[i], names[device]));
    }
    fputs("]}", report);
  }
  fputs("]}\n", report);

  rewind(report);
  putchar('\n');
  for (int c; (c = fgetc(report)) != EOF;) putchar(c);
  return failed;
}
