#pragma once

#include "core/exec/machine.h"

namespace switchyard {

enum class Special { NaN, Infinity };

/// False for any tensor that is not of floats.
bool holds(const Tensor &tensor, Special special);

/// How a NaN or an infinity came into a run.
struct SpecialArrival {
    enum class Way {
        Computed, ///< From inputs that hold none.
        Fed,
        Constant, ///< A constant takes no step, so it counts at each one that passes such an element of it on.
        Saved,    ///< With a variable.
        Written,  ///< To a variable, by an update whose operands hold none.
    };

    const Node *node = nullptr;
    Way way = Way::Computed;
    /// It is -inf among zeros, stored or filled in and not computed, which is how a model masks values on purpose.
    bool isMask = false;

    /// "The constant 'w' holds a NaN", with no full stop.
    std::string text(Special special) const;
};

/// What the last step brought in. Reading from a list or a variable brings nothing.
std::optional<SpecialArrival> findArrival(const Machine &machine, Special special);

/// The same, but nothing for a mask.
std::optional<SpecialArrival> findFaultyArrival(const Machine &machine, Special special);

} // namespace switchyard
