#include "core/dialects/pytorch/ops/complex_numbers.h"

namespace switchyard::pytorch {
namespace {

/// These only move, add or convert their data, so they apply to each part by itself.
constexpr std::string_view linearOps =
    "_assert_tensor_metadata _to_copy _unsafe_view add alias cat chunk clone concat constant_pad_nd contiguous copy "
    "cumsum detach empty empty_like expand expand_as fft_fftshift fft_ifftshift fill flatten flip full full_like "
    "gather index index_put index_select lift_fresh_copy mean movedim mT narrow neg new_zeros numpy_T pad permute "
    "repeat reshape resolve_conj roll rsub select select_scatter slice slice_scatter split split_with_sizes squeeze "
    "stack sub sum sym_numel sym_size t to transpose type_as unbind unflatten unsqueeze view view_as where zero zeros "
    "zeros_like";
constexpr std::string_view dataArguments = "self other tensors src value values fill_value";
/// These are linear in each of their two inputs.
constexpr std::string_view bilinearOps = "mul matmul mm bmm einsum outer";

Term partOf(Term pairs, int part)
{
    return gather(pairs, pairs.integer(part), -1);
}

Terms partByPart(A a, const Definition &ofReals)
{
    if ((a.has("pad") && a.number("value") != 0) || (a.outputCount() > 0 && a.dtype() == DType::Bool))
        refuse("do this with complex numbers");
    const auto applyTo = [&](int part) {
        return ofReals.expand(a.withInputs([&](int index, Term x) {
            if (a.isComplex(index))
                return partOf(x, part);
            return part == 1 && isAmong(a.nameOf(index), dataArguments) ? spread(x.like(0), x) : x;
        }));
    };
    Terms results = applyTo(0);
    if (!a.givesComplex())
        return results;
    for (size_t index = 0; const Term &imaginary : applyTo(1)) {
        results[index] = Complex{results[index], imaginary}.pairs();
        ++index;
    }
    return results;
}

Term productOfComplex(A a, const Definition &ofReals)
{
    if (a.inputCount() != 2)
        refuse("multiply any but two complex tensors at once");
    const auto product = [&](int left, int right) {
        return ofReals.expand(a.withInputs(
            [&](int index, Term x) { return a.isComplex(index) ? partOf(x, index == 0 ? left : right) : x; }))[0];
    };
    if (!a.isComplex(0) || !a.isComplex(1))
        return Complex{product(0, 0), product(1, 1)}.pairs();
    return Complex{product(0, 0) - product(1, 1), product(0, 1) + product(1, 0)}.pairs();
}

Term quotientOfComplex(A a)
{
    const Complex x = Complex::of(a, "self");
    const Complex y = Complex::of(a, "other");
    // Dividing by the magnitude twice keeps its square from overflowing.
    const Term size = hypotenuse(y.real, y.imaginary);
    const Term cosine = y.real / size;
    const Term sine = y.imaginary / size;
    return Complex{(x.real * cosine + x.imaginary * sine) / size, (x.imaginary * cosine - x.real * sine) / size}
        .pairs();
}

Term fromPolar(Term size, Term angle)
{
    return Complex{size * op("Cos", {angle}), size * op("Sin", {angle})}.pairs();
}

} // namespace

Complex Complex::ofPairs(Term pairs)
{
    return {partOf(pairs, 0), partOf(pairs, 1)};
}

Complex Complex::of(A a, std::string_view name)
{
    const Term x = a.real(name);
    return a.isComplex(name) ? ofPairs(x) : Complex{x, spread(x.like(0), x)};
}

bool hasComplexForm(std::string_view op)
{
    return isAmong(op, linearOps) || isAmong(op, bilinearOps) || isAmong(op, "div abs exp");
}

Terms expandComplexForm(A a, const Definition &ofReals)
{
    if (isAmong(a.op(), linearOps))
        return partByPart(a, ofReals);
    if (isAmong(a.op(), bilinearOps))
        return {productOfComplex(a, ofReals)};
    if (a.op() == "div")
        return {quotientOfComplex(a)};
    const Complex x = Complex::of(a, "self");
    return {a.op() == "abs" ? hypotenuse(x.real, x.imaginary) : fromPolar(op("Exp", {x.real}), x.imaginary)};
}

void defineComplexOps(const Family &ops)
{
    const auto view = [](Sharing sharing) { return Traits{.sharing = sharing, .takesComplex = true}; };
    constexpr Traits fresh = {.takesComplex = true};
    ops.add("view_as_real view_as_complex", "self", view(Sharing::Reshaped), [](A a) { return a["self"]; });
    ops.add("real", "self", view(Sharing::Picked), [](A a) { return Complex::of(a, "self").real; });
    ops.add("imag", "self", view(Sharing::Picked), [](A a) { return Complex::of(a, "self").imaginary; });
    ops.add("conj _conj conj_physical _conj_physical", "self", view(Sharing::Doubtful), [](A a) {
        const Complex x = Complex::of(a, "self");
        return a.isComplex("self") ? Complex{x.real, -x.imaginary}.pairs() : x.real;
    });
    ops.add("angle", "self", fresh, [](A a) {
        const Complex x = Complex::of(a, "self");
        return atan2(x.imaginary, a.isComplex("self") ? x.real : where(equal(x.real, 0), 1, x.real));
    });
    ops.add("complex", "real imag", fresh,
            [](A a) { return Complex{spread(a["real"], a["imag"]), spread(a["imag"], a["real"])}.pairs(); });
    ops.add("polar", "abs angle", fresh, [](A a) { return fromPolar(a["abs"], a["angle"]); });
}

} // namespace switchyard::pytorch
