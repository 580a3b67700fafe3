#pragma once

#include "core/compare/divergence.h"

namespace switchyard {

/// A way of computing in fewer bits than float32 has.
struct Precision {
    /// The TensorError::relative that a sound model's outputs stay under.
    double tolerance = 0;
    /// "float16", "8 bits".
    std::string name;
    /// Which of two graphs uses it.
    bool isOfFirst = false;

    bool operator==(const Precision &) const = default;
};

/// For each output of the first graph, the coarsest precision that its values depend on in one graph but not in the
/// other. `outputPlaces` has its place in the second. Outputs that are narrow alike have none, since they should agree
/// as closely as any others.
std::vector<std::optional<Precision>> lostPrecisions(const Graph &first, const Graph &second,
                                                     const std::vector<size_t> &outputPlaces,
                                                     const NodeMatches &matches);

// Each domain has quantising ops of its own, so these go by the types and the order of the operands, which they share.

/// Whether output 0 is input 0 in another width, on a coarser grid or back from one.
bool convertsItsInput(const Node &node);
bool dequantizes(const Node &node);

/// What the integers of a quantised tensor stand for: (integer - zeroPoint) * scale.
struct Quantization {
    double scale = 1;
    double zeroPoint = 0;
};

/// For an input that the node takes with a constant scale and zero point behind it, one for the whole tensor.
std::optional<Quantization> quantizationOfInput(const Node &node, size_t index);

} // namespace switchyard
