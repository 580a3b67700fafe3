#include "core/dialects/onnx/ops/sparse_constant.h"

#include "core/tensor/indexing.h"

namespace switchyard {
namespace {

/// The values, the indices and the dimensions.
constexpr std::string_view partsAttribute = "_switchyard_sparse_parts";

} // namespace

void setSparseValue(Node &constant, const Tensor &values, const Tensor &indices, const Dims &dims)
{
    elementCount(dims);
    constant.attributes.set(partsAttribute,
                            Tensors{values, indices, Tensor::ofInts(DType::Int64, {std::ssize(dims)}, dims)});
    constant.outputs = {typeOfSparseValue(constant)};
}

bool hasSparseValue(const Node &constant)
{
    return constant.attributes.find(partsAttribute) != nullptr;
}

ValueType typeOfSparseValue(const Node &constant)
{
    const auto &parts = constant.attribute<Tensors>(partsAttribute);
    return {.dtype = parts[0].dtype(), .shape = parts[2].toInts()};
}

Tensor denseValueOf(const Node &constant)
{
    const auto &parts = constant.attribute<Tensors>(partsAttribute);
    const Tensor &values = parts[0];
    const Tensor &indices = parts[1];
    const Tensor zeros = Tensor::zeros(values.dtype(), parts[2].toInts());
    if (indices.rank() == 2)
        return math::scatterNd(zeros, indices, values);
    return math::scatter(zeros.reshaped({zeros.size()}), indices, values).reshaped(zeros.dims());
}

} // namespace switchyard
