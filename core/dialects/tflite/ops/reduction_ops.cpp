// Reductions, sorting and segments.

#include "core/dialects/tensorflow/lowering/borrowed_rule.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/dialects/tflite/ops/definition.h"

namespace switchyard::tflite {

using namespace lowering;

namespace {

using enum Definition::Kind;

/// TensorFlow's extremes spread a NaN, at the price of a second reduction. TFLite's make no such promise.
Term extreme(C c)
{
    const std::string name = c.definition().namesake->name();
    if (isFloat(c[0].dtype()) && c.raw(1).constant())
        return reduce("Reduce" + name, c[0], c.constant(1).toInts(), c.flag("keep_dims"));
    return asTensorFlow(name, c.inputs(), c.node().attributes)[0];
}

Term placeOfExtreme(C c)
{
    const char *name = c.node().op.name() == "ARG_MAX" ? "ArgMax" : "ArgMin";
    return asTensorFlow(name, {c[0], asScalar(c[1])}, {{"output_type", c.outputDType()}})[0];
}

} // namespace

void addReductionOps(Definitions &all)
{
    all.begin(Category::Math, Computes);
    all.addLike("SUM", "x axes", "Sum");
    all.addLike("MEAN", "x axes", "Mean");
    all.addLike("REDUCE_PROD", "x axes", "Prod");
    all.add("REDUCE_MAX", "x axes", extreme).namesake = tensorFlowOp("Max");
    all.add("REDUCE_MIN", "x axes", extreme).namesake = tensorFlowOp("Min");
    all.addLike("CUMSUM", "x axis", "Cumsum");
    all.addLike("SEGMENT_SUM", "x segment_ids", "SegmentSum");
    all.addLike("UNSORTED_SEGMENT_SUM", "x segment_ids count", "UnsortedSegmentSum");
    all.addLike("UNSORTED_SEGMENT_PROD", "x segment_ids count", "UnsortedSegmentProd");
    all.addLike("UNSORTED_SEGMENT_MAX", "x segment_ids count", "UnsortedSegmentMax");
    all.addLike("UNSORTED_SEGMENT_MIN", "x segment_ids count", "UnsortedSegmentMin");

    all.begin(Category::Logic, Computes);
    all.addLike("REDUCE_ALL", "x axes", "All");
    all.addLike("REDUCE_ANY", "x axes", "Any");

    all.begin(Category::Index, Moves);
    all.add("ARG_MAX", "x axis", placeOfExtreme);
    all.add("ARG_MIN", "x axis", placeOfExtreme);
    all.addLike("BUCKETIZE", "x", "Bucketize");
    all.add("TOPK_V2", "x k",
            [](C c) {
                return asTensorFlow("TopKV2", {c[0], cast(asScalar(c[1]), DType::Int32)},
                                    {{"index_type", c.outputDType(1)}});
            })
        .namesake = tensorFlowOp("TopKV2");
    all.add("UNIQUE", "x", [](C c) { return asTensorFlow("Unique", {c[0]}, {{"out_idx", c.outputDType(1)}}); })
        .namesake = tensorFlowOp("Unique");
}

} // namespace switchyard::tflite
