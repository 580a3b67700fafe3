#pragma once

#include "core/exec/control_map.h"

namespace switchyard {

/// A breakpoint's condition or a watch, such as `i == 7` or `max(abs(state.h)) > 100`.
///
///     names       a loop variable, an input or a tensor; in "quotes" if it has other signs than _ . / : # '
///     operators   or, and, not; == != < <= > >=; + -; * / %; x[0, -1]; and ||, &&, !
///     functions   abs sqrt exp log isnan isinf, of each element; min max sum mean norm any all size, of the whole
///
/// The end of a name will do, if no other ends so. Arithmetic is in float64, and broadcasts. It takes a list or an
/// array as its written rows, stacked.
class Expression {
public:
    /// Throws Error if the text is malformed, or names what the graph lacks.
    Expression(std::string_view text, const ControlMap &map);

    /// All that it may read.
    Values namedValues() const;
    /// For one that is just a name: of the values that have it, the one that the run is nearest to.
    Value valueMeantAt(const Machine &machine) const;
    /// Whether the last step gave one of its names a new value.
    bool isDueAt(const Machine &machine) const;
    /// No tensor if one of its names has no value now. Throws Error if shapes or indices do not fit.
    Tensor evaluate(const Machine &machine) const;
    /// Whether it has a value, of which any element is true or not zero.
    bool holdsAt(const Machine &machine) const;

private:
    class Parser;

    /// One step of a stack machine: it pushes a value or a constant, or else applies a function.
    struct Term {
        Values candidates;
        Tensor constant;
        int operandCount = 0;
        std::function<Tensor(const Tensor *)> apply;
    };

    std::vector<Term> m_terms;
};

} // namespace switchyard
