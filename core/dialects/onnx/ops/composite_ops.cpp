// Ops that are defined by expansion, and so have no kernel or type rule of their own.

#include "core/dialects/onnx/ops/expansions.h"

namespace switchyard::onnx_ops {
namespace {

using namespace lowering;

/// Adds an op of one input, whose formula takes that widened, and the node.
template <class Formula>
void addFormula(OpRegistry &ops, std::string_view name, int firstOpset, Category category, Formula)
{
    ops.add(expandedOp(onnxOp(name, firstOpset), category, [](const ExpansionCall &call) {
        return cast(Formula()(widened(call.input(0)), call.node()), call.input(0).dtype());
    }));
}

void addCompositeActivations(OpRegistry &ops)
{
    using enum Category;
    addFormula(ops, "HardSwish", 14, Activation,
               [](Term x, const Node &) { return x * minimum(op("Relu", {x * (1.0 / 6) + 0.5}), 1); });
    addFormula(ops, "Mish", 18, Activation, [](Term x, const Node &) { return x * op("Tanh", {op("Softplus", {x})}); });
    addFormula(ops, "Swish", 24, Activation,
               [](Term x, const Node &node) { return x * op("Sigmoid", {x * floatOr(node, "alpha", 1)}); });
    addFormula(ops, "Shrink", 9, Activation, [](Term x, const Node &node) {
        return where(abs(x) > floatOr(node, "lambd", 0.5F), x - op("Sign", {x}) * floatOr(node, "bias", 0), 0);
    });
}

void addCompositeNormalizations(OpRegistry &ops)
{
    addFormula(ops, "LpNormalization", 1, Category::Network, [](Term x, const Node &node) {
        const Term norms =
            reduce(intOr(node, "p", 2) == 1 ? "ReduceL1" : "ReduceL2", x, {intOr(node, "axis", -1)}, true);
        return where(equal(norms, 0), 0, x / norms);
    });
    addFormula(ops, "MeanVarianceNormalization", 9, Category::Network, [](Term x, const Node &node) {
        const Dims axes = intsOr(node, "axes", {0, 2, 3});
        const Term centred = x - reduce("ReduceMean", x, axes, true);
        return centred / (op("Sqrt", {reduce("ReduceMean", centred * centred, axes, true)}) + 1e-9);
    });
}

/// `logarithms` has the classes along axis 1.
Term likelihoodLoss(const ExpansionCall &call, Term logarithms)
{
    const Term labels = asInt64(call.input(1));
    // GatherElements would take too few labels without complaint.
    if (labels.shape().hasRank() && logarithms.shape().hasRank())
        sameDims(labels.shape().dims(), withoutAxis(logarithms.shape().dims(), 1));
    const Term isIgnored = equal(labels, labels.integer(intOr(call.node(), "ignore_index", INT64_MIN)));
    const Term classes = where(isIgnored, 0, labels);
    const Term picked =
        widened(squeeze(op("GatherElements", {logarithms, unsqueeze(classes, {1})}, {{"axis", 1}}), {1}));
    const Term weights = where(isIgnored, 0, call[2] ? widened(gather(call[2], classes)) : picked.like(1));
    const Term losses = where(equal(weights, 0), 0, 0 - picked * weights);
    const std::string reduction = textOr(call.node(), "reduction", "mean");
    const Term total = reduction == "none" ? losses : reduceAll("ReduceSum", losses);
    const bool isMean = reduction != "none" && reduction != "sum";
    return cast(isMean ? total / reduceAll("ReduceSum", weights) : total, logarithms.dtype());
}

void addLosses(OpRegistry &ops)
{
    ops.add(expandedOp(onnxOp("NegativeLogLikelihoodLoss", 12), Category::Network,
                       [](const ExpansionCall &call) { return likelihoodLoss(call, call.input(0)); }));
    ops.add(expandedOp(onnxOp("SoftmaxCrossEntropyLoss", 12), Category::Network, [](const ExpansionCall &call) {
        const Term logarithms = op("LogSoftmax", {call.input(0)}, {{"axis", 1}});
        return Terms{likelihoodLoss(call, logarithms), logarithms};
    }));
}

} // namespace

void addCompositeOps(OpRegistry &ops)
{
    addCompositeActivations(ops);
    addCompositeNormalizations(ops);
    addLosses(ops);
}

} // namespace switchyard::onnx_ops
