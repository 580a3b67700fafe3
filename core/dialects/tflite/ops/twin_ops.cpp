#include "core/dialects/tflite/ops/twin_ops.h"

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/dialects/tflite/tflite_dialect.h"
#include "core/graph/walk.h"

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

} // namespace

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
        if (const std::string_view twin = node->signature ? twinOf(node->op) : ""; !twin.empty()) {
            setTensorFlowOp(*node, twin);
            hasChanged = true;
        }
    }
    return hasChanged;
}

} // namespace switchyard::tflite
