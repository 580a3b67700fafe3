#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/pytorch/pytorch_dialect.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/dialects/tflite/tflite_dialect.h"

namespace switchyard {

std::span<const Dialect *const> allDialects()
{
    static const Dialect *const dialects[] = {&tensorFlowDialect(), &onnxDialect(), &tflite::dialect(),
                                              &pyTorchDialect()};
    return dialects;
}

} // namespace switchyard
