#include "core/dialects/tensorflow/lowering/expansion_rule.h"
#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"

#include "core/tensor/axes.h"

namespace switchyard::lowering {
namespace {

DType partDType(DType dtype)
{
    return dtype == DType::Complex64 ? DType::Float32 : dtype == DType::Complex128 ? DType::Float64 : dtype;
}

Term partOf(Term pair, int index)
{
    const Node *joint = pair.madeBy("Concat");
    if (joint && joint->attribute<int64_t>("axis") == -1 && pair.operand(index).madeBy("Unsqueeze"))
        return squeeze(pair.operand(index), {-1});
    return gather(pair, pair.integer(index), -1);
}

struct Number {
    Number(Term realPart, Term imaginaryPart) : real(realPart), imaginary(imaginaryPart) {}
    Number(Term pair) : real(partOf(pair, 0)), imaginary(partOf(pair, 1)) {}

    Term pair() const { return stack({real, imaginary}, -1); }
    Number conjugate() const { return {real, -imaginary}; }
    Term norm() const { return real * real + imaginary * imaginary; }
    Number times(const Number &other) const
    {
        return {real * other.real - imaginary * other.imaginary, real * other.imaginary + imaginary * other.real};
    }

    Term real;
    Term imaginary;
};

Term fromReal(Term x)
{
    return Number(x, expand(x.like(0), {shapeOf(x)})).pair();
}

/// For an op that only moves or adds its inputs.
Terms partByPart(C c)
{
    const auto applyTo = [&c](Term (*part)(Term)) {
        const Call call(c.node(), c.surroundings(), part);
        return opOf(c.node()).expand ? lowerExpansion(call) : Rules::instance().apply(call);
    };
    Terms outputs = applyTo([](Term x) { return partOf(x, 0); });
    const Terms imaginary = applyTo([](Term x) { return partOf(x, 1); });
    for (int index = 0; index < c.outputCount(); ++index) {
        if (isComplex(c.outputDType(index)))
            outputs[index] = Number(outputs[index], imaginary[index]).pair();
    }
    return outputs;
}

Term complexConstant(C c)
{
    const Tensor *value = constantOf(c.node());
    if (!value)
        throw Error("its value is of a kind that ONNX does not have");
    return c.builder().constant(
        Tensor::fromBytes(partDType(value->dtype()), math::joinDims(value->dims(), {2}), value->bytes()));
}

Term castComplex(C c)
{
    const DType dtype = c.outputDType();
    if (!isComplex(c.node().inputs[0].type().dtype))
        return fromReal(cast(c[0], partDType(dtype)));
    if (dtype == DType::Bool)
        throw Error("it casts complex values to booleans");
    return isComplex(dtype) ? cast(c[0], partDType(dtype)) : cast(partOf(c[0], 0), dtype);
}

/// `axis` counts from the end of the complex tensor.
Term fourier(Term pairs, int axis, bool inverse)
{
    const Term lines = moveAxis(pairs, axis - 1, -2);
    const Term flat = reshape(lines, {productOf(dimsOf(lines, 0, -2)), dimOf(lines, -2), 2});
    // ONNX Runtime's float32 transform loses digits on lengths that are no power of two.
    const Term done = cast(op("DFT", {cast(flat, DType::Float64)}, {{"inverse", int64_t{inverse}}}), pairs.dtype());
    const Term result = reshape(done, {shapeOf(lines)});
    pairs.builder().refine(result, lines.shape());
    return moveAxis(result, -2, axis - 1);
}

/// The whole spectrum of a real signal, from its first half.
Term mirrored(Term half, Term length)
{
    const Term places = iota(length);
    const Number x = gather(half, minimum(places, length - places), -2);
    return Number(x.real, where(places * 2 > length, -x.imaginary, x.imaginary)).pair();
}

/// For ops named like FFT, RFFT2D and IRFFT3D.
Term transform(C c)
{
    const std::string &name = c.opName();
    const bool inverse = name.starts_with('I');
    const bool isReal = name.find('R') != std::string::npos;
    const int count = name.ends_with("3D") ? 3 : name.ends_with("2D") ? 2 : 1;
    Term x = isReal && !inverse ? fromReal(c[0]) : c[0];
    for (int axis = -count; axis < 0; ++axis) {
        const Term length = isReal ? elementOf(asInt64(c[1]), axis + count) : Term();
        const bool isHalved = isReal && axis == -1;
        const int64_t given = isReal && !inverse && x.shape().hasRank() ? x.shape().dim(axis - 1) : unknownDim;
        if (given != unknownDim && length.constant() && given < length.constant()->toInt())
            throw Error("its input is shorter than the transform");
        if (isReal)
            x = isHalved && inverse ? mirrored(x, length) : slice(x, axis - 1, 0, length);
        x = fourier(x, axis, inverse);
        if (isHalved)
            x = inverse ? partOf(x, 0) : slice(x, -2, 0, length / 2 + 1);
    }
    return cast(x, partDType(c.outputDType()));
}

Rules makeComplexRules()
{
    Rules rules;
    rules.add({"Add",       "AddV2",     "AddN",    "Sub",     "Neg",   "Sum",    "Mean",         "Cumsum",
               "Select",    "SelectV2",  "Reshape", "Squeeze", "Pack",  "Unpack", "ExpandDims",   "Transpose",
               "ConcatV2",  "Split",     "SplitV",  "Tile",    "Pad",   "Slice",  "StridedSlice", "GatherV2",
               "ReverseV2", "ZerosLike", "Fill",    "Roll",    "Shape", "Size",   "Rank",         "BroadcastTo"},
              partByPart);
    rules.add({"Identity", "IdentityN", "StopGradient", "EnsureShape"},
              [](C c) { return c.inputs(0, c.outputCount()); });
    rules.add({"Const"}, complexConstant);
    rules.add({"Cast"}, castComplex);
    rules.add({"Bitcast"}, [](C c) {
        if (c[0].dtype() != partDType(c.outputDType()))
            throw Error("ONNX cannot reinterpret floats");
        return c[0];
    });
    rules.add({"Complex"},
              [](C c) { return Number(expand(c[0], {shapeOf(c[1])}), expand(c[1], {shapeOf(c[0])})).pair(); });
    rules.add({"Real"}, [](C c) { return partOf(c[0], 0); });
    rules.add({"Imag"}, [](C c) { return partOf(c[0], 1); });
    rules.add({"Conj"}, [](C c) { return Number(c[0]).conjugate().pair(); });
    rules.add({"ConjugateTranspose"}, [](C c) { return Number(partByPart(c)[0]).conjugate().pair(); });
    rules.add({"ComplexAbs"}, [](C c) {
        // The squares of the parts could overflow or underflow, whereas that of their ratio cannot matter.
        const Term a = abs(partOf(c[0], 0));
        const Term b = abs(partOf(c[0], 1));
        const Term isSwapped = a < b;
        const Term larger = where(isSwapped, b, a);
        const Term ratio = where(equal(a, b), 1, where(isSwapped, a, b) / larger);
        return larger * op("Sqrt", {ratio * ratio + 1});
    });
    rules.add({"Angle"}, [](C c) { return atan2(partOf(c[0], 1), partOf(c[0], 0)); });
    rules.add({"Mul"}, [](C c) { return Number(c[0]).times(c[1]).pair(); });
    rules.add({"Square"}, [](C c) { return Number(c[0]).times(c[0]).pair(); });
    rules.add({"Div", "RealDiv"}, [](C c) {
        const Number divisor = c[1];
        return Number(c[0]).times(divisor.conjugate()).pair() / unsqueeze(divisor.norm(), {-1});
    });
    rules.add({"Exp"}, [](C c) {
        const Number x = c[0];
        const Term size = op("Exp", {x.real});
        return Number(size * op("Cos", {x.imaginary}), size * op("Sin", {x.imaginary})).pair();
    });
    rules.add({"FFT", "FFT2D", "FFT3D", "IFFT", "IFFT2D", "IFFT3D", "RFFT", "RFFT2D", "RFFT3D", "IRFFT", "IRFFT2D",
               "IRFFT3D"},
              transform);
    return rules;
}

const Rules &complexRules()
{
    static const Rules rules = makeComplexRules();
    return rules;
}

} // namespace

ValueType withoutComplex(const ValueType &type)
{
    if (!isComplex(type.dtype))
        return type;
    return {partDType(type.dtype), type.shape.hasRank() ? math::joinDims(type.shape.dims(), {2}) : Shape()};
}

bool touchesComplex(const Node &node)
{
    return std::ranges::any_of(node.inputs, [](Value input) { return input && isComplex(input.type().dtype); })
           || std::ranges::any_of(node.outputs, isComplex, &ValueType::dtype);
}

bool hasComplexRule(OpId op)
{
    const Op &definition = lookUpOp(op);
    return op.domain() == tensorFlowDomain ? complexRules().has(op.name()) : definition.expand && definition.copiesFrom;
}

Terms lowerComplex(C c)
{
    return isTensorFlowOp(c.node()) ? complexRules().apply(c) : partByPart(c);
}

} // namespace switchyard::lowering
