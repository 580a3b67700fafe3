#pragma once

#include "core/compare/precision.h"

#include <map>

namespace switchyard {

/// The values of one graph that those of a converted, optimised or quantised one may stand for.
struct ValueTwins {
    /// Those of one value of the second graph lie together, the likeliest first.
    std::vector<ValuePair> pairs;
    /// By the key of a value of the second graph.
    std::map<uint64_t, Quantization> quantizations;
};

/// Names do not always tell which value is meant, so there may be several for a run to choose from. A tool that fuses
/// Conv and Relu keeps the names of the Conv and of the Relu's output, but so does one that leaves the Relu to a later
/// Quantize. The candidates for a value are:
///
/// - those in `known`;
/// - its namesake, and the output of its node's namesake;
/// - failing those, the results of the same op on the candidates for its inputs;
/// - failing those, for a Cast, a Quantize or a Dequantize, the candidates for its input;
/// - failing those, the results of another op on the candidates for its inputs;
/// - what follows any of these in the first graph alone, and so may have been fused.
ValueTwins findValueTwins(const Graph &first, const Graph &second, std::span<const ValuePair> known);

} // namespace switchyard
