#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/dialects/tensorflow/ops/ragged_variants.h"
#include "core/ops/values/tensor_list.h"
#include "core/tensor/rearrange.h"

namespace switchyard {

void addTensorFlowStateOps(OpRegistry &ops)
{
    for (const auto add : {addVariableOps, addTensorArrayOps, addTensorListOps, addRaggedVariantOps, addTableOps,
                           addMessageOps, addRandomOps, addDatasetOps, addIteratorOps})
        add(ops);
}

Family stateFamily(OpRegistry &ops)
{
    return {ops, {.category = Category::State, .stateful = true}};
}

void inferScalars(InferCall &call)
{
    for (int i = 0; i < call.outputCount(); ++i)
        call.setShape(i, Shape::scalar());
}

void inferOutputShapes(InferCall &call)
{
    const auto &shapes = call.attribute<std::vector<Shape>>("output_shapes");
    for (int i = 0; i < std::ssize(shapes); ++i)
        call.setShape(i, shapes[i]);
}

std::string sharedKey(const Node &node)
{
    const std::string name = node.attributeOr<std::string>("shared_name", "");
    return node.attributeOr<std::string>("container", "") + '\0'
           + (name.empty() ? node.name + '\0' + std::to_string(node.id) : name);
}

Tensor sharedHandle(Resources &resources, const std::string &kind, const Node &node,
                    const std::function<Tensor()> &make)
{
    const std::string key = kind + sharedKey(node);
    const Tensor *handle = resources.findShared(key);
    return handle ? *handle : resources.share(key, make());
}

Tensor plainList(TensorSlots items, DType dtype)
{
    const auto list = std::make_shared<TensorList>();
    list->elementDType = dtype;
    list->items = std::move(items);
    return Tensor::holding(DType::Variant, list);
}

void requireElement(const Tensor &element, DType dtype, const Shape &shape, const char *place)
{
    if (dtype != DType::Unknown && element.dtype() != dtype)
        math::fail("The {} holds {} values, but this one is {}.", place, dtype, element.dtype());
    if (!shape.admits(element.dims()))
        math::fail("The {} holds values of shape {}, but this one has {}.", place, toString(shape), element.dims());
}

Shape mergedShape(const Shape &a, const Shape &b)
{
    const std::optional<Shape> merged = meetShapes(a, b);
    if (!merged)
        math::fail("The elements cannot have both the shape {} and the shape {}.", toString(a), toString(b));
    return *merged;
}

Shape withLeadingDim(int64_t dim, const Shape &shape)
{
    return shape.hasRank() ? math::joinDims({dim}, shape.dims()) : shape;
}

Shape withoutLeadingDim(const Shape &shape)
{
    if (!shape.hasRank())
        return shape;
    math::requireRankAtLeast(shape.dims(), 1, "The tensor");
    return math::dimsFrom(shape.dims(), 1);
}

Tensor unwrittenElement(DType dtype, const Shape &shape)
{
    if (!shape.isFullyKnown())
        throw Error("No element was written here, and the shape of the elements is known only as " + toString(shape)
                        + ".",
                    "Write one first, or give a full element_shape.");
    return Tensor::zeros(dtype, shape.dims());
}

void concatElements(KernelCall &call, const Tensors &elements, DType dtype, const Shape &rowShape)
{
    Dims lengths;
    for (const Tensor &element : elements)
        lengths.push_back(element.dim(0));
    call.setOutput(0,
                   elements.empty() ? unwrittenElement(dtype, withLeadingDim(0, rowShape)) : math::concat(elements, 0));
    call.setOutput(1, intVector(DType::Int64, lengths));
}

} // namespace switchyard
