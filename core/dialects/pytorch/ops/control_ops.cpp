#include "core/dialects/pytorch/ops/control_ops.h"

#include "core/dialects/pytorch/ops/definitions.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/graph_edit.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/ops/node_factory.h"
#include "core/ops/signatures.h"
#include "core/tensor/axes.h"

namespace switchyard::pytorch {
namespace {

/// A map is a scan that carries nothing.
LoopForm formOfScan(const Node &scan)
{
    const auto scannedCount = static_cast<int>(scan.attribute<int64_t>(scannedCountAttribute));
    return {.loop = &scan,
            .body = scan.regions.at(0),
            .carriedCount = static_cast<int>(scan.inputs.size()) - scannedCount,
            .scannedCount = scannedCount,
            .scanAxis = [](const Node &, bool, int) { return ScanAxis(); },
            .hasFixedLayout = true};
}

void inferScannedRows(InferCall &call)
{
    const LoopForm form = loopForm(call.node());
    for (int index = form.carriedCount; index < call.inputCount(); ++index) {
        const Shape &whole = call.shape(index);
        form.body->parameters[index]->outputs[0] = {
            call.dtype(index), whole.rank() > 0 ? Shape(math::dimsFrom(whole.dims(), 1)) : Shape()};
    }
}

void inferStackedRows(InferCall &call)
{
    const LoopForm form = loopForm(call.node());
    int64_t length = unknownDim;
    for (int index = form.carriedCount; index < call.inputCount(); ++index)
        length = math::sameDim(length, call.shape(index).dim(0));
    for (int index = form.carriedCount; index < call.outputCount(); ++index) {
        const ValueType &row = form.next(index).type();
        call.output(index) = {row.dtype,
                              row.shape.hasRank() ? Shape(math::joinDims({length}, row.shape.dims())) : Shape()};
    }
}

} // namespace

void addControlOps(OpRegistry &ops)
{
    ops.add({.id = {higherOrderDomain, "cond"}, .category = Category::Control, .role = Role::If});
    ops.add({.id = {higherOrderDomain, "while_loop"},
             .category = Category::Control,
             .role = Role::Loop,
             .loopForm = ops.find(tensorFlowOp("While"))->loopForm});
    for (const std::string_view name : {"scan", "map_impl"})
        ops.add({.id = {higherOrderDomain, name},
                 .category = Category::Control,
                 .role = Role::Loop,
                 .infer = inferStackedRows,
                 .inferParameters = inferScannedRows,
                 .loopForm = formOfScan});
}

bool restateAssertions(Graph &graph, PassContext &)
{
    GraphEdit edit(graph);
    for (Node *node : nodesWithin(graph.root())) {
        if (node->op.domain() != atenDomain || meaningOf(*node) != Meaning::Assert)
            continue;
        Node &message = makeConstant(graph, node->name + "/message",
                                     Tensor::scalar(node->attributeOr<std::string>("assert_msg", "")));
        message.origins = node->origins;
        edit.insertBefore(*node, message);
        Value holds = node->inputs.at(0);
        if (holds.type().dtype != DType::Bool) {
            Node &truth = makeTensorFlowNode(graph, "Cast", node->name + "/truth", {holds}, {{"DstT", DType::Bool}});
            truth.origins = node->origins;
            holds = edit.insertBefore(*node, truth).output();
        }
        setTensorFlowOp(*node, "Assert");
        node->inputs = {holds, message.output()};
        node->attributes = {};
        applySignature(*node);
    }
    return edit.commit();
}

} // namespace switchyard::pytorch
