#pragma once

// The two ways in which TFLite stores a tensor other than as its plain elements. Both throw Error if it is damaged.

#include "core/tensor/tensor.h"

namespace switchyard::tflite {

/// A count, an offset for each string and one for the end, all in 32 bits, and then the text.
Tensor unpackStrings(Dims dims, std::string_view bytes);

/// A sparse tensor is a tree with a level for each axis, and then one for each axis of a block.
struct SparseForm {
    struct Level {
        /// If not, each parent has a child for every place along the axis.
        bool isCompressed = false;
        int64_t denseSize = 0;
        /// Parent i has the children from segments[i] up to segments[i + 1], whose places `indices` gives.
        std::vector<int64_t> segments;
        std::vector<int64_t> indices;
    };

    /// The axis of each level. Those past the tensor's rank are the axes of a block.
    std::vector<int64_t> traversalOrder;
    /// For each axis of a block, the axis of the tensor that it divides.
    std::vector<int64_t> blockMap;
    std::vector<Level> levels;
};

/// `leaves` are the stored elements, in the order of the tree.
Tensor densify(DType dtype, const Dims &dims, const SparseForm &form, std::string_view leaves);

} // namespace switchyard::tflite
