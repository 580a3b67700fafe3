#pragma once

#include "core/graph/attribute.h"

namespace switchyard::tflite {

/// An integer q stands for (q - zeroPoint) * scale.
///
/// A node holds that of each of its inputs and outputs as attributes, so that it keeps its meaning when its neighbours
/// are folded or cut off.
struct Quantization {
    /// Float32 and Int64: both scalars, or both with an element for each slice along `axis`. No tensors if the integers
    /// stand for themselves.
    Tensor scale;
    Tensor zeroPoint;
    int64_t axis = 0;

    explicit operator bool() const { return bool(scale); }
    bool operator==(const Quantization &) const = default;

    /// As "scale", "zero_point" and "axis", each after `prefix`. A zero point of 0 is left out.
    void write(Attributes &attributes, const std::string &prefix) const;
    static Quantization read(const Attributes &attributes, const std::string &prefix);
};

} // namespace switchyard::tflite
