#pragma once

#include "core/pipeline/problems.h"

namespace switchyard {

/// The conversion with the stage `fitted`, if its options ask for one. What fitting warns of joins the warnings, and so
/// does the reason if it fails, since the other stages are still worth showing. Throws Cancelled.
std::shared_ptr<const Conversion> withFitting(std::shared_ptr<const Conversion> conversion);

/// As findProblems(), but for someone who is looking at `fitted`: without what fitting has mended or has warned of.
std::vector<Problem> findOpenProblems(const Conversion &conversion);

} // namespace switchyard
