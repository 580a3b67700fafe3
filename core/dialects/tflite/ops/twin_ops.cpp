#include "core/dialects/tflite/ops/twin_ops.h"

#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/dialects/tflite/ops/definition.h"
#include "core/dialects/tflite/tflite_dialect.h"
#include "core/graph/walk.h"
#include "core/ops/signatures.h"

namespace switchyard::tflite {
namespace {

constexpr std::pair<std::string_view, std::string_view> twins[] = {{"VAR_HANDLE", "VarHandleOp"},
                                                                   {"READ_VARIABLE", "ReadVariableOp"},
                                                                   {"ASSIGN_VARIABLE", "AssignVariableOp"},
                                                                   {"HASHTABLE", "HashTableV2"},
                                                                   {"HASHTABLE_FIND", "LookupTableFindV2"},
                                                                   {"HASHTABLE_IMPORT", "LookupTableImportV2"},
                                                                   {"HASHTABLE_SIZE", "LookupTableSizeV2"},
                                                                   {"RANDOM_UNIFORM", "RandomUniform"},
                                                                   {"RANDOM_STANDARD_NORMAL", "RandomStandardNormal"},
                                                                   {"MULTINOMIAL", "Multinomial"},
                                                                   {"RFFT2D", "RFFT2D"},
                                                                   {"REAL", "Real"},
                                                                   {"IMAG", "Imag"},
                                                                   {"COMPLEX_ABS", "ComplexAbs"},
                                                                   {"BITCAST", "Bitcast"}};

/// TensorFlow's kernels tell the kinds of variable and of table apart by the op's name.
void openResource(KernelCall &call)
{
    Node twin = call.node();
    twin.op = tensorFlowOp(twinOf(twin.op));
    Tensor handle;
    KernelCall asTwin(twin, {}, {&handle, 1}, &call.context());
    opOf(twin).evaluate(asTwin);
    call.setOutput(0, std::move(handle));
}

/// TensorFlow's op for a node that computes with complex numbers, and does more than move them; "" for any other.
std::string_view complexTwinOf(const Node &node)
{
    const Definition *definition = node.op == OpId(domain, node.op.name()) && lowering::touchesComplex(node)
                                       ? Definitions::instance().find(node.op.name())
                                       : nullptr;
    if (!definition || !definition->namesake || definition->namesake->domain() != tensorFlowDomain
        || opOf(node).copiesFrom)
        return {};
    return definition->namesake->name();
}

} // namespace

void applyTensorFlowSignature(Node &node, std::string_view opName)
{
    if (std::ranges::count(node.inputs, Value()) > 0)
        throw Error("One of its inputs is missing.");
    const OpSignature &signature = *findSignature(opName);
    const std::string typeAttribute = signature.outputs.empty() ? "" : signature.outputs[0].typeAttribute;
    if (!typeAttribute.empty() && !node.attributes.find(typeAttribute) && !node.outputs.empty())
        node.attributes.set(typeAttribute, node.outputs[0].dtype);
    Node typed = node;
    setTensorFlowOp(typed, opName);
    applySignature(typed);
    if (!std::ranges::equal(typed.outputs, node.outputs, {}, &ValueType::dtype, &ValueType::dtype))
        throw Error("Its outputs are not those that the op gives.");
    node.signature = typed.signature;
    node.attributes = typed.attributes;
}

void addTwinOps(OpRegistry &ops)
{
    for (const auto &[name, twin] : twins) {
        Op op = *ops.find(tensorFlowOp(twin));
        op.id = {domain, name};
        op.title = {};
        ops.add(std::move(op));
    }
    ops.describe({"VAR_HANDLE", "HASHTABLE"}, &Op::evaluate, openResource);
}

std::string_view twinOf(OpId op)
{
    const auto *found = std::ranges::find_if(twins, [op](const auto &pair) { return pair.first == op.name(); });
    return found != std::end(twins) && op.domain() == domain ? found->second : "";
}

bool restateTwins(Graph &graph, PassContext &)
{
    bool hasChanged = false;
    for (Node *node : nodesWithin(graph.root())) {
        const std::string_view twin = node->signature ? twinOf(node->op) : complexTwinOf(*node);
        if (twin.empty())
            continue;
        if (!node->signature)
            applyTensorFlowSignature(*node, twin);
        setTensorFlowOp(*node, twin);
        hasChanged = true;
    }
    return hasChanged;
}

} // namespace switchyard::tflite
