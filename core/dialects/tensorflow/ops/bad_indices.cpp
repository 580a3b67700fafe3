#include "core/dialects/tensorflow/ops/pure_ops.h"

namespace switchyard::tensorflow_ops {
namespace {

using namespace math;

/// The coordinates that lie inside a tensor.
struct GoodCoordinates {
    GoodCoordinates(const Tensor &x, const Tensor &indices)
        : readDims(gatherNdDims(x.dims(), indices.dims())), rowDims(dimsFrom(readDims, indices.rank() - 1))
    {
        const int64_t depth = indices.dim(-1);
        const Dims numbers = indices.toInts();
        for (int64_t first = 0; first < std::ssize(numbers); first += depth) {
            bool isInside = true;
            for (int axis = 0; axis < depth; ++axis)
                isInside = isInside && numbers[first + axis] >= 0 && numbers[first + axis] < x.dim(axis);
            if (isInside)
                places.push_back(first / depth);
        }
        coordinates = gatherRows(indices, places, depth, {std::ssize(places), depth});
    }

    /// Of what all the coordinates read or write, and of what one does.
    Dims readDims;
    Dims rowDims;
    /// Where the good ones stand among all.
    Dims places;
    Tensor coordinates;
};

} // namespace

bool ignoresBadIndices(const Node &node)
{
    return node.attributeOr<std::string>("bad_indices_policy", "") == "IGNORE";
}

Tensor gatherNdByPolicy(const Node &node, const Tensor &x, const Tensor &indices)
{
    if (!ignoresBadIndices(node) || indices.size() == 0)
        return gatherNd(x, indices);
    const GoodCoordinates good(x, indices);
    return scatterRows(Tensor::zeros(x.dtype(), good.readDims), good.places, productOfDims(good.rowDims),
                       gatherNd(x, good.coordinates), {});
}

Tensor scatterNdByPolicy(const Node &node, const Tensor &x, const Tensor &indices, const Tensor &updates,
                         Combiner combiner)
{
    if (!ignoresBadIndices(node) || indices.size() == 0)
        return scatterNd(x, indices, updates, combiner);
    const GoodCoordinates good(x, indices);
    sameDims(good.readDims, updates.dims());
    const Tensor kept = gatherRows(updates, good.places, productOfDims(good.rowDims),
                                   joinDims({std::ssize(good.places)}, good.rowDims));
    return scatterNd(x, good.coordinates, kept, combiner);
}

} // namespace switchyard::tensorflow_ops
