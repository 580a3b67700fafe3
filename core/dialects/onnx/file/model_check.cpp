#include "core/dialects/onnx/file/model_builder.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <onnx/checker.h>
#include <onnx/shape_inference/implementation.h>

namespace switchyard {
namespace {

using ValueInfos = google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>;

const auto &knownOpsets()
{
    return onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
}

Diagnostic uncheckedWarning(const std::string &cause)
{
    return {.cause = cause, .remedy = "Load the written file in your runtime, or check it with a newer onnx.checker."};
}

std::optional<Diagnostic> tooNewForChecker(const onnx::ModelProto &model)
{
    for (const onnx::OperatorSetIdProto &import : model.opset_import()) {
        const auto range = knownOpsets().find(import.domain());
        if (range != knownOpsets().end() && import.version() > range->second.second)
            return uncheckedWarning(fmt::format(
                "The file was not checked: it has opset {}{}, and the ONNX checker in Switchyard knows up to {}.",
                import.version(), import.domain().empty() ? "" : " of " + import.domain(), range->second.second));
    }
    return std::nullopt;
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
/// Returns the names of all such ops.
std::vector<std::string> hideUnknownOps(onnx::ModelProto &model)
{
    std::set<std::string> names;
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
                names.insert(node.op_type());
                node.set_domain(hidden.domain());
                node.set_op_type("Unchecked" + node.op_type());
            }
        }
    }
    return {names.begin(), names.end()};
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
    constexpr size_t maxCopies = 20'000'000;
    const size_t names = model.graph().node_size() + model.graph().initializer_size();
    return allGraphs(model).size() * names <= maxCopies;
}

} // namespace

Diagnostics checkOnnxModel(onnx::ModelProto model, bool cameFromOnnx)
{
    if (const std::optional<Diagnostic> warning = tooNewForChecker(model))
        return {*warning};
    // Exporters stamp their newest IR version on models that use nothing of it.
    const int64_t irVersion = model.ir_version();
    model.set_ir_version(std::min<int64_t>(irVersion, onnx::IR_VERSION));
    turnWeightsIntoInputs(model);
    Diagnostics warnings;
    if (const std::vector<std::string> ops = cameFromOnnx ? hideUnknownOps(model) : std::vector<std::string>();
        !ops.empty())
        warnings.push_back(
            {.cause = fmt::format("ONNX's checker does not know {}, so those nodes were not checked.", quotedList(ops)),
             .remedy = "Load the written file in the runtime that has those ops."});
    try {
        checkStructure(model);
        if (!cameFromOnnx && isQuickToInfer(model))
            onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(), {true, 1});
        else if (!cameFromOnnx)
            warnings.push_back({.cause = "The file's types and shapes were not checked, since with so many subgraphs "
                                         "ONNX's checker would take minutes.",
                                .remedy = "Load the written file in your runtime."});
    } catch (const std::runtime_error &error) {
        std::string finding = error.what();
        std::ranges::replace(finding, '\n', ' ');
        finding = shortened(printable(finding), 600);
        if (irVersion > model.ir_version())
            return {uncheckedWarning(
                fmt::format("The file could not be checked: it has IR version {}, and the ONNX checker in Switchyard, "
                            "which knows up to {}, stopped at this: {}",
                            irVersion, model.ir_version(), finding))};
        throw Error("The ONNX model would be invalid, so it is not written: " + finding,
                    cameFromOnnx ? "Check the original with onnx.checker." : "Write a GraphDef instead.");
    }
    return warnings;
}

} // namespace switchyard
