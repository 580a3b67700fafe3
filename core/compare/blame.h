#pragma once

#include "core/compare/correspondence.h"

namespace switchyard {

// Both of these run the programs of two trials again, and throw Cancelled.

/// Places the verdict's difference at the first node that differs. In a narrower type nearly every node does, so there
/// it is placed at the suspect. Examines the layers too, if the options ask for them.
void blame(const Trial &first, const Trial &second, const Correspondence &correspondence, const VerifyOptions &options,
           Verdict &verdict);

/// Gives the verdict its layers if the options ask for them, and its suspect if it has a difference. The first graph is
/// the reference, unless it is the narrower one.
void examineLayers(const Trial &first, const Trial &second, const Correspondence &correspondence,
                   const VerifyOptions &options, Verdict &verdict);

} // namespace switchyard
