#pragma once

#include "core/listing/listing.h"

namespace switchyard::listing {

/// A value and its spelling, before the line that holds it is put together.
struct Phrase {
    Value value;
    std::string text;
    /// How many phrases lie around it.
    int depth = 0;
    bool isVariable = false;
};

/// Finds each phrase inside the one around it, which comes before it. One that the code lacks is left out.
std::vector<Mention> locatePhrases(std::string_view code, const std::vector<Phrase> &phrases);

} // namespace switchyard::listing
