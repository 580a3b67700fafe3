#include "core/dialects/tensorflow/ops/pure_ops.h"

namespace switchyard {
namespace tensorflow_ops {

void Family::add(std::initializer_list<std::string_view> names, const Callback<InferCall> &infer,
                 const Callback<KernelCall> &evaluate, std::optional<InputRange> copiesFrom) const
{
    addOps(m_ops, names,
           {.category = m_category, .copiesFrom = copiesFrom, .infer = infer.function, .evaluate = evaluate.function});
}

bool hasChannelsFirst(const Node &node)
{
    if (!node.findAttribute("data_format"))
        return false;
    const auto &format = node.attribute<std::string>("data_format");
    if (format == "NHWC" || format == "NDHWC")
        return false;
    if (format != "NCHW" && format != "NCDHW")
        failUnable("The data format '{}' is not supported.", format);
    return true;
}

} // namespace tensorflow_ops

void addTensorFlowPureOps(OpRegistry &ops)
{
    using namespace tensorflow_ops;
    addElementwiseOps(ops);
    addReductionOps(ops);
    addShapeOps(ops);
    addIndexOps(ops);
    addMatrixOps(ops);
    addWindowOps(ops);
    addLayerOps(ops);
    addLayoutOps(ops);
    addSearchOps(ops);
    addSparseOps(ops);
    addRaggedOps(ops);
    addSignalOps(ops);
    addStringOps(ops);
    addUnicodeOps(ops);
}

} // namespace switchyard
