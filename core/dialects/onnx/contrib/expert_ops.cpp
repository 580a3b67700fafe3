// A mixture of experts: each token goes through the few two-layer networks that its router scores highest.

#include "core/dialects/onnx/contrib/definition.h"
#include "core/support/text.h"

namespace switchyard::contrib {
namespace {

/// Along axis 1, gates and values take turns.
Term swiGlu(const Call &call, Term x)
{
    const Node &node = call.node();
    if (intOr(node, "swiglu_fusion", 0) != 1)
        failUnable("Switchyard can run MoE with swiglu only if 'swiglu_fusion' is 1.");
    const auto everyOther = [&x](int64_t start) {
        return op("Slice", {x, x.ints({start}), x.ints({INT64_MAX}), x.ints({1}), x.ints({2})});
    };
    Term gate = everyOther(0);
    Term value = everyOther(1);
    if (node.findAttribute("swiglu_limit")) {
        const auto limit = node.attribute<float>("swiglu_limit");
        gate = minimum(gate, limit);
        value = maximum(minimum(value, limit), -limit);
    }
    return gate * op("Sigmoid", {gate * floatOr(node, "activation_alpha", 1)})
           * (value + floatOr(node, "activation_beta", 0));
}

Term expertActivation(const Call &call, Term x)
{
    const std::string kind = textOr(call.node(), "activation_type", "relu");
    if (kind == "relu")
        return op("Relu", {x});
    if (kind == "gelu")
        return op("Gelu", {x}, {{"approximate", std::string("tanh")}});
    if (kind == "silu")
        return x * op("Sigmoid", {x});
    if (kind != "swiglu" && kind != "identity")
        failUnable("Switchyard cannot run MoE with the activation '{}'.", nameTail(kind, 60));
    return kind == "swiglu" ? swiGlu(call, x) : x;
}

/// Applies the weights in input `index`, and the bias after them, to features that lie along the last axis but one.
Term layer(const Call &call, int index, Term x)
{
    const Term y = op("MatMul", {widened(call.shaped(index, {anySize, anySize, anySize})), x});
    return call[index + 1] ? y + unsqueeze(widened(call.shaped(index + 1, {anySize, anySize})), {2}) : y;
}

/// Every expert works on every token, and the chosen results are picked afterwards.
Terms mixtureOfExperts(const Call &call)
{
    call.refuseFlag("use_sparse_mixer");
    const Term x = call.wide(0);
    const Term width = dimOf(x, -1);
    const Term columns = transpose(op("Flatten", {x}, {{"axis", int64_t{-1}}}), {1, 0});
    const Term results = transpose(layer(call, 4, expertActivation(call, layer(call, 2, columns))), {2, 0, 1});

    // Of experts with equal scores ONNX Runtime takes the last, and TopK the first.
    const Term scores = op("Softmax", {widened(call.shaped(1, {anySize, call.input(2).shape().dim(0)}))});
    const Term reversed = op("Slice", {scores, x.ints({-1}), x.ints({INT64_MIN}), x.ints({1}), x.ints({-1})});
    const Terms best = opWithOutputs(2, "TopK", {reversed, x.ints({countOf(call.node(), "k", 1)})});
    const Term experts = expand(unsqueeze(dimOf(scores, 1) - 1 - best[1], {2}), {1, 1, width});
    const Term shares =
        call.flag("normalize_routing_weights") ? best[0] / reduce("ReduceSum", best[0], {1}, true) : best[0];

    const Term chosen = op("GatherElements", {results, experts}, {{"axis", int64_t{1}}});
    return {call.narrowed(reshape(reduce("ReduceSum", chosen * unsqueeze(shares, {2}), {1}), {shapeOf(x)}))};
}

} // namespace

Definitions expertOps()
{
    return {{"MoE", Category::Network,
             "input router_probs fc1_experts_weights fc1_experts_bias fc2_experts_weights fc2_experts_bias",
             "activation_alpha activation_beta activation_type k normalize_routing_weights swiglu_fusion swiglu_limit "
             "use_sparse_mixer",
             mixtureOfExperts}};
}

} // namespace switchyard::contrib
