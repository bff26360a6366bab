/* The checks of placement.c for an adapted wheel. kernel_checks.py has Python's, and the reasons
 * for their sizes. */

/* Every operation that leads to the result has to be on the device too. */
static TF_OperationDescription *step(TF_Graph *graph, const char *type, int count,
                                     const TF_Output *inputs) {
  static int steps;
  char name[32];
  snprintf(name, sizeof name, "step%d", steps++);
  TF_OperationDescription *description = operation(graph, type, name, count, inputs);
  place(description, device_under_test);
  return description;
}

/* A scalar where `count` is 0. */
static TF_Output constant(TF_Graph *graph, TF_DataType type, int64_t count, const void *values) {
  size_t bytes = 4 * (size_t)(count ? count : 1);
  TF_Tensor *tensor = TF_AllocateTensor(type, &count, count > 0, bytes);
  memcpy(TF_TensorData(tensor), values, bytes);
  TF_OperationDescription *description = step(graph, "Const", 0, NULL);
  TF_SetAttrType(description, "dtype", type);
  TF_SetAttrTensor(description, "value", tensor, status);
  TF_DeleteTensor(tensor);
  return finish(description);
}

static TF_Output integer(TF_Graph *graph, int32_t value) {
  return constant(graph, TF_INT32, 0, &value);
}

static TF_OperationDescription *as_floats(TF_Graph *graph, TF_OperationDescription *last,
                                          int output) {
  TF_Output result = {finish(last).oper, output};
  if (!ok()) return NULL;
  TF_OperationDescription *description = operation(graph, "Cast", RESULT, 1, &result);
  TF_SetAttrType(description, "DstT", TF_FLOAT);
  return description;
}

static TF_OperationDescription *row_sums(TF_Graph *graph, const TF_Output *inputs) {
  return operation(graph, "Sum", RESULT, 2, (TF_Output[]){inputs[0], integer(graph, -1)});
}

static TF_OperationDescription *top_k(TF_Graph *graph, const TF_Output *inputs) {
  return operation(graph, "TopKV2", RESULT, 2, (TF_Output[]){inputs[0], integer(graph, 200)});
}

static TF_OperationDescription *where(TF_Graph *graph, const TF_Output *inputs) {
  TF_Output flags = finish(step(graph, "Greater", 2, inputs));
  return as_floats(graph, step(graph, "Where", 1, &flags), 0);
}

static TF_OperationDescription *histogram(TF_Graph *graph, const TF_Output *inputs) {
  TF_Output given[] = {inputs[0], constant(graph, TF_FLOAT, 2, (float[]){0.5, 16.5}),
                       integer(graph, 16)};
  return as_floats(graph, step(graph, "HistogramFixedWidth", 3, given), 0);
}

static TF_OperationDescription *partition(TF_Graph *graph, const TF_Output *inputs) {
  TF_OperationDescription *labels = step(graph, "Cast", 1, &inputs[1]);
  TF_SetAttrType(labels, "DstT", TF_INT32);
  TF_OperationDescription *parts =
      step(graph, "DynamicPartition", 2, (TF_Output[]){inputs[0], finish(labels)});
  TF_SetAttrInt(parts, "num_partitions", 3);
  return as_floats(graph, parts, 2);
}

static TF_OperationDescription *gradient(TF_Graph *graph, const TF_Output *inputs) {
  TF_Output given[] = {inputs[0], constant(graph, TF_INT32, 4, (int32_t[]){2, 2, 1, 1}), inputs[1]};
  return unpadded(operation(graph, "Conv2DBackpropFilter", RESULT, 3, given));
}

/* Of the logits e to e^5, only the last can win. It draws int64, which is the kernel with the
 * rewritten atomic. */
static TF_OperationDescription *multinomial(TF_Graph *graph, const TF_Output *inputs) {
  TF_Output given[] = {finish(step(graph, "Exp", 1, inputs)), integer(graph, 1000)};
  return as_floats(graph, step(graph, "Multinomial", 2, given), 0);
}

static int add_adapted_checks(Check *checks) {
  static const char ours[] = "adapted kernels";
  static const Check all[] = {
      {"large sum", ours, row_sums, {{1, {7 * 75000}, 7}}, 1, .first = 28 * 75000},
      {"row reduction", ours, row_sums, {{2, {4, 7 * 700}, 7}}, 4, .first = 28 * 700},
      {"top_k", ours, top_k, {{1, {5003}, 0}}, 200, .first = 5003, .stride = -1},
      {"where", ours, where, {{1, {50000}, 2}}, 25000, .first = 1, .stride = 2},
      {"histogram", ours, histogram, {{1, {16 * 3000}, 16}}, 16, .first = 3000},
      {"dynamic_partition",
       ours,
       partition,
       {{1, {50000}, 0}, {1, {50000}, 2}},
       25000,
       .first = 2,
       .stride = 2},
      {"gradient",
       "cuDNN",
       gradient,
       {{4, {1, 3, 3, 1}, 0}, {4, {1, 2, 2, 1}, 0}},
       4,
       .expected = {37, 47, 67, 77}},
      {"multinomial, int64", ours, multinomial, {{2, {1, 5}, 0}}, 1000, .first = 4},
  };
  memcpy(checks, all, sizeof all);
  return sizeof all / sizeof *all;
}
