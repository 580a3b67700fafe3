#include "core/dialects/onnx/building/elementwise_terms.h"
#include "core/dialects/tensorflow/lowering/rules.h"

#include <cfloat>
#include <cmath>

namespace switchyard::lowering {
namespace {

Term sameOp(C c)
{
    return op(c.opName(), c.inputs(0, c.inputCount()));
}

Term square(Term x)
{
    return x * x;
}

/// Dividing by the rounding error of 1 + x keeps the digits of a small x.
Term log1p(Term x)
{
    const Term sum = x + 1;
    const Term exact = op("Log", {sum}) * (x / (sum - 1));
    return where(equal(sum, 1) | equal(x, INFINITY), x, exact);
}

Term expm1(Term x)
{
    const Term half = op("Tanh", {x * 0.5});
    return where(abs(x) < 0.5, half * 2 / (1 - half), op("Exp", {x}) - 1);
}

/// 1 - erf(x) has no digits left in the tail. With t = 2 / (2 + |x|), erfc(|x|) is t * exp(p(2t - 1) - x * x) for a
/// smooth p. These polynomials, highest power first, interpolate p at Chebyshev's points.
Term erfc(Term given)
{
    static constexpr double rough[] = {4.65786229e-06, 0.000332440702, -0.000219426882, -0.00204580603,
                                       0.00178649683,  0.0087016009,   -0.0098772444,   -0.0468742683,
                                       0.0473435276,   0.67264217,     -0.671794084};
    static constexpr double fine[] = {
        -1.379130709171111e-08,  2.9923273057707581e-08,  8.3546942387408572e-08,  -2.9024439955999927e-07,
        -5.7457241119140799e-08, 1.2851059663435587e-06,  -1.3853380961247152e-06, -2.965932985910632e-06,
        8.6394853667440394e-06,  1.420950999465807e-07,   -3.0223285604111394e-05, 3.1745644525872318e-05,
        7.1411974209959161e-05,  -0.00017430363340430627, -9.373724844136099e-05,  0.00067367901255959534,
        -0.00014624658593819772, -0.0023458125344558512,  0.0017589335383343834,   0.0088249385597544503,
        -0.0098726893657543283,  -0.046895610231268432,   0.047343306841898185,    0.67264322397765763,
        -0.67179408405669228};
    const bool isDouble = given.dtype() == DType::Float64;
    const std::span<const double> coefficients = isDouble ? std::span<const double>(fine) : rough;
    const Term x = isDouble ? given : cast(given, DType::Float32);
    const Term t = 2 / (abs(x) + 2);
    const Term place = t * 2 - 1;
    Term polynomial = x.like(coefficients[0]);
    for (const double coefficient : coefficients.subspan(1))
        polynomial = polynomial * place + coefficient;
    const Term tail = t * op("Exp", {polynomial - square(x)});
    // TensorFlow gives 0 for a result that is too small to be normal.
    const Term normal = where(tail < (isDouble ? DBL_MIN : FLT_MIN), 0, tail);
    return cast(where(x < 0, 2 - tail, normal), given.dtype());
}

/// ONNX Runtime's Pow of integers goes through float64, so this squares and multiplies, a bit of the exponent at a
/// time.
Term integerPower(Term base, Term exponent)
{
    if (const Tensor *known = exponent.constant(); known && known->rank() == 0 && known->toInt() > 0) {
        Term product;
        for (int64_t rest = known->toInt(); rest > 0; rest /= 2, base = square(base)) {
            if (rest % 2 == 1)
                product = product ? product * base : base;
        }
        return product;
    }
    const auto step = [](Term, const Terms &carried) -> Trip {
        const Term product = carried[0];
        const Term factor = carried[1];
        const Term rest = carried[2] / 2;
        return {.next = {where(rest * 2 < carried[2], product * factor, product), square(factor), rest},
                .goesOn = reduceAll("ReduceSum", asInt64(rest > 0)) > 0};
    };
    const Term ones = base * 0 + exponent * 0 + 1;
    return base.builder().loop({}, base.builder().constant(Tensor::scalar(true)), {ones, base, exponent}, step)[0];
}

Term floorDiv(Term a, Term b)
{
    if (isFloat(a.dtype()))
        return op("Floor", {a / b});
    if (isUnsigned(a.dtype()))
        return a / b;
    // Div rounds towards zero. Subtracting the remainder first could overflow.
    const Term quotient = a / b;
    return quotient - cast(~equal(floorMod(a, b), a - quotient * b), a.dtype());
}

Term shift(C c)
{
    const Term x = c[0];
    const Term count =
        cast(minimum(maximum(c[1], 0), 8.0 * static_cast<double>(elementSize(x.dtype())) - 1), DType::UInt64);
    const auto shifted = [&](Term value, const char *direction) {
        return cast(op("BitShift", {cast(value, DType::UInt64), count}, {{"direction", std::string(direction)}}),
                    x.dtype());
    };
    if (c.opName() == "LeftShift" || isUnsigned(x.dtype()))
        return shifted(x, c.opName() == "LeftShift" ? "LEFT" : "RIGHT");
    return where(x < 0, -1 - shifted(-1 - x, "RIGHT"), shifted(x, "RIGHT"));
}

/// TensorFlow can be told to answer for shapes that do not broadcast. Unless that is known to happen, the run fails.
Term equality(C c)
{
    const bool differ = c.node().outputs[0].shape.rank() == 0 && c[0].shape().rank() > 0;
    const Term same = differ ? c.builder().constant(Tensor::scalar(false)) : equal(c[0], c[1]);
    return c.opName() == "Equal" ? same : ~same;
}

/// ONNX Runtime's Sign goes wrong on int64 values beyond int32.
Term sign(Term x)
{
    return needsInt64(x) ? asInt64(x > 0) - asInt64(x < 0) : op("Sign", {x});
}

/// A vector of conditions picks whole rows.
Term select(C c)
{
    const Term condition = c[0];
    const int given = condition.shape().rank();
    const int rank = std::max(c[1].shape().rank(), c[2].shape().rank());
    if (given == 0 || given > 1 || (rank >= 0 && rank <= 1))
        return where(condition, c[1], c[2]);
    const Term missing = rank < 0 ? rankOf(c[1]) - rankOf(condition) : rank - rankOf(condition);
    const Term ones = expand(condition.integer(1), {missing});
    if (given == 1 && ones.constant())
        return where(unsqueeze(condition, op("CumSum", {ones, ones.integer(0)}).constant()->toInts()), c[1], c[2]);
    return where(reshape(condition, {shapeOf(condition), ones}), c[1], c[2]);
}

/// ONNX Runtime merges a Relu into a Clip after it, and fails to load the model if they are of integers or float64.
Term clip(Term x, Term low, Term high)
{
    if (isFloat(x.dtype()) && x.dtype() != DType::Float64 && low.constant() && high.constant() && low.rank() == 0
        && high.rank() == 0 && low.constant()->toDouble() <= high.constant()->toDouble())
        return op("Clip", {x, low, high});
    return greater(lesser(x, high), low);
}

} // namespace

void addElementwiseRules(Rules &rules)
{
    rules.add({"Abs",  "Sqrt", "Exp",   "Log",   "Sin",   "Cos", "Tan",   "Asin", "Acos", "Atan",
               "Sinh", "Cosh", "Asinh", "Acosh", "Atanh", "Erf", "Floor", "Ceil", "Sub",  "Mul"},
              sameOp);
    rules.add({"Pow"}, [](C c) { return isInteger(c[0].dtype()) ? integerPower(c[0], c[1]) : sameOp(c); });
    rules.add({"Add", "AddV2"}, [](C c) { return c[0] + c[1]; });
    rules.add({"Sign"}, [](C c) { return sign(c[0]); });
    rules.add({"Neg"}, [](C c) { return -c[0]; });
    rules.add({"Square"}, [](C c) { return square(c[0]); });
    rules.add({"Inv", "Reciprocal"}, [](C c) { return 1 / c[0]; });
    rules.add({"Rsqrt"}, [](C c) { return 1 / op("Sqrt", {c[0]}); });
    rules.add({"Expm1"}, [](C c) { return expm1(c[0]); });
    rules.add({"Log1p"}, [](C c) { return log1p(c[0]); });
    rules.add({"Erfc"}, [](C c) { return erfc(c[0]); });
    rules.add({"Round", "Rint"}, [](C c) { return isFloat(c[0].dtype()) ? op("Round", {c[0]}) : c[0]; });
    rules.add({"Div", "RealDiv"}, [](C c) { return c[0] / c[1]; });
    rules.add({"FloorDiv"}, [](C c) { return floorDiv(c[0], c[1]); });
    rules.add({"TruncateDiv"}, [](C c) { return isFloat(c[0].dtype()) ? truncated(c[0] / c[1]) : c[0] / c[1]; });
    rules.add({"FloorMod"}, [](C c) { return floorMod(c[0], c[1]); });
    rules.add({"Mod", "TruncateMod"}, [](C c) {
        return isFloat(c[0].dtype()) ? op("Mod", {c[0], c[1]}, {{"fmod", 1}}) : c[0] - c[0] / c[1] * c[1];
    });
    rules.add({"Maximum"}, [](C c) { return greater(c[0], c[1]); });
    rules.add({"Minimum"}, [](C c) { return lesser(c[0], c[1]); });
    rules.add({"SquaredDifference"}, [](C c) { return square(c[0] - c[1]); });
    rules.add({"Atan2"}, [](C c) { return atan2(c[0], c[1]); });
    rules.add({"DivNoNan"}, [](C c) { return where(equal(c[1], 0), 0, c[0] / c[1]); });
    rules.add({"MulNoNan"}, [](C c) { return where(equal(c[1], 0), 0, c[0] * c[1]); });
    rules.add({"Xdivy"}, [](C c) { return where(equal(c[0], 0), 0, c[0] / c[1]); });
    rules.add({"Xlogy"}, [](C c) { return where(equal(c[0], 0), 0, c[0] * op("Log", {c[1]})); });
    rules.add({"Xlog1py"}, [](C c) { return where(equal(c[0], 0), 0, c[0] * log1p(c[1])); });
    rules.add({"AddN", "AccumulateNV2"}, [](C c) {
        Term sum = c[0];
        for (const Term &next : c.inputs(1, c.inputCount()))
            sum = sum + next;
        return sum;
    });
    rules.add({"ClipByValue"}, [](C c) { return clip(c[0], c[1], c[2]); });
    rules.add({"CheckNumerics", "CheckNumericsV2"}, [](C c) {
        c.builder().warn("ONNX has no CheckNumerics, so NaN and infinity will pass unnoticed.");
        return c[0];
    });
    rules.add({"Cast"}, [](C c) {
        if (c.attribute<bool>("Truncate") && isFloat(c[0].dtype()) && isFloat(c.outputDType()))
            throw Error("ONNX can only round one float to another");
        return cast(c[0], c.outputDType());
    });
    rules.add({"Bitcast"}, [](C c) {
        const DType from = c[0].dtype();
        const DType to = c.outputDType();
        if (from != to && (!isInteger(from) || !isInteger(to) || elementSize(from) != elementSize(to)))
            throw Error("ONNX can reinterpret only an integer as one of the same size");
        return cast(c[0], to);
    });

    rules.add({"Less", "Greater"}, sameOp);
    rules.add({"LessEqual"}, [](C c) { return c[0] <= c[1]; });
    rules.add({"GreaterEqual"}, [](C c) { return c[0] >= c[1]; });
    rules.add({"Equal", "NotEqual"}, equality);
    rules.add({"ApproximateEqual"}, [](C c) { return abs(c[0] - c[1]) <= c.attribute<float>("tolerance"); });
    rules.add({"LogicalNot"}, [](C c) { return ~c[0]; });
    rules.add({"LogicalAnd"}, [](C c) { return c[0] & c[1]; });
    rules.add({"LogicalOr"}, [](C c) { return c[0] | c[1]; });
    rules.add({"IsNan"}, [](C c) { return op("IsNaN", {c[0]}); });
    rules.add({"IsInf"}, sameOp);
    rules.add({"IsFinite"}, [](C c) { return abs(c[0]) < INFINITY; });
    rules.add({"ToBool"}, [](C c) { return truthOf(c[0]); });
    rules.add({"Select"}, select);
    rules.add({"SelectV2"}, [](C c) { return where(c[0], c[1], c[2]); });
    rules.add({"Invert"}, [](C c) { return cast(c[0].integer(-1), c[0].dtype()) - c[0]; });
    rules.add({"BitwiseAnd", "BitwiseOr", "BitwiseXor"}, [](C c) {
        return fromBits(op(c.opName().substr(std::size("Bitwise") - 1), {bitsOf(c[0]), bitsOf(c[1])}), c[0].dtype());
    });
    rules.add({"LeftShift", "RightShift"}, shift);
    rules.add({"PopulationCount"}, [](C c) { return reduce("ReduceSum", cast(bitsOf(c[0]), DType::UInt8), {-1}); });

    rules.add({"Tanh", "Elu", "Selu", "Softplus", "Softsign", "Softmax", "LogSoftmax"}, sameOp);
    rules.add({"Sigmoid"}, [](C c) {
        return needsSmallDigits(c.node().output(), c.surroundings().uses) ? preciseSigmoid(c[0]) : sameOp(c);
    });
    // ONNX Runtime has no Relu of the wider integers, and float64 would round them.
    rules.add({"Relu"}, [](C c) { return isInteger(c[0].dtype()) ? greater(c[0], c[0].like(0)) : sameOp(c); });
    rules.add({"Relu6"}, [](C c) { return clip(c[0], c[0].like(0), c[0].like(6)); });
    rules.add({"LeakyRelu"}, [](C c) { return op("LeakyRelu", {c[0]}, {{"alpha", c.attribute<float>("alpha")}}); });

    // These take the forward op's output and then the gradient,
    rules.add({"TanhGrad"}, [](C c) { return c[1] * (1 - square(c[0])); });
    rules.add({"SigmoidGrad"}, [](C c) { return c[1] * (c[0] * (1 - c[0])); });
    rules.add({"SqrtGrad"}, [](C c) { return c[1] * 0.5 / c[0]; });
    rules.add({"RsqrtGrad"}, [](C c) { return c[1] * -0.5 * (square(c[0]) * c[0]); });
    rules.add({"ReciprocalGrad", "InvGrad"}, [](C c) { return -c[1] * square(c[0]); });
    // and these the gradient first.
    rules.add({"ReluGrad"}, [](C c) { return c[0] * cast(c[1] > 0, c.outputDType()); });
    rules.add({"Relu6Grad"}, [](C c) { return c[0] * cast((c[1] > 0) & (c[1] < 6), c.outputDType()); });
    rules.add({"EluGrad"}, [](C c) { return where(c[1] < 0, c[0] * (c[1] + 1), c[0]); });
    rules.add({"SeluGrad"},
              [](C c) { return where(c[1] < 0, c[0] * (c[1] + 1.7580993408473768599), c[0] * 1.0507009873554804934); });
    rules.add({"SoftplusGrad"}, [](C c) { return c[0] * op("Sigmoid", {c[1]}); });
    rules.add({"SoftsignGrad"}, [](C c) { return c[0] / square(abs(c[1]) + 1); });
    rules.add({"LeakyReluGrad"}, [](C c) { return where(c[1] > 0, c[0], c[0] * c.attribute<float>("alpha")); });
}

} // namespace switchyard::lowering
