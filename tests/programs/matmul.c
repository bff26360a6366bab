/* A user's program: the MatMul of 1..6. */
#include <stdio.h>

#include <tensorflow/c/c_api.h>

int main(void) {
  const int64_t sizes[2][2] = {{2, 3}, {3, 2}};
  TF_Status *status = TF_NewStatus();
  TF_Graph *graph = TF_NewGraph();
  TF_Output inputs[2];
  TF_Tensor *fed[2], *product;
  for (int i = 0; i < 2; i++) {
    TF_OperationDescription *input = TF_NewOperation(graph, "Placeholder", i ? "b" : "a");
    TF_SetAttrType(input, "dtype", TF_FLOAT);
    inputs[i] = (TF_Output){TF_FinishOperation(input, status), 0};
    fed[i] = TF_AllocateTensor(TF_FLOAT, sizes[i], 2, 6 * sizeof(float));
    for (int k = 0; k < 6; k++) ((float *)TF_TensorData(fed[i]))[k] = k + 1;
  }
  TF_OperationDescription *matmul = TF_NewOperation(graph, "MatMul", "c");
  for (int i = 0; i < 2; i++) TF_AddInput(matmul, inputs[i]);
  TF_Output output = {TF_FinishOperation(matmul, status), 0};
  TF_Session *session = TF_NewSession(graph, TF_NewSessionOptions(), status);
  TF_SessionRun(session, NULL, inputs, fed, 2, &output, &product, 1, NULL, 0, NULL, status);
  if (TF_GetCode(status) != TF_OK) return fprintf(stderr, "%s\n", TF_Message(status)), 1;
  const float *c = TF_TensorData(product);
  printf("%s [[%g, %g], [%g, %g]]\n", TF_Version(), c[0], c[1], c[2], c[3]);
  return 0;
}
