#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"

namespace switchyard {

std::span<const Dialect *const> allDialects()
{
    static const Dialect *const dialects[] = {&tensorFlowDialect(), &onnxDialect()};
    return dialects;
}

} // namespace switchyard
