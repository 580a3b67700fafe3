// The ops that depend on how a tensor lies in memory. Our values have no strides, so these take their input to be
// contiguous, and the reader refuses them unless the file says so.

#include "core/dialects/pytorch/ops/vocabulary.h"

namespace switchyard::pytorch {
namespace {

Term stridedView(A a)
{
    const Terms sizes = a.sizes("size");
    const Terms strides = a.sizes("stride");
    if (sizes.size() != strides.size())
        math::fail("There must be a stride for each size.");
    Term places = a["storage_offset"];
    for (size_t axis = 0; axis < sizes.size(); ++axis)
        places = unsqueeze(places, {-1}) + iota(sizes[axis]) * strides[axis];
    return gather(flattened(a["self"]), places);
}

/// New memory may hold anything, so it holds zeros.
Term resized(A a)
{
    const Term x = flattened(a["self"]);
    const Term shape = joinedSizes(x, a.sizes("size"));
    const Term count = productOf(shape);
    return reshape(slice(withZeroRows(x, count - dimOf(x, 0)), 0, 0, count), {shape});
}

} // namespace

void defineStrideOps(const Family &ops)
{
    ops.add("as_strided", "self size= stride= storage_offset=0", {.sharing = Sharing::Picked, .needsContiguous = true},
            stridedView);
    ops.add("resize resize_", "self size=", {.sharing = Sharing::Doubtful, .needsContiguous = true}, resized);
    constexpr Traits question = {.hazards = noHazards, .needsContiguous = true};
    ops.add("sym_stride.int", "self dim=", question,
            [](A a) { return productOf(maximum(dimsOf(a["self"], a.axis("dim", a["self"].rank()) + 1), 1)); });
    ops.add("sym_is_contiguous", "self", question, [](A a) { return a["self"].integer(1); });
    // For a view, the reader adds the places of its elements in the memory. An empty view has none, and gets 0.
    ops.add("sym_storage_offset", "self places", {.hazards = noHazards}, [](A a) {
        const Term none = a["self"].ints({0});
        return elementOf(a.has("places") ? concat({flattened(a["places"]), none}, 0) : none, 0);
    });
}

} // namespace switchyard::pytorch
