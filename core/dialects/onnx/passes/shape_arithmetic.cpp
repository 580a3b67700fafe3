// Targets that are computed from sizes, where a constant would do. The arithmetic goes if nothing else uses it.

#include "core/dialects/onnx/passes/patterns.h"
#include "core/ops/sizes/value_sizes.h"

namespace switchyard::onnx_rules {
namespace {

/// The elements of input 1. Empty if it is a constant already.
Sizes computedTarget(const Peephole &at)
{
    const Value target = at.input(1);
    return target && !constantOf(target) && target.type().shape.rank() == 1 ? sizesOf(target).elements : Sizes();
}

} // namespace

bool fixReshapeTarget(Peephole &at)
{
    const Sizes wanted = computedTarget(at);
    const Sizes given = sizesOf(at.input(0)).dims;
    const bool allowsZero = at.node().attributeOr<int64_t>("allowzero", 0) != 0;
    Dims target;
    bool addsRest = false;
    bool mayHaveZero = false;
    for (size_t axis = 0; axis < wanted.size(); ++axis) {
        const Size &size = wanted[axis];
        const bool isCopied = (size == 0 && !allowsZero) || (axis < given.size() && size == given[axis]);
        if (size.number() && size != 0) {
            target.push_back(*size.number());
        } else if (isCopied) {
            target.push_back(0);
            mayHaveZero = mayHaveZero || axis >= given.size() || !isAtMost(1, given[axis]);
        } else {
            target.push_back(-1);
            addsRest = true;
        }
    }
    // Beside a size of 0, a -1 could stand for any number.
    if (target.empty() || std::ranges::count(target, -1) > 1 || (addsRest && mayHaveZero))
        return false;
    return at.restate(at.node().op, {at.input(0), integers(at, "shape", target)}, {},
                      "Each size of its target is a number, that of its input, or the one that is left over.");
}

bool fixExpandTarget(Peephole &at)
{
    const Sizes wanted = computedTarget(at);
    const Sizes given = sizesOf(at.input(0)).dims;
    Dims target;
    for (int axis = -static_cast<int>(wanted.size()); axis < 0; ++axis) {
        const Size &size = wanted.end()[axis];
        if (!size.number() && (-axis > std::ssize(given) || size != given.end()[axis]))
            return false;
        target.push_back(size.number().value_or(1));
    }
    return !target.empty()
           && at.restate(at.node().op, {at.input(0), integers(at, "shape", target)}, {},
                         "Each size of its target is a number, or that of its input.");
}

} // namespace switchyard::onnx_rules
