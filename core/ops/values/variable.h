#pragma once

#include "core/ops/values/resources.h"

namespace switchyard {

struct Variable final : CopyableResource<Variable> {
    static constexpr const char *kindName = "a variable";

    /// No tensor until it is initialised.
    Tensor value;

    void measure(Footprint &footprint) const override { footprint.add(value); }
    Tensor content() const override { return value; }
};

/// Throws Error if the variable has no value yet.
const Tensor &valueOfVariable(const Resources &resources, const Tensor &handle);

} // namespace switchyard
