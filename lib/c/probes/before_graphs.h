/* The part of the graph API that placement.c uses, for releases before 0.10, whose C API takes only
 * a GraphDef. */
#include <stdint.h>

#include <tensorflow/core/public/tensor_c_api.h>

/* A protocol buffer in the making. The probe's graphs are a few hundred bytes. */
typedef struct {
  size_t size;
  unsigned char data[1024];
} Message;

typedef Message TF_Graph;

typedef struct {
  TF_Graph *graph;
  const char *name;
  Message node;
  int inputs;
} TF_Operation, TF_OperationDescription;

typedef struct {
  TF_Operation *oper;
  int index;
} TF_Output;

static void put_varint(Message *message, uint64_t value) {
  for (; value >= 0x80; value >>= 7) message->data[message->size++] = (unsigned char)(value | 0x80);
  message->data[message->size++] = (unsigned char)value;
}

static void put_number(Message *message, unsigned field, uint64_t value) {
  put_varint(message, field << 3);
  put_varint(message, value);
}

static void put_bytes(Message *message, unsigned field, const void *data, size_t size) {
  put_varint(message, field << 3 | 2);
  put_varint(message, size);
  memcpy(message->data + message->size, data, size);
  message->size += size;
}

/* Field numbers of GraphDef, NodeDef, a map's entry and AttrValue. */
enum { F_NODE = 1, F_NAME = 1, F_OP, F_INPUT, F_DEVICE, F_ATTR, F_KEY = 1, F_VALUE };
enum { F_LIST = 1, F_STRING, F_INTEGER, F_TYPE = 6 };

static void put_attribute(TF_Operation *operation, const char *name, const Message *value) {
  Message entry = {0};
  put_bytes(&entry, F_KEY, name, strlen(name));
  put_bytes(&entry, F_VALUE, value->data, value->size);
  put_bytes(&operation->node, F_ATTR, entry.data, entry.size);
}

static TF_Operation *TF_NewOperation(TF_Graph *graph, const char *type, const char *name) {
  TF_Operation *operation = calloc(1, sizeof *operation);
  operation->graph = graph;
  operation->name = name;
  put_bytes(&operation->node, F_NAME, name, strlen(name));
  put_bytes(&operation->node, F_OP, type, strlen(type));
  return operation;
}

static void TF_AddInput(TF_Operation *operation, TF_Output input) {
  put_bytes(&operation->node, F_INPUT, input.oper->name, strlen(input.oper->name));
  operation->inputs++;
}

static void TF_SetDevice(TF_Operation *operation, const char *device) {
  put_bytes(&operation->node, F_DEVICE, device, strlen(device));
}

static void TF_SetAttrType(TF_Operation *operation, const char *name, TF_DataType type) {
  Message value = {0};
  put_number(&value, F_TYPE, type);
  put_attribute(operation, name, &value);
}

static void TF_SetAttrString(TF_Operation *operation, const char *name, const void *text,
                             size_t size) {
  Message value = {0};
  put_bytes(&value, F_STRING, text, size);
  put_attribute(operation, name, &value);
}

static void TF_SetAttrIntList(TF_Operation *operation, const char *name, const int64_t *numbers,
                              int count) {
  Message list = {0}, value = {0};
  for (int i = 0; i < count; i++) put_number(&list, F_INTEGER, (uint64_t)numbers[i]);
  put_bytes(&value, F_LIST, list.data, list.size);
  put_attribute(operation, name, &value);
}

static TF_Operation *TF_FinishOperation(TF_Operation *operation, TF_Status *status) {
  if (operation->inputs) TF_SetAttrType(operation, "T", TF_FLOAT);
  put_bytes(operation->graph, F_NODE, operation->node.data, operation->node.size);
  TF_SetStatus(status, TF_OK, "");
  return operation;
}

static void release(void *data, size_t size, void *unused) { (void)size, (void)unused, free(data); }

static TF_Tensor *TF_AllocateTensor(TF_DataType type, const int64_t *sizes, int rank, size_t size) {
  long long dimensions[4];
  for (int i = 0; i < rank; i++) dimensions[i] = sizes[i];
  return TF_NewTensor(type, dimensions, rank, malloc(size), size, release, NULL);
}

/* The placer meets a missing device here in some releases, and in the first run in others. So both
 * happen in TF_SessionRun, for the one session that is open. */
static const TF_Graph *open_graph;

static void TF_SessionRun(TF_Session *session, const TF_Buffer *options, const TF_Output *inputs,
                          TF_Tensor **fed, int feeds, const TF_Output *output, TF_Tensor **value,
                          int fetches, const TF_Operation *const *target, int targets,
                          TF_Buffer *metadata, TF_Status *status) {
  const char *names[2], *last = fetches ? output->oper->name : (*target)->name;
  for (int i = 0; i < feeds; i++) names[i] = inputs[i].oper->name;
  TF_ExtendGraph(session, open_graph->data, open_graph->size, status);
  if (TF_GetCode(status) != TF_OK) return;
  TF_Run(session, options, names, fed, feeds, &last, value, fetches, &last, targets, metadata,
         status);
}

#define TF_NewSession(graph, options, status) \
  (open_graph = (graph), (TF_NewSession)(options, status))
#define TF_NewGraph() ((TF_Graph *)calloc(1, sizeof(TF_Graph)))
#define TF_DeleteGraph free
#define TF_Version() NULL
/* TF_Run frees the tensors that it is fed. */
#define TF_DeleteTensor(tensor) ((void)(tensor))
