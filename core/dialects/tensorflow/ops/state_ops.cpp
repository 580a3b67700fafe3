#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/tensor/fail.h"
#include "core/tensor/rearrange.h"

namespace switchyard {

void addTensorFlowStateOps(OpRegistry &ops)
{
    addVariableOps(ops);
    addTensorArrayOps(ops);
    addTensorListOps(ops);
    addStackOps(ops);
    addTableOps(ops);
    addMessageOps(ops);
    addRandomOps(ops);
    addDatasetOps(ops);
    addIteratorOps(ops);
}

Op stateOp(std::function<void(InferCall &)> infer, std::function<void(KernelCall &)> evaluate)
{
    return {.category = Category::State, .stateful = true, .infer = std::move(infer), .evaluate = std::move(evaluate)};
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

std::pair<Tensor, Tensor> concatElements(const Tensors &elements)
{
    std::vector<int64_t> lengths;
    for (const Tensor &element : elements)
        lengths.push_back(element.dim(0));
    return {math::concat(elements, 0), Tensor::of<int64_t>({std::ssize(lengths)}, lengths)};
}

} // namespace switchyard
