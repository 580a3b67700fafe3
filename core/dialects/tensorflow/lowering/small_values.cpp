#include "core/dialects/tensorflow/lowering/uses.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"

#include <cmath>
#include <set>

namespace switchyard::lowering {
namespace {

enum class Effect {
    Absorbs, ///< The error stays as small, beside numbers of an ordinary size.
    Passes,  ///< Small numbers come out as small numbers.
    Gates,   ///< They scale another tensor.
    Exposes, ///< The error decides the result.
    Unknown,
};

/// The magnitude of a binary op's other operand, if that is one constant number.
std::optional<double> otherNumber(const Use &use)
{
    const Tensor *other = constantOf(*use.node->inputs[1 - use.index].node);
    return other && other->size() == 1 ? std::optional(std::abs(other->toDouble())) : std::nullopt;
}

Effect effectOf(const Use &use)
{
    // Within this factor of 1, a constant neither magnifies the error nor is of its size.
    constexpr double ordinary = 1000;
    const Node &node = *use.node;
    if (isOneOf(node, {"Log", "Xlogy", "Sqrt", "Rsqrt", "Pow", "Reciprocal", "Inv", "ArgMax", "ArgMin", "TopKV2"}))
        return Effect::Exposes;
    if (isOneOf(node, {"RealDiv", "Div", "DivNoNan"}))
        return use.index == 1 ? Effect::Exposes : Effect::Unknown;
    if (isOneOf(node, {"Mul"}))
        return !otherNumber(use) ? Effect::Gates : *otherNumber(use) > ordinary ? Effect::Exposes : Effect::Passes;
    if (isOneOf(node, {"Add", "AddV2", "Sub"}))
        return otherNumber(use) && *otherNumber(use) < 1 / ordinary ? Effect::Passes : Effect::Absorbs;
    if (isOneOf(node, {"Less", "LessEqual", "Greater", "GreaterEqual"}))
        return otherNumber(use) >= 1 / ordinary ? Effect::Absorbs : Effect::Unknown;
    if (isOneOf(node, {"Shape", "Size", "Rank", "ZerosLike", "OnesLike", "Round", "SigmoidGrad"})
        || opOf(node).category == Category::Network)
        return Effect::Absorbs;
    const bool passes = roleOf(node) == Role::Identity || opOf(node).copiesFrom
                        || isOneOf(node, {"Cast", "Neg", "Abs", "Square", "Maximum", "Minimum", "ClipByValue", "Select",
                                          "SelectV2", "Sum", "Mean", "Max", "Min", "Prod", "Cumsum", "Cumprod"});
    return passes ? Effect::Passes : Effect::Unknown;
}

} // namespace

bool needsSmallDigits(Value value, const Uses &uses)
{
    // A gate's product is an ordinary activation, so past one only an op that is known to expose the error counts.
    std::vector<std::pair<Value, bool>> pending = {{value, false}};
    std::set<std::pair<uint64_t, bool>> seen;
    while (!pending.empty()) {
        const auto [next, isGated] = pending.back();
        pending.pop_back();
        if (!seen.emplace(keyOf(next), isGated).second)
            continue;
        for (const Use &use : uses.of(next)) {
            const Node *owner = use.region->owner;
            if (!use.node && owner && isConditional(roleOf(*owner))) {
                pending.emplace_back(owner->output(use.index), isGated);
                continue;
            }
            const Effect effect = use.node ? effectOf(use) : owner ? Effect::Unknown : Effect::Absorbs;
            if (effect == Effect::Exposes || (effect == Effect::Unknown && !isGated))
                return true;
            for (int i = 0; (effect == Effect::Passes || effect == Effect::Gates) && i < use.node->outputCount(); ++i)
                pending.emplace_back(use.node->output(i), isGated || effect == Effect::Gates);
        }
    }
    return false;
}

} // namespace switchyard::lowering
