#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/pytorch/pytorch_dialect.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/dialects/tflite/tflite_dialect.h"

namespace switchyard {

std::span<const Dialect *const> allDialects()
{
    // Looking up an op registers the dialects up to its own, and every conversion to ONNX needs the first.
    static const Dialect *const dialects[] = {&onnxDialect(), &tensorFlowDialect(), &tflite::dialect(),
                                              &pyTorchDialect()};
    return dialects;
}

} // namespace switchyard
