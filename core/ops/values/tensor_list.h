#pragma once

#include "core/ops/values/footprint.h"
#include "core/ops/values/tensor_slots.h"

namespace switchyard {

/// What a Variant holds for a TensorFlow TensorList or an ONNX sequence. To change one, change a copy, which is cheap.
struct TensorList final : Container {
    DType elementDType = DType::Unknown;
    Shape elementShape;
    TensorSlots items;
    /// How many items may be pushed; negative for any number.
    int64_t capacity = -1;

    std::string summary() const override { return "list of " + std::to_string(items.size()); }
    void measure(Footprint &footprint) const override { items.measure(footprint); }
};

inline const TensorList &listOf(const Tensor &tensor)
{
    if (const auto *list = tensor.handleAs<TensorList>())
        return *list;
    throw Error("A list is needed here, not " + (tensor.handle() ? tensor.handle()->summary() : "a tensor") + ".");
}

inline Tensor listTensor(TensorList list)
{
    return Tensor::holding(DType::Variant, std::make_shared<TensorList>(std::move(list)));
}

/// ZerosLike and AddN of lists, which gradients need. Both work item by item, and an unwritten item counts as zeros.
Tensor zerosLikeList(const Tensor &list);
Tensor addLists(const Tensor &first, const Tensor &second);

} // namespace switchyard
