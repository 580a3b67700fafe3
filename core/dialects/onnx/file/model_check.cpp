#include "core/dialects/onnx/file/file_details.h"
#include "core/dialects/onnx/file/model_builder.h"
#include "core/dialects/onnx/file/onnx_reader.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/onnx/signature_table.h"
#include "core/graph/walk.h"
#include "core/ops/infer_call.h"
#include "core/support/inability.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace switchyard {
namespace {

[[noreturn]] void refuse(const Diagnostic &fault, bool cameFromOnnx)
{
    throw Error({.node = fault.node,
                 .cause = "The ONNX model would be invalid, so it is not written: " + fault.cause,
                 .remedy = cameFromOnnx ? "Check the original with onnx.checker." : "Write a GraphDef instead."});
}

/// Why a node's type rule rejects the shapes of its inputs; "" if it does not.
std::string findShapeConflict(const Node &node)
{
    // Inference forgets the shapes of a node whose rule fails.
    const auto hasRank = [](const ValueType &type) { return type.shape.hasRank(); };
    // An op that --partial has kept may have lost attributes that ONNX has no kind for.
    if (node.op.domain() != onnxDomain || roleOf(node) != Role::Plain || !opOf(node).infer
        || std::ranges::any_of(node.outputs, hasRank))
        return {};
    Node copy = node;
    const std::vector<const KnownValue *> inputs(node.inputs.size());
    std::vector<KnownValue> outputs(node.outputCount());
    try {
        InferCall call(copy, inputs, outputs);
        opOf(node).infer(call);
    } catch (const Inability &) {
        return {};
    } catch (const Error &error) {
        return error.diagnostic().cause;
    }
    return {};
}

/// A pinned shape may not fit the input's default, and ONNX Runtime then refuses the model.
void requireDefaultsToFit(const Graph &graph)
{
    for (const GraphInput &input : graph.inputs) {
        const Shape &shape = input.node->outputs[0].shape;
        const Tensor *usual = input.node->inputs.empty() ? nullptr : constantOf(*input.node->inputs[0].node);
        if (usual && !meetShapes(usual->dims(), shape))
            throw Error(
                {.node = input.name,
                 .cause = fmt::format("Its default value has the shape {}, which {} does not fit.",
                                      toString(Shape(usual->dims())), toString(shape)),
                 .remedy = Remedy("Give it a value of that shape with {}.", {Setting::Pin, {input.name}, "VALUE"})});
    }
}

} // namespace

Diagnostics checkOnnxModel(const Graph &graph, const onnx::ModelProto &model, DetachedWeights weights)
{
    const bool cameFromOnnx = dynamic_cast<const OnnxDetails *>(graph.fileDetails.get()) != nullptr;
    requireDefaultsToFit(graph);
    // With an owner, the weights are borrowed and not copied. They outlive this call.
    weights.owner = std::make_shared<char>();
    ModelFolder noFolder({});
    const ModelFile again = importOnnx(model, weights, noFolder, INT32_MAX);
    if (!again.faults.empty() || !again.warnings.empty())
        refuse(again.faults.empty() ? again.warnings[0] : again.faults[0].diagnostic, cameFromOnnx);

    std::set<std::string> unchecked;
    for (const Node *node : nodesWithin(graph.root())) {
        const bool isUnknown = !isKnown(*node) && !findOnnxSignature(node->op);
        if (cameFromOnnx) {
            if (isUnknown && graph.opset <= lastCheckedOpset)
                unchecked.insert(node->op.name());
        } else if (isUnknown && node->op.domain() == onnxDomain) {
            refuse({.node = node->name, .cause = fmt::format("ONNX has no op '{}'.", node->op.name())}, false);
        } else if (const std::string conflict = findShapeConflict(*node); !conflict.empty()) {
            // TensorFlow loads such a graph, and fails only if the node runs.
            refuse({.node = node->name, .cause = conflict}, false);
        }
    }
    if (unchecked.empty())
        return {};
    const std::vector<std::string> names(unchecked.begin(), unchecked.end());
    return {{.cause = fmt::format("Switchyard does not know {}, so those nodes were not checked.", quotedList(names)),
             .remedy = "Load the written file in the runtime that has those ops."}};
}

} // namespace switchyard
