// Ops that make tensors, or move their elements.

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/tensorflow/lowering/borrowed_rule.h"
#include "core/dialects/tensorflow/lowering/lower_to_onnx.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/dialects/tflite/ops/definition.h"
#include "core/ops/sizes/probing.h"
#include "core/support/inability.h"

namespace switchyard::tflite {

using namespace lowering;

namespace {

using enum Definition::Kind;

/// The shape is input 1 if that is a vector, and else an option, in which old files spell a scalar's as [0].
Term reshaped(C c)
{
    if (c[1] && (c[1].shape().rank() == 1 || !c.node().findAttribute("new_shape")))
        return asTensorFlow("Reshape", {c[0], c[1]})[0];
    const Ints &dims = c.attribute<Ints>("new_shape");
    return reshape(c[0], dims == Ints{0} ? Pieces() : Pieces(dims.begin(), dims.end()));
}

/// Parts whose scales differ from the result's are brought to it.
Term concatenation(C c)
{
    if (c.node().findAttribute("activation"))
        throw Inability("it has a fused activation");
    const Quantization wanted = Quantization::read(c.node().attributes, Definition::outputPrefix(0));
    Terms parts = c.inputs();
    for (int index = 0; Term & part : parts) {
        if (const Quantization own = c.quantizationOf(index++); own && wanted && own != wanted)
            part = quantized(dequantized(part, own), wanted, part.dtype());
    }
    return concat(parts, c.number("axis"));
}

/// With "offset", input 2 holds lengths in place of ends. Unlike in TensorFlow, "begin_mask" also holds for an axis
/// that is dropped.
Term stridedSlice(C c)
{
    Term begin = c[1];
    const int64_t masked = c.number("begin_mask") & (c.flag("offset") ? -1 : c.number("shrink_axis_mask"));
    if (masked != 0) {
        Dims keeps;
        for (int bit = 0; bit < 32; ++bit)
            keeps.push_back(~masked >> bit & 1);
        begin = begin * cast(slice(begin.ints(keeps), 0, 0, dimOf(begin, 0)), begin.dtype());
    }
    if (c.flag("offset"))
        begin = where(begin < 0, begin + cast(shapeOf(c[0]), begin.dtype()), begin);
    return asTensorFlow("StridedSlice", {c[0], begin, c.flag("offset") ? begin + c[2] : c[2], c[3]},
                        c.node().attributes)[0];
}

Term gathered(C c)
{
    const Term x = c[0].dtype() == DType::Int4 ? cast(c[0], c.outputDType()) : c[0];
    return asTensorFlow("GatherV2", {x, c[1], x.integer(c.number("axis"))},
                        {{"batch_dims", c.number("batch_dims")}})[0];
}

/// Only the rows that are asked for are dequantised.
Term embeddingLookup(C c)
{
    Quantization quantization = c.quantizationOf(1);
    if (!quantization || !isFloat(c.outputDType()))
        return gather(c[1], c[0]);
    if (std::ranges::count(quantization.zeroPoint.toInts(), 0) < quantization.zeroPoint.size()
        || quantization.axis != 0)
        throw Inability("its table has zero points, or scales along another axis than its rows");
    const Term rows = cast(gather(cast(c[1], DType::Int8), c[0]), DType::Float32);
    const Term scales = rows.builder().constant(quantization.scale);
    return rows
           * (scales.rank() == 0 ? scales : reshape(gather(scales, c[0]), {-1, rows.ints(Dims(rows.rank() - 1, 1))}));
}

/// The update moves back as far as it must to fit.
Term dynamicUpdateSlice(C c)
{
    const Term x = c[0];
    const Term update = c[1];
    if (x.rank() == 0)
        return update;
    const Term starts = greater(lesser(asInt64(c[2]), shapeOf(x) - shapeOf(update)), x.integer(0));
    Term places = x.integer(0);
    for (int axis = 0; axis < x.rank(); ++axis)
        places = unsqueeze(places * dimOf(x, axis), {axis}) + (iota(dimOf(update, axis)) + elementOf(starts, axis));
    return reshape(scatterRows(flattened(x), flattened(places), flattened(update), "none"), {shapeOf(x)});
}

void addMakers(Definitions &all)
{
    all.begin(Category::Shape, Moves);
    all.add("SHAPE", "x", [](C c) { return narrowed(shapeOf(c[0]), c.outputDType()); }).namesake =
        tensorFlowOp("Shape");
    all.addLike("RANK", "x", "Rank");
    all.addLike("BROADCAST_ARGS", "x y", "BroadcastArgs");
    all.addLike("FILL", "dims value", "Fill");
    all.addLike("RANGE", "start limit delta", "Range");
    all.addLike("ZEROS_LIKE", "x", "ZerosLike");
    all.addLike("ONE_HOT", "indices depth on_value off_value", "OneHot");
    all.addLike("MATRIX_DIAG", "diagonal", "MatrixDiag");
    all.addLike("MATRIX_SET_DIAG", "x diagonal", "MatrixSetDiag");
}

void addIndexOps(Definitions &all)
{
    all.begin(Category::Index, Moves);
    all.addLike("SLICE", "x begin size", "Slice");
    Definition &strided = all.add("STRIDED_SLICE", "x begin end strides", stridedSlice);
    strided.namesake = tensorFlowOp("StridedSlice");
    // Probing cannot see that a slice is clamped.
    strided.inferSizes = [](SizeCall &) {};
    all.add("GATHER", "x indices", gathered).namesake = onnxOp("Gather", loweredOpset);
    all.addLike("GATHER_ND", "x indices", "GatherNd");
    all.addLike("SCATTER_ND", "indices updates shape", "ScatterNd");
    all.addLike("SPARSE_TO_DENSE", "indices shape values default_value", "SparseToDense");
    all.addLike("WHERE", "condition", "Where");
    all.add("EMBEDDING_LOOKUP", "ids table", embeddingLookup);
    all.add("DYNAMIC_UPDATE_SLICE", "x update starts", dynamicUpdateSlice);
}

} // namespace

void addShapeOps(Definitions &all)
{
    all.begin(Category::Shape, Moves);
    all.add("RESHAPE", "x shape?", reshaped).namesake = tensorFlowOp("Reshape");
    all.add("CONCATENATION", "values*", concatenation).namesake = onnxOp("Concat", loweredOpset);
    all.addLike("EXPAND_DIMS", "x axis", "ExpandDims");
    all.addLike("SQUEEZE", "x", "Squeeze");
    all.addLike("PACK", "values*", "Pack");
    all.addLike("UNPACK", "x", "Unpack");
    all.addLike("TILE", "x multiples", "Tile");
    all.addLike("BROADCAST_TO", "x shape", "BroadcastTo");
    all.addLike("TRANSPOSE", "x permutation", "Transpose");
    all.addLike("REVERSE_V2", "x axes", "ReverseV2");
    all.addLike("REVERSE_SEQUENCE", "x lengths", "ReverseSequence");
    all.addLike("MIRROR_PAD", "x paddings", "MirrorPad");
    all.addLike("PADV2", "x paddings value", "PadV2");
    all.addLike("BATCH_TO_SPACE_ND", "x block_shape crops", "BatchToSpaceND");
    all.add("SPLIT", "axis x", [](C c) { return split(c[1], c.constant(0).toInt(), c.node().outputCount()); })
        .inferSizes = probeSteppedSizes;
    all.add("SPLIT_V", "x sizes axis",
            [](C c) { return asTensorFlow("SplitV", c.inputs(), {{"num_split", int64_t{c.node().outputCount()}}}); });

    // These pad with the zero point, or need ONNX ops that take only floats.
    all.begin(Category::Shape, Computes);
    all.addLike("PAD", "x paddings", "Pad");
    all.addLike("SPACE_TO_BATCH_ND", "x block_shape paddings", "SpaceToBatchND").inferSizes = probeSteppedSizes;
    for (const auto &[name, namesake] :
         {std::pair("SPACE_TO_DEPTH", "SpaceToDepth"), {"DEPTH_TO_SPACE", "DepthToSpace"}}) {
        Definition &definition = all.addLike(name, "x", namesake);
        definition.namesake.reset();
        definition.inferSizes = probeSteppedSizes;
    }

    addMakers(all);
    addIndexOps(all);
}

} // namespace switchyard::tflite
