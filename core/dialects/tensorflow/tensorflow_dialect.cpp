#include "core/dialects/tensorflow/tensorflow_dialect.h"

#include "core/dialects/tensorflow/idioms/tensorflow_idioms.h"
#include "core/dialects/tensorflow/lowering/input_ranks.h"
#include "core/dialects/tensorflow/lowering/lower_to_onnx.h"
#include "core/dialects/tensorflow/lowering/mark_sequences.h"
#include "core/dialects/tensorflow/ops/arithmetic.h"
#include "core/dialects/tensorflow/ops/cudnn_ops.h"
#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/dialects/tensorflow/passes/drop_idle_dropout.h"
#include "core/dialects/tensorflow/passes/expose_state.h"
#include "core/dialects/tensorflow/passes/tensorflow_passes.h"
#include "core/dialects/tensorflow/recurrent/fuse_recurrences.h"
#include "core/dialects/tensorflow/recurrent/recurrence_op.h"
#include "core/ops/node_factory.h"
#include "core/ops/signatures.h"
#include "core/passes/flatten/fit.h"
#include "core/passes/flatten/runtime.h"

namespace switchyard {
namespace {

/// Lowering finds the ranks of inputs from their users, and a select of shapes would hide those.
bool declareRanksForFlattening(Graph &graph, PassContext &context)
{
    if (context.runtime->hasConditionals && context.fit.maxTrips.empty())
        return false;
    lowering::declareInputRanks(graph, context.report.warnings);
    return true;
}

class TensorFlowDialect : public Dialect {
public:
    TensorFlowDialect() : Dialect({.name = "TensorFlow"}) {}

    void addOps(OpRegistry &ops) const override
    {
        using namespace tensorflow_ops;
        for (const auto add : {addTensorFlowControlOps, addTensorFlowPureOps, addTensorFlowStateOps, addCudnnOps,
                               recurrent::addRecurrenceOp, addMeanings, addArithmeticRules})
            add(ops);
    }

    void setOp(const Graph &, Node &node, OpKind kind) const override
    {
        static const std::map<OpKind, std::string_view> names = {
            {Role::Input, "Placeholder"}, {Role::Constant, "Const"},    {Role::Identity, "Identity"},
            {Role::NoOp, "NoOp"},         {Role::Enter, "Enter"},       {Role::If, "If"},
            {Role::Case, "Case"},         {Role::Loop, "While"},        {Meaning::Not, "LogicalNot"},
            {Meaning::Assert, "Assert"},  {Meaning::ShapeOf, "Shape"},  {Meaning::Gather, "Gather"},
            {Meaning::Less, "Less"},      {Meaning::And, "LogicalAnd"}, {Meaning::Or, "LogicalOr"},
            {Meaning::Equal, "Equal"},    {Meaning::Add, "AddV2"},      {Meaning::Subtract, "Sub"},
            {Meaning::Multiply, "Mul"}};
        setTensorFlowOp(node, names.at(kind));
    }

    /// A scalar is true unless it is zero or "", and any other tensor unless it is empty.
    bool isTrue(const Tensor &predicate) const override
    {
        if (predicate.rank() > 0)
            return predicate.size() > 0;
        if (predicate.dtype() == DType::Bool)
            return predicate.values<bool>()[0];
        if (predicate.dtype() == DType::String)
            return !predicate.values<std::string>()[0].empty();
        return predicate.toDouble() != 0;
    }

    Value appendUnusedHandle(Graph &graph, Region &region, Value real) const override
    {
        const auto add = [&](Node &node) {
            node.origins = real.node->origins;
            region.append(node);
            return node.output();
        };
        const std::string name = real.node->name + "/unused";
        const auto integer = [&](int32_t value) { return add(makeConstant(graph, name, Tensor::scalar(value))); };
        const ValueType type = real.type();
        const DType element = type.elementDType == DType::Unknown ? DType::Float32 : type.elementDType;
        if (type.dtype == DType::Resource)
            return add(makeTensorFlowNode(graph, "TensorArrayV3", name, {integer(0)}, {{"dtype", element}}));
        return add(makeTensorFlowNode(graph, "EmptyTensorList", name, {integer(-1), integer(-1)},
                                      {{"element_dtype", element}}));
    }

    void chooseDefaultOutputs(Graph &graph) const override { chooseEndsAsOutputs(graph); }

    const std::vector<Pass> &passes(PassSlot slot) const override
    {
        static const std::map<PassSlot, std::vector<Pass>> lists = {
            {PassSlot::EachRound, {{"freeze variables", freezeVariables}, {"drop idle dropout", dropIdleDropout}}},
            {PassSlot::Finishing, {{"refs to resources", refsToResources}}},
            {PassSlot::BeforeFlattening, {{"expose state", exposeState}}},
            {PassSlot::AfterFlattening, {}},
            {PassSlot::ToOnnx,
             {{"fuse recurrent layers", fuseRecurrences},
              {"declare ranks", declareRanksForFlattening},
              {"mark sequences", markSequences},
              {"fit", fitBeforeLowering},
              {"lower to ONNX", lowerToOnnx},
              {"fit what was lowered", fitAfterLowering},
              {"refuse misfits", refuseMisfits}}}};
        return lists.at(slot);
    }

    const Idioms &idioms() const override { return tensorFlowIdioms(); }

    bool lowersToOnnx(OpId op) const override { return hasOnnxLowering(op); }
};

} // namespace

const Dialect &tensorFlowDialect()
{
    static const TensorFlowDialect dialect;
    return dialect;
}

void addOps(OpRegistry &ops, OpNames names, Op op)
{
    for (const std::string_view name : names) {
        op.id = tensorFlowOp(name);
        ops.add(op);
    }
}

void setTensorFlowOp(Node &node, std::string_view opName)
{
    node.op = tensorFlowOp(opName);
    node.signature = findSignature(opName);
    SWITCHYARD_ASSERT(node.signature);
}

Node &makeControlNode(Graph &graph, std::string_view opName, std::string name)
{
    Node &node = graph.makeNode(OpId::parameter(), std::move(name));
    setTensorFlowOp(node, opName);
    return node;
}

Node &makeTensorFlowNode(Graph &graph, std::string_view opName, std::string name, const Values &inputs,
                         Attributes attributes)
{
    Node &node = makeControlNode(graph, opName, std::move(name));
    node.inputs.assign(inputs.begin(), inputs.end());
    node.attributes = std::move(attributes);
    applySignature(node);
    return node;
}

} // namespace switchyard
