#include "core/tensor/special.h"

#include "core/tensor/cast.h"
#include "core/tensor/fail.h"
#include "core/tensor/rearrange.h"

#include <unsupported/Eigen/SpecialFunctions>

#include <numbers>

namespace switchyard::math {
namespace {

/// Eigen 3.4 gives an infinity for what is no probability.
double inverseNormal(double p)
{
    return p >= 0 && p <= 1 ? Eigen::numext::ndtri(p) : NAN;
}

double valueOf(Special function, double x, double y, double z)
{
    using namespace Eigen::numext;
    switch (function) {
        // clang-format off
    case Special::Digamma: return digamma(x);
    case Special::Erfinv: return inverseNormal((x + 1) / 2) / std::numbers::sqrt2;
    case Special::Ndtri: return inverseNormal(x);
    case Special::BesselI0: return bessel_i0(x);
    case Special::BesselI0e: return bessel_i0e(x);
    case Special::BesselI1: return bessel_i1(x);
    case Special::BesselI1e: return bessel_i1e(x);
    case Special::BesselJ0: return bessel_j0(x);
    case Special::BesselJ1: return bessel_j1(x);
    case Special::BesselK0: return bessel_k0(x);
    case Special::BesselK0e: return bessel_k0e(x);
    case Special::BesselK1: return bessel_k1(x);
    case Special::BesselK1e: return bessel_k1e(x);
    case Special::BesselY0: return bessel_y0(x);
    case Special::BesselY1: return bessel_y1(x);
    case Special::Igamma: return igamma(x, y);
    case Special::Igammac: return igammac(x, y);
    // Eigen takes a step for each unit by which the second argument of these two lies below zero.
    case Special::Zeta: return y < -1e6 ? NAN : zeta(x, y);
    case Special::Polygamma: return y < -1e6 ? NAN : polygamma(x, y);
    case Special::Betainc: return betainc(x, y, z);
        // clang-format on
    }
    return NAN;
}

} // namespace

Tensor specialFunction(Special function, std::span<const Tensor> arguments)
{
    const int64_t count = function == Special::Betainc ? 3 : function >= Special::Igamma ? 2 : 1;
    if (std::ssize(arguments) != count)
        fail("The function takes {} arguments, not {}.", count, arguments.size());
    if (!isFloat(arguments[0].dtype()))
        failUnsupported(arguments[0].dtype());
    Dims dims;
    for (const Tensor &argument : arguments)
        dims = broadcastDims(dims, argument.dims());
    std::array<Tensor, 3> doubles;
    for (int64_t i = 0; i < 3; ++i)
        doubles[i] = i < count ? broadcastTo(cast(arguments[i], DType::Float64), dims) : doubles[0];
    Tensor result = Tensor::uninitialized(DType::Float64, dims);
    for (int64_t i = 0; double &value : result.mutableValues<double>()) {
        value = valueOf(function, doubles[0].toDouble(i), doubles[1].toDouble(i), doubles[2].toDouble(i));
        ++i;
    }
    return cast(result, arguments[0].dtype());
}

} // namespace switchyard::math
