#pragma once

// The canonical form of a Size, for the files that implement it.

#include "core/ops/sizes/size.h"

namespace switchyard {

struct Size::Factor {
    enum class Kind { Symbol, FloorDivision, Minimum, Maximum, Broadcast };

    Kind kind = Kind::Symbol;
    Symbol symbol;
    /// A dividend and a divisor, or else two or more in the order of their keys.
    Sizes operands;
    std::string key;
    Interval range;
    /// How many symbols and numbers it spells.
    int length = 1;
};

struct Size::Term {
    int64_t coefficient = 0;
    /// In the order of their keys. The constant term has none.
    SmallVector<std::shared_ptr<const Factor>, 2> factors;
};

/// It has a term that is no constant. No coefficient is 0, and no two terms have the same factors.
struct Size::Sum {
    /// In the order of their factors' keys, so a constant comes first.
    std::vector<Term> terms;
    std::string key;
    /// As far as the factors' ranges tell, each taken by itself.
    Interval range;
    int length = 0;
};

} // namespace switchyard
