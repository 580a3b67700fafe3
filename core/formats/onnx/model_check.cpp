#include "core/formats/onnx/model_builder.h"
#include "core/support/text.h"

#include <onnx/checker.h>
#include <onnx/shape_inference/implementation.h>

namespace switchyard {
namespace {

using ValueInfos = google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>;

bool isKnownToChecker(const onnx::ModelProto &model)
{
    const auto &ranges = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
    return model.ir_version() <= onnx::IR_VERSION && std::ranges::all_of(model.opset_import(), [&](const auto &import) {
               const auto range = ranges.find(import.domain());
               return range == ranges.end() || import.version() <= range->second.second;
           });
}

/// The checker must not miss the bytes of a detached weight, so it sees an input. No two values share a name.
void turnWeightsIntoInputs(onnx::ModelProto &model)
{
    ValueInfos &inputs = *model.mutable_graph()->mutable_input();
    std::set<std::string> names;
    for (const onnx::ValueInfoProto &input : inputs)
        names.insert(input.name());
    for (onnx::GraphProto *graph : allGraphs(model)) {
        auto &tensors = *graph->mutable_initializer();
        for (const onnx::TensorProto &tensor : tensors) {
            if (!weightMarkerOf(tensor) || names.contains(tensor.name()))
                continue;
            onnx::ValueInfoProto &input = *inputs.Add();
            input.set_name(tensor.name());
            auto &type = *input.mutable_type()->mutable_tensor_type();
            type.set_elem_type(tensor.data_type());
            for (const int64_t size : tensor.dims())
                type.mutable_shape()->add_dim()->set_dim_value(size);
        }
        tensors.erase(std::remove_if(tensors.begin(), tensors.end(), weightMarkerOf), tensors.end());
    }
}

/// Runtimes put ops of their own in ONNX's domains. The checker lets any op pass in a domain that it does not know.
void hideUnknownOps(onnx::ModelProto &model)
{
    std::map<std::string, int> opsets;
    for (const auto &import : model.opset_import())
        opsets[import.domain()] = static_cast<int>(import.version());
    onnx::OperatorSetIdProto &hidden = *model.add_opset_import();
    hidden.set_domain("switchyard.unchecked");
    hidden.set_version(1);
    for (onnx::GraphProto *graph : allGraphs(model)) {
        for (onnx::NodeProto &node : *graph->mutable_node()) {
            const onnx::OpSchema *schema =
                onnx::OpSchemaRegistry::Schema(node.op_type(), opsets[node.domain()], node.domain());
            if (!schema || schema->Deprecated()) {
                node.set_domain(hidden.domain());
                node.set_op_type("Unchecked" + node.op_type());
            }
        }
    }
}

/// An input or output with no rank has had its warning, so the checker is shown a scalar.
void checkStructure(onnx::ModelProto &model)
{
    std::vector<onnx::TypeProto::Tensor *> rankless;
    for (ValueInfos *infos : {model.mutable_graph()->mutable_input(), model.mutable_graph()->mutable_output()}) {
        for (onnx::ValueInfoProto &info : *infos) {
            if (info.type().has_tensor_type() && !info.type().tensor_type().has_shape())
                rankless.emplace_back(info.mutable_type()->mutable_tensor_type())->mutable_shape();
        }
    }
    onnx::checker::check_model(model);
    for (onnx::TypeProto::Tensor *type : rankless)
        type->clear_shape();
}

/// ONNX's inference copies every visible name for each subgraph, which takes minutes if there are thousands of both.
bool isQuickToInfer(onnx::ModelProto &model)
{
    constexpr size_t mostCopies = 20'000'000;
    const size_t names = model.graph().node_size() + model.graph().initializer_size();
    return allGraphs(model).size() * names <= mostCopies;
}

} // namespace

void checkOnnxModel(onnx::ModelProto model, bool cameFromOnnx)
{
    if (!isKnownToChecker(model))
        return;
    turnWeightsIntoInputs(model);
    if (cameFromOnnx)
        hideUnknownOps(model);
    try {
        checkStructure(model);
        if (!cameFromOnnx && isQuickToInfer(model))
            onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(), {true, 1});
    } catch (const std::runtime_error &error) {
        std::string finding = error.what();
        std::ranges::replace(finding, '\n', ' ');
        throw Error("The ONNX model would be invalid, so it is not written: " + shortened(printable(finding), 600),
                    cameFromOnnx ? "Check the original with onnx.checker." : "Write a GraphDef instead.");
    }
}

} // namespace switchyard
