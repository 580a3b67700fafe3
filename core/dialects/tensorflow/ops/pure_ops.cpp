#include "core/dialects/tensorflow/ops/pure_ops.h"

namespace switchyard {
namespace tensorflow_ops {

Family Family::copying(InputRange inputs) const
{
    Family copiers = *this;
    copiers.m_traits.copiesFrom = inputs;
    return copiers;
}

void Family::add(OpNames names, const Computation<InferCall> &infer, const Computation<KernelCall> &evaluate) const
{
    Op op = m_traits;
    op.infer = infer.function;
    op.evaluate = evaluate.function;
    addOps(m_ops, names, std::move(op));
}

TypeRule inferFromDims(Dims (*rule)(const Dims &))
{
    return [rule](InferCall &call) { call.setShape(0, haveRanks(call, 1) ? rule(call.shape(0).dims()) : Shape()); };
}

void inferSameType(InferCall &call)
{
    call.output(0) = call.type(0);
}

void inferTwoVectors(InferCall &call)
{
    setShapes(call, {{unknownDim}, {unknownDim}});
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
    for (const auto add : {addElementwiseOps, addReductionOps, addShapeOps, addIndexOps, addMatrixOps, addWindowOps,
                           addLayerOps, addLayoutOps, addSearchOps, addSparseOps, addRaggedOps, addSignalOps,
                           addStringOps, addHashOps, addUnicodeOps, addImageOps, addQuantizingOps, addSetOps})
        add(ops);
}

} // namespace switchyard
