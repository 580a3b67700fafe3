#pragma once

// The kernel of MatMulNBits, in which a language model spends nearly all of its time.

#include "core/graph/node.h"

namespace switchyard::contrib {

/// The attribute `bits`. Throws Inability unless it is 2, 4 or 8.
int64_t bitsOf(const Node &node);

/// How a node stores its weights: for each column of the product, `depth` codes in whole blocks. Codes fill a byte
/// from its lowest bits up. A weight is (code - zero point) * scale, with both of those from its block.
struct BlockLayout {
    /// Throws Error if the attributes cannot work.
    explicit BlockLayout(const Node &node);

    int64_t bytesFor(int64_t codes) const { return (codes * bits + 7) / 8; }
    /// The zero point, if the node has none.
    int middleCode() const { return 1 << (bits - 1); }

    int64_t depth;
    int64_t columns;
    int64_t bits;
    int64_t blockSize;
    int64_t blocks;
    /// At the accuracy level 4, ONNX Runtime rounds the other factor to 8 bits, in the same blocks.
    bool roundsFactor;
};

struct BlockWeights {
    Tensor codes;
    Tensor scales;
    /// Packed as the codes are, or no tensor.
    Tensor zeroPoints;
};

/// Whether the tensors have the dtypes and the sizes that multiplyBlocks() needs.
bool canMultiplyBlocks(const Tensor &x, const BlockWeights &weights, const BlockLayout &layout);

/// As float32. It decodes a few columns at a time, so the weights are never all held as floats.
Tensor multiplyBlocks(const Tensor &x, const BlockWeights &weights, const BlockLayout &layout);

} // namespace switchyard::contrib
