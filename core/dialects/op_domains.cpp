#include "core/ops/op_domains.h"

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/pytorch/decomposable_ops.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/dialects/tflite/tflite_dialect.h"

namespace switchyard {

std::string qualifiedName(OpId op)
{
    const bool isStandard = op.domain() == onnxDomain || op.domain() == tensorFlowDomain
                            || op.domain() == tflite::domain || op.domain().starts_with(ownDomain);
    return isStandard ? op.name() : op.domain() + "." + op.name();
}

Remedy adviceOnDomain(OpId op)
{
    if (pytorch::goesByDecomposing(op))
        return "Call run_decompositions() on the exported program and save that, which replaces '" + qualifiedName(op)
               + "'. ";
    if (op.domain() != "com.microsoft.nchwc")
        return {};
    return "ONNX Runtime writes this domain's ops at ORT_ENABLE_ALL, for the processor that it runs on, so save the "
           "model with ORT_ENABLE_EXTENDED. ";
}

} // namespace switchyard
