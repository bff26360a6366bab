// An operation such as a project compiles for itself: it keeps the first `keep` elements.
#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op_kernel.h"

using namespace tensorflow;

REGISTER_OP("ZeroOut")
    .Input("values: float")
    .Attr("keep: int = 1")
    .Output("zeroed: float")
    .SetShapeFn(shape_inference::UnchangedShape);

class ZeroOut : public OpKernel {
 public:
  explicit ZeroOut(OpKernelConstruction* context) : OpKernel(context) {
    OP_REQUIRES_OK(context, context->GetAttr("keep", &keep_));
  }

  void Compute(OpKernelContext* context) override {
    Tensor* output;
    OP_REQUIRES_OK(context, context->allocate_output(0, context->input(0).shape(), &output));
    auto values = context->input(0).flat<float>();
    for (int i = 0; i < values.size(); i++) output->flat<float>()(i) = i < keep_ ? values(i) : 0;
  }

 private:
  int keep_;
};

REGISTER_KERNEL_BUILDER(Name("ZeroOut").Device(DEVICE_CPU), ZeroOut);
