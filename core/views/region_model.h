#pragma once

#include "core/diagram/view_state.h"
#include "core/io/npy.h"
#include "core/pipeline/conversion.h"

#include <functional>

namespace switchyard {

/// A branch, a loop's body or a function as a model of its own.
struct RegionModel {
    std::shared_ptr<const Conversion> conversion;
    /// A value for each of its inputs; empty unless all of them have one.
    NamedTensors feed;
};

/// The region's parameters and captures become inputs, and its results the outputs "output_0" and so on.
/// `valueOf` may give what a value of the stage is now. Throws Error if the region takes a handle, or Cancelled.
RegionModel modelOfRegion(const Conversion &conversion, Stage stage, diagram::RegionId region,
                          const std::function<Tensor(Value)> &valueOf);

} // namespace switchyard
