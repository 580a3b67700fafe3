#pragma once

#include "core/compare/precision.h"
#include "core/compare/trial.h"
#include "core/compare/verify.h"

namespace switchyard {

/// What in one graph stands for what in another.
struct Correspondence {
    /// For each output of the first graph, its place among the second's.
    std::vector<size_t> outputPlaces;
    NodeMatches matches;
    /// For each output of the first graph.
    std::vector<std::optional<Precision>> lostPrecisions;

    std::optional<Precision> coarsestPrecision() const;
};

/// The one that the options give, or else the one that suits the precision.
Tolerance toleranceFor(const VerifyOptions &options, const std::optional<Precision> &precision);

/// How one output compares, in two runs that have finished.
struct OutputJudgement {
    /// As differenceBetween() gives it.
    std::optional<std::string> difference;
    /// If the tolerance was chosen, the relative error of the whole or of its worst part, whichever is more.
    double error = 0;
    /// If only a part differs, the tensor that it was copied from, in each graph that has one.
    ValuePair part;
};

/// `output` counts those of the first graph.
OutputJudgement judgeOutput(size_t output, const Trial &first, const Trial &second,
                            const Correspondence &correspondence, const VerifyOptions &options);

} // namespace switchyard
