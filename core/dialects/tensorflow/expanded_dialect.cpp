#include "core/dialects/tensorflow/expanded_dialect.h"

#include "core/dialects/tensorflow/recurrent/fuse_recurrences.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/graph_edit.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/ops/node_factory.h"
#include "core/tensor/tensor_text.h"

#include <climits>

namespace switchyard {
namespace {

/// TensorFlow takes any vector that is not empty for true, so its passes may only meet predicates that are scalars.
bool makePredicatesScalar(Graph &graph, PassContext &)
{
    GraphEdit edit(graph);
    bool hasChanged = false;
    for (Node *node : nodesWithin(graph.root())) {
        Region *condition = loopForm(*node).condition;
        if (!condition && roleOf(*node) != Role::If)
            continue;
        Value &predicate = condition ? condition->results[0] : node->inputs[0];
        if (predicate.type().shape.rank() == 0)
            continue;
        Node &noDims = makeConstant(graph, node->name + "/predicate/shape", Tensor::zeros(DType::Int32, {0}));
        Node &scalar = makeTensorFlowNode(graph, "Reshape", node->name + "/predicate", {predicate, noDims.output()});
        scalar.outputs[0].shape = Shape::scalar();
        for (Node *added : {&noDims, &scalar}) {
            added->origins = node->origins;
            if (condition)
                condition->append(*added);
            else
                edit.insertBefore(*node, *added);
        }
        predicate = scalar.output();
        hasChanged = true;
    }
    edit.commit();
    return hasChanged;
}

} // namespace

ExpandedDialect::ExpandedDialect(std::string_view name, std::vector<Pass> ownPasses)
    : Dialect({.name = name, .allowsAbsentInputs = true, .lastCheckedVersion = INT_MAX})
{
    ownPasses.push_back({"make predicates scalar", makePredicatesScalar});
    m_passes[PassSlot::EachRound] = std::move(ownPasses);
    // Fusing knows a recurrent layer only by TensorFlow's own ops.
    const auto applies = [](const Pass &pass) { return pass.run != fuseRecurrences; };
    for (const PassSlot slot : {PassSlot::EachRound, PassSlot::Finishing, PassSlot::BeforeFlattening,
                                PassSlot::AfterFlattening, PassSlot::ToOnnx})
        std::ranges::copy_if(tensorFlowDialect().passes(slot), std::back_inserter(m_passes[slot]), applies);
}

void ExpandedDialect::setOp(const Graph &graph, Node &node, OpKind kind) const
{
    tensorFlowDialect().setOp(graph, node, kind);
}

const Idioms &ExpandedDialect::idioms() const
{
    return tensorFlowDialect().idioms();
}

bool ExpandedDialect::isTrue(const Tensor &predicate) const
{
    if (predicate.size() != 1)
        throw Error("The condition must hold one element, but is " + typeText(predicate.dtype(), predicate.dims())
                    + ".");
    return predicate.toDouble() != 0;
}

bool ExpandedDialect::lowersToOnnx(OpId op) const
{
    if (op.domain() == tensorFlowDomain)
        return tensorFlowDialect().lowersToOnnx(op);
    return lookUpOp(op).expand || lookUpOp(op).role != Role::Plain;
}

} // namespace switchyard
