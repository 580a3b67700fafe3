// Weights of a few bits each, with a scale for each block of them.

#include "core/dialects/onnx/contrib/block_product.h"
#include "core/dialects/onnx/contrib/definition.h"

namespace switchyard::contrib {
namespace {

/// The codes in the bytes along the last axis, from the lowest bits up.
Term unpackedCodes(Term bytes, int64_t bits)
{
    if (bytes.dtype() != DType::UInt8)
        fail("Packed weights must be uint8, not {}.", bytes.dtype());
    std::vector<uint8_t> shifts;
    for (int64_t shift = 0; shift < 8; shift += bits)
        shifts.push_back(static_cast<uint8_t>(shift));
    const Term amounts = bytes.builder().constant(Tensor::of({std::ssize(shifts)}, shifts));
    const Term moved = op("BitShift", {unsqueeze(bytes, {-1}), amounts}, {{"direction", std::string("RIGHT")}});
    return reshape(op("BitwiseAnd", {moved, bytes.like((1 << bits) - 1)}),
                   {dimsOf(bytes, 0, -1), dimOf(bytes, -1) * std::ssize(shifts)});
}

/// A first factor whose last axis is `depth` long.
Term quantizedFactor(const Call &call, int64_t depth)
{
    const Term x = call.wide(0);
    if (!meetShapes(Dims{x.shape().dim(-1)}, Dims{depth}))
        fail("The input 'A' has the shape {}, but the attribute 'K' is {}.", toString(x.shape()), depth);
    return x;
}

/// Each block of each row as the nearest multiples of a 127th of its largest magnitude.
Term roundedToBytes(Term x, const BlockLayout &layout)
{
    const Term rows = pad(reshape(x, {-1, layout.depth}), {0, 0}, {0, layout.blocks * layout.blockSize - layout.depth});
    const Term blocks = reshape(rows, {-1, layout.blockSize});
    const Term largest = reduce("ReduceMax", abs(blocks), {1}, true);
    const Term rounded = op("Round", {blocks * where(largest > 0, 127 / largest, 0)}) * (largest / 127);
    return reshape(slice(reshape(rounded, {shapeOf(rows)}), 1, 0, layout.depth), {shapeOf(x)});
}

Terms matMulNBits(const Call &call)
{
    const BlockLayout layout(call.node());
    Term x = quantizedFactor(call, layout.depth);
    const Term blockOf =
        call[4] ? slice(call[4], 0, 0, layout.depth) : iota(x.integer(layout.depth)) / layout.blockSize;
    call.requireWithin(4, 0, layout.blocks);
    const auto spread = [&](Term perBlock) { return gather(cast(perBlock, x.dtype()), blockOf, 1); };
    const auto rowsOfCodes = [&](int index, int64_t count) {
        return unpackedCodes(reshape(call.input(index), {layout.columns, layout.bytesFor(count)}), layout.bits);
    };
    const bool hasFloatZeros = call[3] && isFloat(call[3].dtype());
    const Term zeros = hasFloatZeros ? spread(reshape(call[3], {layout.columns, layout.blocks}))
                       : call[3]     ? spread(rowsOfCodes(3, layout.blocks))
                                     : x.like(layout.middleCode());
    const Term codes = slice(rowsOfCodes(1, layout.blocks * layout.blockSize), 1, 0, layout.depth);
    const Term weights =
        (cast(codes, x.dtype()) - zeros) * spread(reshape(call.input(2), {layout.columns, layout.blocks}));
    if (layout.roundsFactor && !hasFloatZeros && !call[4])
        x = roundedToBytes(x, layout);
    const Term product = op("MatMul", {x, transpose(reshape(weights, {layout.columns, layout.depth}), {1, 0})});
    return {call.narrowed(call[5] ? product + widened(call.shaped(5, {layout.columns})) : product)};
}

/// The expansion holds the weights as floats, several times over. So it runs only the rare forms, and says what is
/// wrong with inputs that do not fit.
void evaluateMatMulNBits(KernelCall &call)
{
    const BlockLayout layout(call.node());
    const BlockWeights weights = {call.input(1), call.input(2), optionalInput(call, 3)};
    const Tensor &x = call.input(0);
    const Tensor bias = optionalInput(call, 5);
    if (call.hasInput(4) || call.outputCount() != 1 || !canMultiplyBlocks(x, weights, layout)
        || (bias && (bias.dims() != Dims{layout.columns} || bias.dtype() != x.dtype())))
        return evaluateByExpansion(call);
    const Tensor product = multiplyBlocks(x, weights, layout);
    call.setOutput(0, cast(bias ? product + widened(bias) : product, x.dtype()));
}

/// The 4-bit codes of bitsandbytes. The blocks run through the whole matrix, and a byte's high half comes first.
Terms matMulBnb4(const Call &call)
{
    static const std::vector<float> fp4 = {0,     1 / 192.F,  2 / 3.F,  1,  1 / 3.F,  0.5F,  1 / 6.F,  0.25F,
                                           -0.0F, -1 / 192.F, -2 / 3.F, -1, -1 / 3.F, -0.5F, -1 / 6.F, -0.25F};
    static const std::vector<float> nf4 = {
        -1,         -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F, -0.091050036F, 0,
        0.0795803F, 0.1609302F,  0.2461123F,   0.33791524F, 0.44070983F,  0.562617F,    0.72295684F,   1};
    const auto kind = call.node().attribute<int64_t>("quant_type");
    if (kind != 0 && kind != 1)
        failUnable("Switchyard cannot run MatMulBnb4 with the 'quant_type' {}.", kind);
    const int64_t depth = countOf(call.node(), "K");
    const int64_t columns = countOf(call.node(), "N");
    if (intOr(call.node(), "transB", 1) == 0)
        failUnable("Switchyard cannot run MatMulBnb4 with a 'transB' of 0, which only gradients use.");
    const Term x = quantizedFactor(call, depth);
    const Term pairs = gather(unpackedCodes(reshape(call.input(1), {-1, 1}), 4), x.ints({1, 0}), 1);
    const Term values = gather(x.builder().constant(Tensor::of({16}, kind == 0 ? fp4 : nf4)), flattened(pairs));
    const Term scales = expand(reshape(call.wide(2), {-1, 1}), {1, countOf(call.node(), "block_size")});
    const auto matrixOf = [&](Term all) {
        return reshape(slice(flattened(all), 0, 0, columns * depth), {columns, depth});
    };
    const Term weights = matrixOf(values) * matrixOf(scales);
    return {call.narrowed(op("MatMul", {x, transpose(weights, {1, 0})}))};
}

/// Only what is gathered is decoded. Data of uint8 is packed along its last axis, and so are its zero points.
Terms gatherBlockQuantized(const Call &call)
{
    const Term data = call.input(0);
    const Term indices = asInt64(call.input(1));
    const int axis = normalizeAxis(intOr(call.node(), "gather_axis", 0), data.rank());
    const int blockAxis = normalizeAxis(intOr(call.node(), "quantize_axis", 1), data.rank());
    const int64_t blockSize = countOf(call.node(), "block_size", 128);
    const int64_t bits = bitsOf(call.node());
    const bool isPacked = data.dtype() == DType::UInt8;
    if (isPacked && (axis == blockAxis || blockAxis != data.rank() - 1))
        fail("Packed data must be quantised along its last axis, and gathered along another.");
    const auto floatsOf = [](Term codes) { return cast(codes, DType::Float32); };
    const Term picked = gather(data, indices, axis);
    const Term codes = floatsOf(isPacked ? unpackedCodes(picked, bits) : picked);
    const auto spread = [&](Term perBlock, bool unpacks) {
        if (axis == blockAxis)
            return floatsOf(
                gather(perBlock, where(indices < 0, indices + dimOf(data, axis), indices) / blockSize, axis));
        const Term rows = gather(perBlock, indices, axis);
        const int64_t along = blockAxis < axis ? blockAxis : blockAxis - data.rank();
        return gather(floatsOf(unpacks ? unpackedCodes(rows, bits) : rows), iota(dimOf(codes, along)) / blockSize,
                      along);
    };
    const int64_t length = multiplyDims(data.shape().dim(blockAxis), isPacked ? 8 / bits : 1);
    const Term scales = call.shaped(2, withDim(data.shape().dims(), blockAxis,
                                               length == unknownDim ? anySize : divideRoundingUp(length, blockSize)));
    const Term zeros = call[3] ? spread(call[3], isPacked) : codes.like(isPacked ? 1 << (bits - 1) : 0);
    return {cast((codes - zeros) * spread(scales, false), scales.dtype())};
}

} // namespace

Definitions blockQuantizedOps()
{
    using enum Category;
    return {{"MatMulNBits", Math, "A B scales zero_points g_idx bias", "K N accuracy_level bits block_size",
             matMulNBits, 0, evaluateMatMulNBits},
            // The mode only tells the trainer which kernels to keep.
            {"MatMulBnb4", Math, "A B absmax", "K N block_size quant_type training_mode transB", matMulBnb4},
            {"GatherBlockQuantized", Index, "data indices scales zero_points",
             "bits block_size gather_axis quantize_axis", gatherBlockQuantized, 2}};
}

} // namespace switchyard::contrib
