#pragma once

#include "core/tensor/tensor.h"

namespace switchyard::math {

/// Special functions of one, two or three floats.
enum class Special {
    Digamma,
    Erfinv,
    Ndtri, ///< The inverse of the normal distribution.
    BesselI0,
    BesselI0e,
    BesselI1,
    BesselI1e,
    BesselJ0,
    BesselJ1,
    BesselK0,
    BesselK0e,
    BesselK1,
    BesselK1e,
    BesselY0,
    BesselY1,
    Igamma, ///< These four take two arguments.
    Igammac,
    Zeta,
    Polygamma,
    Betainc, ///< It takes three.
};

/// The arguments broadcast.
Tensor specialFunction(Special function, std::span<const Tensor> arguments);

} // namespace switchyard::math
