// Forms that mean the right thing, but on which ONNX Runtime 1.24 may fail once the graph around them has changed.

#include "core/dialects/onnx/passes/patterns.h"
#include "core/ops/sizes/value_sizes.h"

namespace switchyard::onnx_rules {
namespace {

constexpr int firstOpsetWithWhere = 9;

/// The Reshape that has this node's output for its target, if nothing else uses that and a 0 in it copies.
const Node *soleReshapeBy(const Peephole &at)
{
    const auto users = at.usersOf(at.output());
    const Node *reshape = users.size() == 1 && users[0] ? madeBy(users[0]->output(), {"Reshape"}) : nullptr;
    const bool fits = reshape && inputOf(*reshape, 1) == at.output() && at.output().type().shape.rank() == 1;
    return fits && reshape->attributeOr<int64_t>("allowzero", 0) == 0 ? reshape : nullptr;
}

} // namespace

// ONNX Runtime turns the target Concat([0], n, [4]) into the constant [0, -1, 4], which fails if the copied size is 0.
// It leaves two computed sizes alone, so folding one of them would lead it there. It does not look into a Where.
bool shieldReshapeTarget(Peephole &at)
{
    const Node *reshape = at.node().op.version() >= firstOpsetWithWhere ? soleReshapeBy(at) : nullptr;
    if (!reshape)
        return false;
    const Sizes given = sizesOf(reshape->inputs[0]).dims;
    Dims numbers;
    Value computed;
    size_t place = 0;
    for (const Value &part : at.node().inputs) {
        if (const Tensor *constant = constantOf(part)) {
            std::ranges::copy(constant->toInts(), std::back_inserter(numbers));
            continue;
        }
        const Sizes sizes = part ? sizesOf(part).elements : Sizes();
        if (sizes.size() != 1)
            return false;
        // For the input's own size, read in the usual way, it writes a 0.
        const bool isOwn =
            madeBy(part, {"Unsqueeze"}) && numbers.size() < given.size() && sizes[0] == given[numbers.size()];
        if (!isOwn && computed)
            return false;
        if (!isOwn) {
            computed = part;
            place = numbers.size();
        }
        numbers.push_back(isOwn ? 0 : 1);
    }
    bool mayCopyZero = false;
    for (size_t axis = 0; axis < numbers.size(); ++axis)
        mayCopyZero = mayCopyZero || (numbers[axis] == 0 && (axis >= given.size() || !isAtMost(1, given[axis])));
    if (!computed || !mayCopyZero || std::ranges::count(numbers, -1) > 0)
        return false;
    std::vector<bool> isComputed(numbers.size());
    isComputed[place] = true;
    const Value mask = at.constant("is_computed", Tensor::of<bool>({std::ssize(numbers)}, isComputed));
    return at.restate(opBeside(at, "Where"), {mask, computed, integers(at, "numbers", numbers)}, {},
                      "ONNX Runtime would put a -1 for its one computed size, and then fail on an empty tensor.");
}

// Its kernel runs such a Slice to the beginning, but it plans its memory for a result that is empty.
bool endBackwardSliceAtBeginning(Peephole &at)
{
    const std::optional<Dims> steps = integersOf(at.node(), 4, "steps");
    std::optional<Dims> ends = integersOf(at.node(), 2, "ends");
    if (!steps || !ends || steps->size() != ends->size())
        return false;
    const Dims earlier = *ends;
    for (size_t i = 0; i < earlier.size(); ++i) {
        if ((*steps)[i] < 0 && (earlier[i] == INT32_MAX || earlier[i] == INT64_MAX))
            (*ends)[i] = -earlier[i];
    }
    if (*ends == earlier)
        return false;
    Values inputs(at.node().inputs.begin(), at.node().inputs.end());
    inputs[2] = at.constant("ends", Tensor::ofInts(inputs[2].type().dtype, {std::ssize(earlier)}, *ends));
    return at.restate(at.node().op, inputs, {},
                      "Going backwards, ONNX Runtime takes the highest integer for the beginning, but not when it "
                      "infers shapes.");
}

} // namespace switchyard::onnx_rules
