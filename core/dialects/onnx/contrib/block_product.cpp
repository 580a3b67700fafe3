#include "core/dialects/onnx/contrib/block_product.h"

#include "core/dialects/onnx/contrib/definition.h"
#include "core/tensor/float_product.h"
#include "core/tensor/parallel.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace switchyard::contrib {
namespace {

constexpr int64_t smallestBlock = 16;

/// Decodes the smallest block. The fixed count and the local copy let the compiler use vector instructions.
template <int bits>
void decodeRun(const char *packed, int zero, float scale, float *weights)
{
    constexpr int perByte = 8 / bits;
    uint8_t bytes[smallestBlock / perByte];
    std::memcpy(bytes, packed, sizeof bytes);
    uint8_t codes[smallestBlock];
    for (int i = 0; i < smallestBlock / perByte; ++i) {
#pragma GCC unroll 4
        for (int part = 0; part < perByte; ++part)
            codes[i * perByte + part] = bytes[i] >> (part * bits) & ((1 << bits) - 1);
    }
    for (int i = 0; i < smallestBlock; ++i)
        weights[i] = static_cast<float>(codes[i] - zero) * scale;
}

/// Writes blocks * blockSize weights. `zeroPoints` may be null.
template <int bits>
void decodeColumn(const char *codes, const float *scales, const char *zeroPoints, const BlockLayout &layout,
                  float *weights)
{
    for (int64_t block = 0; block < layout.blocks; ++block) {
        const int zero =
            zeroPoints ? zeroPoints[block * bits / 8] >> (block * bits % 8) & ((1 << bits) - 1) : layout.middleCode();
        for (int64_t done = 0; done < layout.blockSize; done += smallestBlock) {
            decodeRun<bits>(codes, zero, scales[block], weights);
            codes += smallestBlock * bits / 8;
            weights += smallestBlock;
        }
    }
}

void roundToBytes(std::span<float> block)
{
    float largest = 0;
    for (const float value : block)
        largest = std::max(largest, std::abs(value));
    const float steps = largest > 0 ? 127 / largest : 0;
    for (float &value : block)
        value = std::nearbyint(value * steps) * (largest / 127);
}

/// As a matrix of float32, with zeros up to the end of the last block.
Tensor paddedFactor(const Tensor &x, const BlockLayout &layout)
{
    const int64_t width = layout.blocks * layout.blockSize;
    const Tensor floats = widened(x);
    Tensor padded = Tensor::zeros(DType::Float32, {x.size() / layout.depth, width});
    const std::span<float> values = padded.mutableValues<float>();
    for (int64_t row = 0; row < padded.dim(0); ++row)
        std::ranges::copy(floats.values<float>().subspan(row * layout.depth, layout.depth), &values[row * width]);
    for (int64_t first = 0; layout.roundsFactor && first < padded.size(); first += layout.blockSize)
        roundToBytes(values.subspan(first, layout.blockSize));
    return padded;
}

} // namespace

int64_t bitsOf(const Node &node)
{
    const int64_t bits = intOr(node, "bits", 4);
    if (bits != 2 && bits != 4 && bits != 8)
        failUnable("Switchyard can run {} with 2, 4 or 8 bits, but not with {}.", node.op.name(), bits);
    return bits;
}

BlockLayout::BlockLayout(const Node &node)
    : depth(countOf(node, "K")), columns(countOf(node, "N")), bits(bitsOf(node)),
      blockSize(countOf(node, "block_size")), blocks(divideRoundingUp(depth, blockSize)),
      roundsFactor(intOr(node, "accuracy_level", 0) == 4 && bits != 2 && blockSize <= 256)
{
    if (blockSize < smallestBlock || !std::has_single_bit(static_cast<uint64_t>(blockSize)))
        fail("The block size must be a power of 2 from {} up, but is {}.", smallestBlock, blockSize);
}

bool canMultiplyBlocks(const Tensor &x, const BlockWeights &weights, const BlockLayout &layout)
{
    const auto holds = [&](const Tensor &tensor, DType dtype, int64_t perColumn) {
        return tensor.dtype() == dtype && tensor.size() == layout.columns * perColumn;
    };
    return computeDType(x.dtype()) == DType::Float32 && x.rank() > 0 && x.dim(-1) == layout.depth
           && holds(weights.codes, DType::UInt8, layout.bytesFor(layout.blocks * layout.blockSize))
           && holds(weights.scales, x.dtype(), layout.blocks)
           && (!weights.zeroPoints || holds(weights.zeroPoints, DType::UInt8, layout.bytesFor(layout.blocks)));
}

Tensor multiplyBlocks(const Tensor &x, const BlockWeights &weights, const BlockLayout &layout)
{
    const Tensor factor = paddedFactor(x, layout);
    const int64_t rows = factor.dim(0);
    const int64_t width = factor.dim(1);
    const Tensor allScales = widened(weights.scales);
    const float *scales = allScales.values<float>().data();
    const char *codes = weights.codes.bytes().data();
    const char *zeroPoints = weights.zeroPoints ? weights.zeroPoints.bytes().data() : nullptr;
    const auto decode = layout.bits == 2 ? decodeColumn<2> : layout.bits == 4 ? decodeColumn<4> : decodeColumn<8>;
    Tensor result = Tensor::uninitialized(DType::Float32, withDim(x.dims(), x.rank() - 1, layout.columns));
    float *out = result.mutableValues<float>().data();

    // For one token, few columns stay in the cache. For many, more columns repay the packing of the factor.
    const int64_t step = rows == 1 ? 8 : 128;
    const double operations = static_cast<double>(layout.columns * width) * static_cast<double>(rows);
    forEachChunk(rows == 0 ? 0 : layout.columns, 512, operations, [&](int64_t begin, int64_t end) {
        Tensor decodedColumns = Tensor::uninitialized(DType::Float32, {std::min(step, end - begin), width});
        float *decoded = decodedColumns.mutableValues<float>().data();
        for (int64_t first = begin; first < end; first += step) {
            const int64_t count = std::min(step, end - first);
            for (int64_t column = first; column < first + count; ++column)
                decode(codes + column * layout.bytesFor(width), scales + column * layout.blocks,
                       zeroPoints ? zeroPoints + column * layout.bytesFor(layout.blocks) : nullptr, layout,
                       decoded + (column - first) * width);
            multiplyFloats({.a = {factor.data(), width},
                            .b = {decoded, width},
                            .c = out + first,
                            .strideC = layout.columns,
                            .rows = rows,
                            .depth = width,
                            .columns = count,
                            .transposedB = true});
        }
    });
    return result;
}

} // namespace switchyard::contrib
