// Products, normalisation and attention.

#include "core/dialects/onnx/building/products.h"
#include "core/dialects/pytorch/ops/vocabulary.h"
#include "core/ops/arithmetic_rules.h"
#include "core/ops/sizes/probing.h"

namespace switchyard::pytorch {
namespace {

using arithmetic::Shapes;

/// Each element of the result sums along the last axis of this input.
template <size_t input>
double ofProduct(const Node &, Shapes inputs, Shapes outputs)
{
    return 2 * arithmetic::elementsOf(outputs, 0) * arithmetic::dimOf(inputs, input, -1);
}

double ofAttention(const Node &, Shapes inputs, Shapes outputs)
{
    return 2 * (arithmetic::elementsOf(inputs, 0) + arithmetic::elementsOf(outputs, 0))
           * arithmetic::dimOf(inputs, 1, -2);
}

Term linear(A a)
{
    const Term x = a["input"];
    const Term weight = a["weight"];
    const Term bias = a.optional("bias");
    // A Gemm reads the weight as it lies. Where a MatMul is written, its Transpose is folded once, but a run would
    // have to copy the weight each time.
    if (x.dtype() == DType::Float32 && weight.rank() == 2 && (x.rank() == 2 || (x.rank() > 0 && a.known("input")))) {
        const Term rows = x.rank() == 2 ? x : reshape(x, {productOf(dimsOf(x, 0, -1)), dimOf(x, -1)});
        const Term y = op("Gemm", {rows, weight, bias}, {{"transB", 1}});
        return x.rank() == 2 ? y : reshape(y, {dimsOf(x, 0, -1), dimOf(weight, 0)});
    }
    const Term product = multiplied(x, weight.rank() == 2 ? swapAxes(weight, 0, 1) : weight);
    return bias ? product + bias : product;
}

/// A `beta` of 0 leaves `self` out, even if it holds NaN.
Term addedProduct(A a, Term left, Term right)
{
    const Term product = multiplied(left, right);
    const Term scaled = a.number("alpha") == 1 ? product : product * a.number("alpha");
    const double beta = a.number("beta");
    return beta == 0 ? scaled : scaled + (beta == 1 ? a["self"] : a["self"] * beta);
}

struct Normalized {
    Normalized(Term x, const Dims &axes, double epsilon) : mean(reduce("ReduceMean", x, axes, true))
    {
        const Term deviations = x - mean;
        const Term deviation = op("Sqrt", {reduce("ReduceMean", deviations * deviations, axes, true) + epsilon});
        inverseDeviation = op("Reciprocal", {deviation});
        result = deviations / deviation;
    }

    Term mean;
    Term inverseDeviation;
    Term result;
};

/// With `weight` and `bias` along this axis, or else along the last ones.
Term affine(A a, Term x, std::optional<int> axis = std::nullopt)
{
    const auto placed = [&](std::string_view name) {
        return axis ? along(a.real(name), *axis, x.rank()) : a.real(name);
    };
    x = a.has("weight") ? x * placed("weight") : x;
    return a.has("bias") ? x + placed("bias") : x;
}

Dims normalizedAxes(A a)
{
    const int rank = a["input"].rank();
    return math::axisRange(rank - std::ssize(a.sizes("normalized_shape")), rank);
}

Term layerNorm(A a)
{
    const Term x = a.real("input");
    const Dims axes = normalizedAxes(a);
    if (!a.has("weight") || x.dtype() != DType::Float32 || axes.empty())
        return affine(a, Normalized(x, axes, a.number("eps")).result);
    return op("LayerNormalization", {x, a.real("weight"), a.has("bias") ? a.real("bias") : Term()},
              {{"axis", -std::ssize(axes)}, {"epsilon", static_cast<float>(a.number("eps"))}});
}

Terms groupNorm(A a, Term groups)
{
    const Term x = a.real("input");
    const Term grouped = reshape(x, {dimOf(x, 0), groups, productOf(dimsOf(x, 1)) / groups});
    const Normalized normalized(grouped, {2}, a.number("eps"));
    return {affine(a, reshape(normalized.result, {shapeOf(x)}), 1), squeeze(normalized.mean, {2}),
            squeeze(normalized.inverseDeviation, {2})};
}

Term byRunningStatistics(A a)
{
    const Term x = a.real("input");
    const Term mean = a.real("running_mean");
    const Term variance = a.real("running_var");
    if (x.dtype() == DType::Float64)
        return affine(a, (x - along(mean, 1, x.rank())) / along(op("Sqrt", {variance + a.number("eps")}), 1, x.rank()),
                      1);
    const Term scale = a.has("weight") ? a.real("weight") : spread(x.like(1), mean);
    const Term bias = a.has("bias") ? a.real("bias") : spread(x.like(0), mean);
    return op("BatchNormalization", {x, scale, bias, mean, variance},
              {{"epsilon", static_cast<float>(a.number("eps"))}});
}

Term byOwnStatistics(A a, const Dims &axes)
{
    if (a.has("running_mean") || a.has("running_var"))
        refuse("update running statistics, as the model does in training", exportForInference);
    return affine(a, Normalized(a.real("input"), axes, a.number("eps")).result, 1);
}

Term batchNorm(A a)
{
    return a.flag("training") ? byOwnStatistics(a, math::joinDims({0}, math::axisRange(2, a["input"].rank())))
                              : byRunningStatistics(a);
}

Term attention(A a)
{
    if (a.number("dropout_p") != 0)
        refuse("drop out at random, as the model does in training", exportForInference);
    const Term query = a.real("query");
    const auto withAllHeads = [&](Term x) {
        if (!a.flag("enable_gqa"))
            return x;
        return gather(x, iota(dimOf(query, -3)) / (dimOf(query, -3) / dimOf(x, -3)), -3);
    };
    const Term key = withAllHeads(a.real("key"));
    const Term scale = a.has("scale") ? a.real("scale") : 1 / op("Sqrt", {cast(dimOf(query, -1), query.dtype())});
    Term scores = multiplied(query * scale, swapAxes(key, -2, -1));
    if (a.flag("is_causal"))
        scores = where(iota(dimOf(key, -2)) <= along(iota(dimOf(query, -2)), 0, 2), scores, -infinity);
    const Term mask = a.optional("attn_mask");
    if (mask)
        scores = mask.dtype() == DType::Bool ? where(mask, scores, -infinity) : scores + a.real("attn_mask");
    Term weights = op("Softmax", {scores}, {{"axis", -1}});
    // A row that is masked throughout attends to nothing.
    if (mask)
        weights = where(equal(reduce("ReduceMax", scores, {-1}, true), -infinity), 0, weights);
    return multiplied(weights, withAllHeads(a.real("value")));
}

Term distances(Term rows, Term others, double p)
{
    return normOf(unsqueeze(rows, {-2}) - unsqueeze(others, {-3}), p, {-1}, false);
}

void defineProducts(const Family &ops)
{
    const auto product = [](auto *rule) { return Traits{.arithmetic = rule, .hazards = noHazards}; };
    constexpr Traits matrixProduct = {.meaning = Meaning::MatMul, .arithmetic = ofProduct<0>, .hazards = noHazards};
    ops.add("matmul matmul.out", "self other", matrixProduct, [](A a) { return multiplied(a["self"], a["other"]); });
    ops.add("mm mm.out bmm bmm.out", "self mat2", matrixProduct, [](A a) { return multiplied(a["self"], a["mat2"]); });
    ops.add("mv", "self vec", matrixProduct, [](A a) { return multiplied(a["self"], a["vec"]); });
    ops.add("dot", "self tensor", matrixProduct,
            [](A a) { return reduceAll("ReduceSum", a.real("self") * a.real("tensor")); });
    ops.add("outer", "self vec2", {.hazards = noHazards},
            [](A a) { return along(a.real("self"), 0, 2) * a.real("vec2"); });
    ops.add("linear", "input weight bias", product(ofProduct<0>), linear);
    ops.add("addmm", "self mat1 mat2 beta=1 alpha=1", product(ofProduct<1>),
            [](A a) { return addedProduct(a, a["mat1"], a["mat2"]); });
    ops.add("baddbmm", "self batch1 batch2 beta=1 alpha=1", product(ofProduct<1>),
            [](A a) { return addedProduct(a, a["batch1"], a["batch2"]); });
    // The path is only an order in which to multiply.
    ops.add("einsum", "tensors* equation= path=",
            {.sharing = Sharing::DoubtfulIfAlone, .arithmetic = arithmetic::ofEinsum, .hazards = noHazards}, [](A a) {
                const Terms operands = a.tensors("tensors");
                return einsumByMatMul(operands, einsumLabels(a.text("equation"), operands));
            });
    ops.add("scaled_dot_product_attention", "query key value attn_mask dropout_p=0 is_causal=0 scale= enable_gqa=0",
            {.arithmetic = ofAttention}, attention);
    ops.add("cdist _cdist_forward", "x1 x2 p=2 compute_mode=", {.arithmetic = ofProduct<0>},
            [](A a) { return distances(a.real("x1"), a.real("x2"), a.number("p")); });
    ops.add("pdist _pdist_forward", "self p=2", {.arithmetic = ofProduct<0>}, [](A a) {
        const Term rows = iota(dimOf(a["self"], 0));
        return gather(flattened(distances(a.real("self"), a.real("self"), a.number("p"))),
                      placesOf(flattened(along(rows, 0, 2) < rows)));
    });
    ops.add("pairwise_distance", "x1 x2 p=2 eps=1e-6 keepdim=0", [](A a) {
        return normOf(a.real("x1") - a.real("x2") + a.number("eps"), a.number("p"), {-1}, a.flag("keepdim"));
    });
    ops.add("cosine_similarity", "x1 x2 dim=1 eps=1e-8", [](A a) {
        const Term x = spread(a.real("x1"), a["x2"]);
        const Dims axes = {a.integer("dim")};
        const auto unit = [&](Term y) { return y / maximum(normOf(y, 2, axes, true), a.number("eps")); };
        return reduce("ReduceSum", unit(x) * unit(spread(a.real("x2"), x)), axes);
    });
}

void defineNormalizations(const Family &ops)
{
    constexpr Traits byRow = {.hazards = noHazards};
    ops.add("layer_norm", "input weight bias normalized_shape= eps=1e-5 cudnn_enable=", byRow, layerNorm);
    ops.add("native_layer_norm", "input weight bias normalized_shape= eps=", byRow, [](A a) {
        const Normalized normalized(a.real("input"), normalizedAxes(a), a.number("eps"));
        return Terms{layerNorm(a), normalized.mean, normalized.inverseDeviation};
    });
    ops.add("rms_norm", "input weight normalized_shape= eps=", byRow, [](A a) {
        const Term x = a.real("input");
        const double epsilon = a.has("eps") ? a.number("eps") : x.dtype() == DType::Float64 ? 0x1p-52 : 0x1p-23;
        return affine(a, x / op("Sqrt", {reduce("ReduceMean", x * x, normalizedAxes(a), true) + epsilon}));
    });
    ops.add("group_norm",
            "input weight bias num_groups= eps=1e-5 cudnn_enabled=", [](A a) { return groupNorm(a, a["num_groups"]); });
    ops.add("native_group_norm",
            "input weight bias N= C= HxW= group= eps=", [](A a) { return groupNorm(a, a["group"]); });
    ops.add("instance_norm",
            "input weight bias running_mean running_var use_input_stats= momentum= eps= cudnn_enabled=", [](A a) {
                return a.flag("use_input_stats") ? byOwnStatistics(a, math::axisRange(2, a["input"].rank()))
                                                 : byRunningStatistics(a);
            });
    // The other outputs are for gradients.
    ops.add("batch_norm native_batch_norm _native_batch_norm_legit _native_batch_norm_legit.no_stats "
            "_native_batch_norm_legit_no_training",
            "input weight bias running_mean running_var training=0 momentum= eps= cudnn_enabled=",
            {.meaning = Meaning::BatchNorm, .givenOutputs = 1}, batchNorm);
}

} // namespace

void defineLayers(const Family &ops)
{
    defineProducts(ops);
    defineNormalizations(ops);
}

} // namespace switchyard::pytorch
