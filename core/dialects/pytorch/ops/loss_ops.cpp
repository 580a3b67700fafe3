#include "core/dialects/pytorch/ops/vocabulary.h"

namespace switchyard::pytorch {
namespace {

/// A mean is taken over `total`, or else over the elements.
Term reducedLoss(A a, Term losses, Term total = {})
{
    const int64_t reduction = a.integer("reduction");
    if (reduction == 0)
        return losses;
    const Term sum = reduceAll("ReduceSum", losses);
    return reduction == 2 ? sum : sum / (total ? total : cast(sizeOf(losses), sum.dtype()));
}

Term weighted(A a, Term losses)
{
    return a.has("weight") ? losses * a.real("weight") : losses;
}

Term lossOfDistance(A a)
{
    const Term distance = abs(a.real("self") - a.real("target"));
    if (a.op() == "mse_loss")
        return distance * distance;
    const double bound = a.op() == "l1_loss" ? 0 : a.number(a.op() == "huber_loss" ? "delta" : "beta");
    if (bound == 0)
        return distance;
    const Term smooth = where(distance < bound, distance * distance * (0.5 / bound), distance - 0.5 * bound);
    return a.op() == "huber_loss" ? smooth * bound : smooth;
}

int classAxisOf(Term scores)
{
    return scores.rank() == 1 ? 0 : 1;
}

Term weightedByClass(A a, Term logarithms)
{
    return a.has("weight") ? logarithms * along(a.real("weight"), classAxisOf(logarithms), logarithms.rank())
                           : logarithms;
}

/// The loss and the total weight, for targets that are the numbers of classes.
Terms lossOfClasses(A a, Term logarithms, double smoothing)
{
    const int64_t axis = classAxisOf(logarithms);
    const Term target = axis == 0 ? asScalar(asInt64(a["target"])) : asInt64(a["target"]);
    const Term counts = ~equal(target, a["ignore_index"]);
    const Term classCount = dimOf(logarithms, axis);
    // ONNX would count a negative class from the end, so it becomes one that fails.
    const Term classes = where(counts, where(target < 0, classCount, target), 0);
    const Term terms = weightedByClass(a, logarithms);
    Term losses = -squeeze(op("GatherElements", {terms, unsqueeze(classes, {axis})}, {{"axis", axis}}), {axis});
    if (smoothing > 0)
        losses = losses * (1 - smoothing) - reduce("ReduceMean", terms, {axis}) * smoothing;
    const Term weights = a.has("weight") ? gather(a.real("weight"), classes) : logarithms.like(1);
    const Term total = reduceAll("ReduceSum", where(counts, weights, 0));
    const bool givesNoTotal = axis == 1 && a.integer("reduction") == 0;
    return {reducedLoss(a, where(counts, losses, 0), total), givesNoTotal ? total.like(0) : total};
}

Term crossEntropy(A a)
{
    const Term scores = a.real("self");
    const int64_t axis = classAxisOf(scores);
    const Term logarithms = op("LogSoftmax", {scores}, {{"axis", axis}});
    const double smoothing = a.number("label_smoothing");
    if (!isFloat(a["target"].dtype()))
        return lossOfClasses(a, logarithms, smoothing)[0];
    const Term shares = a.real("target") * (1 - smoothing) + smoothing / cast(dimOf(scores, axis), scores.dtype());
    return reducedLoss(a, -reduce("ReduceSum", weightedByClass(a, logarithms) * shares, {axis}));
}

} // namespace

void defineLosses(const Family &ops)
{
    ops.add("mse_loss l1_loss smooth_l1_loss huber_loss", "self target reduction=1 beta=1 delta=1",
            [](A a) { return reducedLoss(a, lossOfDistance(a)); });
    ops.add("binary_cross_entropy", "self target weight reduction=1", [](A a) {
        constexpr double lowestLogarithm = -100;
        const Term x = a.real("self");
        const Term target = a.real("target");
        return reducedLoss(a, weighted(a, (target - 1) * maximum(log1p(-x), lowestLogarithm)
                                              - target * maximum(op("Log", {x}), lowestLogarithm)));
    });
    ops.add("binary_cross_entropy_with_logits", "self target weight pos_weight reduction=1", [](A a) {
        const Term x = a.real("self");
        const Term target = a.real("target");
        const Term surprise =
            a.has("pos_weight") ? softplus(-x) * ((a.real("pos_weight") - 1) * target + 1) : softplus(-x);
        return reducedLoss(a, weighted(a, (1 - target) * x + surprise));
    });
    ops.add("kl_div", "self target reduction=1 log_target=0", [](A a) {
        const Term target = a.real("target");
        if (a.flag("log_target"))
            return reducedLoss(a, op("Exp", {target}) * (target - a.real("self")));
        return reducedLoss(a, where(equal(target, 0), 0, target * op("Log", {target})) - target * a.real("self"));
    });
    constexpr Traits byClass = {.hazards = unknownHazards};
    ops.add("nll_loss nll_loss_nd nll_loss2d nll_loss_forward nll_loss2d_forward",
            "self target weight reduction=1 ignore_index=-100", byClass,
            [](A a) { return lossOfClasses(a, a.real("self"), 0); });
    ops.add("cross_entropy_loss", "self target weight reduction=1 ignore_index=-100 label_smoothing=0", byClass,
            crossEntropy);
}

} // namespace switchyard::pytorch
