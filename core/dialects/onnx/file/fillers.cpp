#include "core/dialects/onnx/file/fillers.h"

#include "core/dialects/onnx/file/model_builder.h"

namespace switchyard {
namespace {

constexpr int firstOpsetWithBareLoop = 11;

bool needsFiller(const onnx::NodeProto &node, int opset)
{
    const bool isLoop = node.op_type() == "Loop";
    if (!node.domain().empty() || (!isLoop && node.op_type() != "If"))
        return false;
    return node.output().empty() || (isLoop && node.input_size() == 2 && opset < firstOpsetWithBareLoop);
}

template <class Field>
void moveLastTo(Field &field, int index)
{
    std::rotate(field.pointer_begin() + index, field.pointer_end() - 1, field.pointer_end());
}

void addFiller(onnx::NodeProto &owner, onnx::GraphProto &graph, UniqueNames &valueNames, UniqueNames &nodeNames)
{
    const auto freshName = [&] { return valueNames.fresh(owner.name() + "/filler"); };
    const auto declareScalar = [&](onnx::ValueInfoProto &info) {
        info.set_name(freshName());
        encodeOnnxType({DType::Float32, Shape::scalar()}, *info.mutable_type());
        return info.name();
    };
    const bool isLoop = owner.op_type() == "Loop";
    onnx::TensorProto &zero = *graph.add_initializer();
    encodeOnnxTensor(Tensor::scalar(0.0F), zero);
    zero.set_name(freshName());
    if (isLoop)
        owner.add_input(zero.name());
    owner.add_output(freshName());
    moveLastTo(*owner.mutable_output(), 0);
    for (onnx::AttributeProto &attribute : *owner.mutable_attribute()) {
        if (!attribute.has_g())
            continue;
        onnx::GraphProto &inner = *attribute.mutable_g();
        onnx::NodeProto &copy = *inner.add_node();
        copy.set_op_type("Identity");
        copy.add_input(isLoop ? declareScalar(*inner.add_input()) : zero.name());
        copy.add_output(declareScalar(*inner.add_output()));
        copy.set_name(nodeNames.fresh(copy.output(0)));
        // A body gives its condition first, then what it carries, then its rows.
        moveLastTo(*inner.mutable_output(), isLoop ? 1 : 0);
    }
}

} // namespace

void addFillers(onnx::ModelProto &model, int opset, UniqueNames &valueNames, UniqueNames &nodeNames)
{
    for (onnx::GraphProto *graph : allGraphs(model)) {
        for (onnx::NodeProto &node : *graph->mutable_node()) {
            if (needsFiller(node, opset))
                addFiller(node, *graph, valueNames, nodeNames);
        }
    }
}

} // namespace switchyard
