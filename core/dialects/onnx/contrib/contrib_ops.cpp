#include "core/dialects/onnx/contrib/contrib_ops.h"

#include "core/dialects/onnx/contrib/definition.h"
#include "core/dialects/onnx/contrib/input_dtypes.h"
#include "core/support/text.h"

namespace switchyard {
namespace {

using namespace contrib;

const std::map<std::string_view, Definition> &definitions()
{
    static const auto all = [] {
        std::map<std::string_view, Definition> byName;
        for (const auto family : {activationOps, attentionOps, blockQuantizedOps, expertOps, fusedOps, groupQueryOps,
                                  integerProductOps, normalizationOps, qLinearOps}) {
            for (const Definition &definition : family())
                byName.emplace(definition.name, definition);
        }
        return byName;
    }();
    return all;
}

/// Throws Inability if the node has an input or an attribute that its definition does not list.
const Definition &checkedDefinitionOf(const Node &node)
{
    const Definition &definition = definitions().at(node.op.name());
    const std::string listed = fmt::format(" {} ", definition.attributes);
    for (const auto &[name, value] : node.attributes) {
        // ONNX Runtime leaves those that start with an underscore to tools.
        if (!name.starts_with('_') && listed.find(" " + name + " ") == std::string::npos)
            failUnable("Switchyard cannot run {} with the attribute '{}'.", definition.name, nameTail(name, 60));
    }
    const int64_t count = std::ranges::count(definition.inputs, ' ') + 1;
    if (std::ssize(node.inputs) > count && !definition.inputs.ends_with("..."))
        failUnable("Switchyard cannot run {} with more than {}.", definition.name, counted(count, "input"));
    return definition;
}

void expandNode(Expansion &expansion)
{
    const Definition &definition = checkedDefinitionOf(expansion.node);
    Call call(expansion);
    const Terms outputs = definition.expand(call);
    if (expansion.node.outputCount() > std::ssize(outputs))
        failUnable("Switchyard cannot run {} with more than {}.", definition.name,
                   counted(std::ssize(outputs), "output"));
    call.setOutputs(outputs);
}

void inferNode(InferCall &call)
{
    try {
        inferByExpansion(call);
    } catch (const Error &error) {
        if (error.diagnostic().remedy != giveShapes)
            throw;
        for (int index = 0; index < call.outputCount(); ++index)
            call.output(index).dtype = call.dtype(checkedDefinitionOf(call.node()).typedBy);
    }
}

void evaluateNode(KernelCall &call)
{
    const auto kernel = checkedDefinitionOf(call.node()).kernel;
    requireAgreeingDTypes(call);
    (kernel ? kernel : evaluateByExpansion)(call);
}

bool always(const Node &, const Tensors &)
{
    return true;
}

} // namespace

bool isContribOp(OpId id)
{
    const auto found = definitions().find(id.name());
    return found != definitions().end() && found->second.domain == id.domain();
}

void addContribOps(OpRegistry &ops)
{
    for (const auto &[name, definition] : definitions())
        ops.add({.id = {definition.domain, name, 1},
                 .category = definition.category,
                 .infer = inferNode,
                 .evaluate = evaluateNode,
                 .expand = expandNode,
                 .isLeftToRuntime = always,
                 .inputNames = definition.inputs.ends_with("...") ? "" : definition.inputs});
    // It wrote this op before ONNX took it in, and still does into models of an earlier opset.
    Op early = *ops.find(onnxOp("LayerNormalization", 17));
    early.id = onnxOp("LayerNormalization", 1);
    early.isLeftToRuntime = always;
    ops.add(std::move(early));
}

} // namespace switchyard
