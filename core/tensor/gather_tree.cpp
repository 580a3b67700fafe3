#include "core/tensor/gather_tree.h"

#include "core/tensor/cast.h"
#include "core/tensor/fail.h"
#include "core/tensor/indexing.h"

namespace switchyard {
namespace {

using namespace math;

/// For each place in [time, batch, beam], the place whose step belongs to that final beam; -1 past the batch entry's
/// length.
Dims traceBack(const Tensor &parentIds, const Dims &lengths)
{
    const Dims parents = parentIds.toInts();
    Dims sources(parents.size(), -1);
    const int64_t beams = parentIds.dim(2);
    const int64_t batches = sources.empty() ? 0 : parentIds.dim(1);
    for (int64_t batch = 0; batch < batches; ++batch) {
        for (int64_t beam = 0; beam < beams; ++beam) {
            int64_t parent = beam;
            for (int64_t time = std::clamp<int64_t>(lengths[batch], 0, parentIds.dim(0)) - 1; time >= 0; --time) {
                if (parent < 0 || parent >= beams)
                    fail("The parent id {} at time {} of batch entry {} is not one of the {} beams.", parent, time + 1,
                         batch, beams);
                const int64_t row = (time * batches + batch) * beams;
                sources[row + beam] = row + parent;
                parent = parents[row + parent];
            }
        }
    }
    return sources;
}

void requireBeamArray(const Dims &array, const Dims &parents)
{
    const bool split = array.size() >= 3 && subDims(array, 0, 3) == parents;
    const bool merged = array.size() >= 2 && array[0] == parents[0] && array[1] == parents[1] * parents[2];
    if (!split && !merged)
        fail("With parent ids of shape {}, the array must be [{},{},{},...] or [{},{},...], but it is {}.", parents,
             parents[0], parents[1], parents[2], parents[0], parents[1] * parents[2], array);
}

} // namespace

Tensor gatherTree(const Tensor &stepIds, const Tensor &parentIds, const Tensor &maxSequenceLengths, int64_t endToken)
{
    requireRank(stepIds.dims(), 3, "The step ids");
    if (parentIds.dims() != stepIds.dims())
        fail("The parent ids must have the shape of the step ids, {}, not {}.", stepIds.dims(), parentIds.dims());
    if (maxSequenceLengths.dims() != Dims{stepIds.dim(1)})
        fail("The maximum sequence lengths must have the shape [{}], not {}.", stepIds.dim(1),
             maxSequenceLengths.dims());
    const Dims steps = stepIds.toInts();
    Dims tokens = traceBack(parentIds, maxSequenceLengths.toInts());
    const int64_t stepSize = stepIds.dim(1) * stepIds.dim(2);
    for (int64_t place = 0; place < stepIds.size(); ++place) {
        const bool ended = tokens[place] < 0 || (place >= stepSize && tokens[place - stepSize] == endToken);
        tokens[place] = ended ? endToken : steps[tokens[place]];
    }
    return cast(Tensor::ofInts(DType::Int64, stepIds.dims(), tokens), stepIds.dtype());
}

Tensor gatherTreeFromArray(const Tensor &array, const Tensor &parentIds, const Tensor &sequenceLength)
{
    requireRank(parentIds.dims(), 3, "The parent ids");
    if (sequenceLength.dims() != dimsFrom(parentIds.dims(), 1))
        fail("The sequence lengths must have the shape {}, not {}.", dimsFrom(parentIds.dims(), 1),
             sequenceLength.dims());
    requireBeamArray(array.dims(), parentIds.dims());
    if (parentIds.size() == 0)
        return array;
    const Dims lengths = sequenceLength.toInts();
    Dims longest(parentIds.dim(1), 0);
    for (int64_t place = 0; place < sequenceLength.size(); ++place) {
        int64_t &length = longest[place / parentIds.dim(2)];
        length = std::max(length, lengths[place]);
    }
    Dims sources = traceBack(parentIds, longest);
    for (int64_t place = 0; place < parentIds.size(); ++place) {
        if (place / sequenceLength.size() >= lengths[place % sequenceLength.size()])
            sources[place] = place;
    }
    return gatherRows(array, sources, array.size() / parentIds.size(), array.dims());
}

} // namespace switchyard
