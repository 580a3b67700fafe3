// Arithmetic, comparisons and logic: on tensors, and on the Python numbers that sizes are computed with.

#include "core/dialects/onnx/building/elementwise_terms.h"
#include "core/dialects/pytorch/ops/vocabulary.h"
#include "core/dialects/tensorflow/lowering/borrowed_rule.h"
#include "core/ops/sizes/probing.h"
#include "core/tensor/cast.h"

#include <absl/strings/ascii.h>

#include <cmath>
#include <numbers>

namespace switchyard::pytorch {
namespace {

constexpr Traits meaning(Meaning given, bool hasInPlaceForm = true)
{
    return {.hasInPlaceForm = hasInPlaceForm, .meaning = given};
}

std::optional<Hazards> hazardsOfDivision(const Node &node)
{
    return isInteger(node.outputs.at(0).dtype) ? Hazards{{Hazard::Kind::Divisor, 1}} : Hazards();
}

constexpr Traits division(Meaning given, bool hasInPlaceForm = true)
{
    return {.hasInPlaceForm = hasInPlaceForm, .meaning = given, .hazards = hazardsOfDivision};
}

DType workingType(A a)
{
    return widenedType(promoteTypes(a.promoted({"self", "other"}), a.dtype()));
}

/// `self` and `other` in the dtype that the result is computed in.
std::pair<Term, Term> operands(A a)
{
    return {numeric(a.as("self", workingType(a))), numeric(a.as("other", workingType(a)))};
}

/// The same, but a number beside 16-bit floats is first rounded to those. PyTorch's sums and remainders do that.
std::pair<Term, Term> roundedOperands(A a)
{
    const DType dtype = a.promoted({"self", "other"});
    return {numeric(cast(a.as("self", dtype), workingType(a))), numeric(cast(a.as("other", dtype), workingType(a)))};
}

Term scaled(A a, Term x, std::string_view factor)
{
    return a.known(factor) && a.number(factor) == 1 ? x : x * cast(a[factor], x.dtype());
}

Term compared(A a, std::string_view name)
{
    const DType dtype = a.promoted({"self", "other"});
    return op(name, {numeric(widened(cast(a["self"], dtype))), numeric(widened(cast(a["other"], dtype)))});
}

Term power(A a)
{
    const DType dtype = widenedType(promoteTypes(a.promoted({"self", "exponent"}), a.dtype()));
    const Term x = numeric(cast(a["self"], dtype));
    if (a.isNumber("exponent") && a.known("exponent") && a.number("exponent") == 2)
        return x * x;
    const Term exponent = numeric(cast(a["exponent"], dtype));
    if (isFloat(dtype))
        return op("Pow", {x, exponent});
    // ONNX Runtime's Pow goes through float64, which loses the last digits. TensorFlow's rule multiplies.
    if (exponent.constant() && exponent.rank() == 0 && exponent.constant()->toInt() > 0)
        return asTensorFlow("Pow", {x, exponent})[0];
    // Of integers, only 1 and -1 have a reciprocal.
    const Term whole = op("Pow", {x, abs(exponent)});
    return where((exponent < 0) & ~equal(abs(x), 1), 0, whole);
}

/// `name` is "And", "Or" or "Xor".
Term bitwise(A a, const std::string &name)
{
    const DType dtype = a.promoted({"self", "other"});
    const Term x = cast(a["self"], dtype);
    const Term y = cast(a["other"], dtype);
    if (dtype == DType::Bool)
        return op(name, {x, y});
    return x.builder().opset() >= 18 ? op("Bitwise" + name, {x, y}) : fromBits(op(name, {bitsOf(x), bitsOf(y)}), dtype);
}

Term shifted(A a)
{
    const int64_t bits = a.integer("other");
    if (constexpr int64_t maxBits = 62; bits < 0 || bits > maxBits)
        refuse("shift by so many bits");
    const Term x = asInt64(a["self"]);
    const Term factor = x.integer(int64_t{1} << bits);
    return a.op() == "__lshift__" ? x * factor : floorDivided(x, factor);
}

Term isInfinite(Term x)
{
    return isFloat(x.dtype()) ? op("IsInf", {widened(x)}) : isNan(x);
}

Term clamped(A a)
{
    const DType dtype = widenedType(promoteTypes(a.promoted({"self", "min", "max"}), a.dtype()));
    Term x = cast(a["self"], dtype);
    x = a.has("min") ? greater(x, a.as("min", dtype)) : x;
    return a.has("max") ? lesser(x, a.as("max", dtype)) : x;
}

double largestFinite(DType dtype)
{
    return math::highestOf(dtype, true).toDouble();
}

void defineArithmetic(const Family &ops)
{
    ops.add("add.Tensor add.Scalar add.out _operator:add", "self other alpha=1", meaning(Meaning::Add), [](A a) {
        const auto [x, y] = roundedOperands(a);
        return x + scaled(a, y, "alpha");
    });
    ops.add("sub.Tensor sub.Scalar sub.out subtract.Tensor _operator:sub", "self other alpha=1",
            meaning(Meaning::Subtract), [](A a) {
                const auto [x, y] = roundedOperands(a);
                return x - scaled(a, y, "alpha");
            });
    ops.add("rsub.Tensor rsub.Scalar", "self other alpha=1", [](A a) {
        const auto [x, y] = roundedOperands(a);
        return y - scaled(a, x, "alpha");
    });
    ops.add("mul.Tensor mul.Scalar mul.out multiply.Tensor _operator:mul", "self other", meaning(Meaning::Multiply),
            [](A a) {
                const auto [x, y] = operands(a);
                return x * y;
            });
    ops.add("div.Tensor div.Scalar div.out div.Tensor_mode div.Scalar_mode divide.Tensor true_divide.Tensor "
            "_operator:truediv",
            "self other rounding_mode=", division(Meaning::Divide), [](A a) {
                const auto [x, y] = operands(a);
                const std::string mode = a.text("rounding_mode");
                return mode == "floor" ? floorDivided(x, y) : mode == "trunc" ? truncated(x / y) : x / y;
            });
    ops.add("floor_divide floor_divide_.Tensor _operator:floordiv", "self other", division(Meaning::FloorDivide, false),
            [](A a) {
                const auto [x, y] = operands(a);
                // Sizes are far from overflowing, and so get the shorter formula.
                return a.op() == "floordiv" && isInteger(x.dtype()) ? (x - floorMod(x, y)) / y : floorDivided(x, y);
            });
    ops.add("remainder.Tensor remainder.Scalar _operator:mod", "self other", division(Meaning::Modulo),
            [](A a) { return std::apply(floorMod, roundedOperands(a)); });
    ops.add("remainder.Scalar_Tensor", "self other", division(Meaning::None, false),
            [](A a) { return std::apply(floorMod, roundedOperands(a)); });
    ops.add("fmod.Tensor fmod.Scalar", "self other", division(Meaning::None), [](A a) {
        const auto [x, y] = roundedOperands(a);
        return isFloat(x.dtype()) ? op("Mod", {x, y}, {{"fmod", 1}}) : x - x / y * y;
    });
    ops.add("pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar pow_.Scalar pow_.Tensor _operator:pow", "self exponent",
            meaning(Meaning::Power, false), power);
    ops.add("maximum max.other torch:sym_max", "self other", meaning(Meaning::Maximum, false),
            [](A a) { return std::apply(greater, operands(a)); });
    ops.add("minimum min.other torch:sym_min", "self other", meaning(Meaning::Minimum, false),
            [](A a) { return std::apply(lesser, operands(a)); });
    ops.add("fmax fmin", "self other", [](A a) {
        const auto [x, y] = operands(a);
        return where(isNan(y) | (a.op() == "fmax" ? x > y : x < y), x, y);
    });
    ops.add("atan2 atan2.out arctan2", "self other", [](A a) { return std::apply(lowering::atan2, operands(a)); });
    ops.add("hypot", "self other", [](A a) { return std::apply(hypotenuse, operands(a)); });
    ops.add("copysign.Tensor copysign.Scalar", "self other", [](A a) {
        const auto [x, y] = operands(a);
        return abs(x) * (1 - cast((y < 0) | (1 / y < 0), x.dtype()) * 2);
    });
    ops.add("logaddexp", "self other", [](A a) {
        const auto [x, y] = operands(a);
        return maximum(x, y) + log1p(op("Exp", {where(equal(x, y), 0, -abs(x - y))}));
    });
    ops.add("addcmul", "self tensor1 tensor2 value=1", alsoInPlace,
            [](A a) { return a.real("self") + scaled(a, a.real("tensor1"), "value") * a.real("tensor2"); });
    ops.add("addcdiv", "self tensor1 tensor2 value=1", alsoInPlace,
            [](A a) { return a.real("self") + scaled(a, a.real("tensor1"), "value") / a.real("tensor2"); });
    ops.add("lerp.Scalar lerp.Tensor", "self end weight", alsoInPlace,
            [](A a) { return a.real("self") + a.real("weight") * (a.real("end") - a.real("self")); });
    ops.add("clamp clamp.Tensor clip clip.Tensor", "self min max", alsoInPlace, clamped);
    ops.add("clamp_min clamp_min.Tensor", "self min", alsoInPlace, clamped);
    ops.add("clamp_max clamp_max.Tensor", "self max", alsoInPlace, clamped);
}

void defineFunctions(const Family &ops)
{
    ops.add("acos acosh asin asinh atan atanh cos cosh erf exp log reciprocal sin sinh sqrt tan", "self", alsoInPlace,
            [](A a) {
                std::string name(a.op());
                name[0] = absl::ascii_toupper(name[0]);
                return op(name, {a.real("self")});
            });
    ops.add("torch:_sym_sqrt", "self", [](A a) { return op("Sqrt", {a.real("self")}); });
    ops.add("rsqrt", "self", alsoInPlace, [](A a) { return op("Reciprocal", {op("Sqrt", {a.real("self")})}); });
    ops.add("square", "self", alsoInPlace, [](A a) { return a.real("self") * a.real("self"); });
    ops.add("exp2", "self", alsoInPlace, [](A a) { return op("Pow", {a.real("self").like(2), a.real("self")}); });
    ops.add("expm1", "self", alsoInPlace, [](A a) { return expm1(a.real("self")); });
    ops.add("log1p", "self", alsoInPlace, [](A a) { return log1p(a.real("self")); });
    ops.add("log2", "self", alsoInPlace, [](A a) { return op("Log", {a.real("self")}) / std::numbers::ln2; });
    ops.add("log10", "self", alsoInPlace, [](A a) { return op("Log", {a.real("self")}) / std::numbers::ln10; });
    ops.add("neg negative _operator:neg", "self", meaning(Meaning::Negate), [](A a) { return -a["self"]; });
    ops.add("abs absolute", "self", alsoInPlace, [](A a) { return abs(a["self"]); });
    ops.add("sign sgn", "self", alsoInPlace, [](A a) {
        const Term x = numeric(widened(a["self"]));
        return cast(x > 0, x.dtype()) - cast(x < 0, x.dtype());
    });
    ops.add("floor ceil round", "self", alsoInPlace, [](A a) {
        const std::string_view name = a.op() == "floor" ? "Floor" : a.op() == "ceil" ? "Ceil" : "Round";
        return isFloat(a["self"].dtype()) ? op(name, {widened(a["self"])}) : a["self"];
    });
    ops.add("round.decimals", "self decimals=", [](A a) {
        const double scale = std::pow(10, std::abs(a.number("decimals")));
        const Term x = a.real("self");
        return a.number("decimals") < 0 ? op("Round", {x / scale}) * scale : op("Round", {x * scale}) / scale;
    });
    ops.add("trunc math:trunc", "self", alsoInPlace, [](A a) { return truncated(widened(a["self"])); });
    ops.add("frac", "self", [](A a) { return a.real("self") - truncated(a.real("self")); });
    ops.add("nan_to_num", "self nan=0 posinf= neginf=", alsoInPlace, [](A a) {
        const Term x = a.real("self");
        if (!isFloat(x.dtype()))
            return x;
        const double highest = a.has("posinf") ? a.number("posinf") : largestFinite(a.dtype());
        const double lowest = a.has("neginf") ? a.number("neginf") : -largestFinite(a.dtype());
        return where(isNan(x), a.number("nan"),
                     where(equal(x, infinity), highest, where(equal(x, -infinity), lowest, x)));
    });
}

void defineLogic(const Family &ops)
{
    using enum Meaning;
    ops.add("eq.Tensor eq.Scalar _operator:eq", "self other", meaning(Equal, false),
            [](A a) { return compared(a, "Equal"); });
    ops.add("ne.Tensor ne.Scalar not_equal.Tensor not_equal.Scalar _operator:ne", "self other",
            meaning(NotEqual, false), [](A a) { return ~compared(a, "Equal"); });
    ops.add("lt.Tensor lt.Scalar less.Tensor less.Scalar _operator:lt", "self other", meaning(Less, false),
            [](A a) { return compared(a, "Less"); });
    ops.add("le.Tensor le.Scalar less_equal.Tensor less_equal.Scalar _operator:le", "self other",
            meaning(LessEqual, false), [](A a) { return compared(a, "LessOrEqual"); });
    ops.add("gt.Tensor gt.Scalar greater.Tensor greater.Scalar _operator:gt", "self other", meaning(Greater, false),
            [](A a) { return compared(a, "Greater"); });
    ops.add("ge.Tensor ge.Scalar greater_equal.Tensor greater_equal.Scalar _operator:ge", "self other",
            meaning(GreaterEqual, false), [](A a) { return compared(a, "GreaterOrEqual"); });
    ops.add("logical_not torch:sym_not", "self", meaning(Not), [](A a) { return ~truthsOf(a["self"]); });
    ops.add("logical_and", "self other", meaning(And), [](A a) { return truthsOf(a["self"]) & truthsOf(a["other"]); });
    ops.add("logical_or", "self other", meaning(Or), [](A a) { return truthsOf(a["self"]) | truthsOf(a["other"]); });
    ops.add("logical_xor", "self other", [](A a) { return op("Xor", {truthsOf(a["self"]), truthsOf(a["other"])}); });
    ops.add("bitwise_not", "self", meaning(Not, false),
            [](A a) { return a.dtype() == DType::Bool ? ~a["self"] : -a["self"] - 1; });
    ops.add("bitwise_and.Tensor bitwise_and.Scalar bitwise_and_.Tensor __and__.Tensor __and__.Scalar __iand__.Tensor "
            "_operator:and_",
            "self other", meaning(And, false), [](A a) { return bitwise(a, "And"); });
    ops.add("bitwise_or.Tensor bitwise_or.Scalar bitwise_or_.Tensor __or__.Tensor __or__.Scalar __ior__.Tensor "
            "_operator:or_",
            "self other", meaning(Or, false), [](A a) { return bitwise(a, "Or"); });
    ops.add("bitwise_xor.Tensor bitwise_xor.Scalar __xor__.Tensor __xor__.Scalar __ixor__.Tensor", "self other",
            [](A a) { return bitwise(a, "Xor"); });
    ops.add("__lshift__.Scalar __rshift__.Scalar", "self other=", shifted);
    ops.add("isclose", "self other rtol=1e-5 atol=1e-8 equal_nan=0", [](A a) {
        const DType dtype = promoteTypes(a["self"].dtype(), DType::Float32);
        const Term x = a.as("self", dtype);
        const Term y = a.as("other", dtype);
        const Term gap = abs(x - y);
        const Term isClose = equal(x, y) | ((gap < infinity) & (gap <= abs(y) * a.number("rtol") + a.number("atol")));
        return a.flag("equal_nan") ? isClose | (isNan(x) & isNan(y)) : isClose;
    });
    ops.add("isnan", "self", [](A a) { return isNan(a["self"]); });
    ops.add("isinf", "self", [](A a) { return isInfinite(a["self"]); });
    ops.add("isfinite", "self", [](A a) { return ~(isNan(a["self"]) | isInfinite(a["self"])); });
    ops.add("where.self where.ScalarSelf where.ScalarOther where.Scalar torch:sym_ite", "condition self other",
            {.meaning = Select, .inferSizes = inferBroadcastSizes},
            [](A a) { return where(truthsOf(a["condition"]), a.as("self", a.dtype()), a.as("other", a.dtype())); });
    ops.add("masked_fill.Scalar masked_fill.Tensor", "self mask value",
            {.hasInPlaceForm = true, .inferSizes = inferBroadcastSizes},
            [](A a) { return where(truthsOf(a["mask"]), a.as("value", a.dtype()), a["self"]); });
}

void defineAssertions(const Family &ops)
{
    const auto giveNothing = [](A) { return Terms(); };
    ops.add("_assert_scalar _assert_async.msg", "self assert_msg=", {.meaning = Meaning::Assert}, giveNothing);
    // The first holds by the declared dtypes. Export adds an _assert_scalar for each bound of the others.
    ops.add("_assert_tensor_metadata", "a dtype=", giveNothing);
    ops.add("sym_constrain_range sym_constrain_range_for_size", "size min= max=", giveNothing);
}

} // namespace

void defineElementwiseOps(const Family &ops)
{
    defineArithmetic(ops);
    defineFunctions(ops);
    defineLogic(ops.of(Category::Logic));
    defineAssertions(ops.of(Category::Logic));
}

} // namespace switchyard::pytorch
