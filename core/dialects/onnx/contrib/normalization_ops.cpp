// Normalisations, with the residual sums and the embeddings that are fused into them.

#include "core/dialects/onnx/contrib/definition.h"

namespace switchyard::contrib {
namespace {

struct Normalized {
    Term result;
    Term mean;
    Term inverseDeviation;
};

Attributes epsilonOf(const Call &call, float fallback)
{
    return {{"epsilon", floatOr(call.node(), "epsilon", fallback)}};
}

Normalized layerNorm(const Call &call, Term x, Term gamma, Term beta)
{
    const Terms outputs = opWithOutputs(3, "LayerNormalization", {x, gamma, beta}, epsilonOf(call, 1e-12F));
    return {outputs[0], outputs[1], outputs[2]};
}

/// What ONNX Runtime calls simplified: the mean is taken to be zero.
Normalized rmsNorm(const Call &call, Term x, Term gamma, const Dims &axes, float defaultEpsilon)
{
    const Term meanSquare = reduce("ReduceMean", x * x, axes, true);
    const Term inverse = 1 / op("Sqrt", {meanSquare + floatOr(call.node(), "epsilon", defaultEpsilon)});
    return {x * inverse * gamma, expand(x.like(0), {shapeOf(inverse)}), inverse};
}

Terms simplifiedLayerNorm(const Call &call)
{
    const Term x = call.wide(0);
    const int64_t axis = intOr(call.node(), "axis", -1);
    const Dims axes = axis == -1 ? Dims{-1} : axisRange(normalizeAxis(axis, x.rank()), x.rank());
    const Normalized found = rmsNorm(call, x, cast(call.input(1), x.dtype()), axes, 1e-5F);
    return {cast(found.result, call.input(1).dtype()),
            cast(found.inverseDeviation, dtypeOr(call.node(), "stash_type", DType::Float32))};
}

template <bool isSimplified>
Terms skipLayerNorm(const Call &call)
{
    const Term sum = call.plus(call.wide(0) + call.wide(1), isSimplified ? 3 : 4);
    const Term gamma = widened(call.shaped(2, {call.input(0).shape().dim(-1)}));
    const Normalized found = isSimplified ? rmsNorm(call, sum, gamma, {-1}, 1e-12F)
                                          : layerNorm(call, sum, gamma, call[3] ? call.wide(3) : Term());
    return {call.narrowed(found.result), cast(found.mean, DType::Float32), cast(found.inverseDeviation, DType::Float32),
            call.narrowed(sum)};
}

/// Gives the normalised sum of the embeddings, the length of each sequence by its mask, and the sum itself.
/// `decoded` makes floats of the table in an input, or of rows that were taken from it.
Terms embedded(const Call &call, bool hasPositions, Term (*decoded)(const Call &, int table, Term rows))
{
    const Term ids = call.shaped(0, {anySize, anySize});
    const auto rowsOf = [&](int table, Term places) {
        return decoded(call, table, gather(call.shaped(table, {anySize, anySize}), places));
    };
    // Gather would count a negative id from the end.
    const auto lookUp = [&](int table, int input) {
        call.requireWithin(input, 0, call.input(table).shape().dim(0));
        return rowsOf(table, call.shaped(input, {anySize, ids.shape().dim(1)}));
    };
    Term sum = lookUp(2, 0) + (hasPositions ? lookUp(3, 8) : rowsOf(3, iota(dimOf(ids, 1))));
    if (call[1])
        sum = sum + lookUp(4, 1);
    const Term lengths =
        call[7] ? reduce("ReduceSum", cast(equal(call.shaped(7, ids.shape().dims()), 1), DType::Int32), {1})
                : expand(cast(ids.like(0), DType::Int32), {dimOf(ids, 0)});
    return {layerNorm(call, sum, decoded(call, 5, call.input(5)), decoded(call, 6, call.input(6))).result, lengths,
            sum};
}

Terms embedLayerNorm(const Call &call)
{
    const Terms outputs = embedded(call, bool(call[8]), [](const Call &, int, Term rows) { return widened(rows); });
    const DType dtype = call.input(2).dtype();
    return {cast(outputs[0], dtype), outputs[1], cast(outputs[2], dtype)};
}

/// The scales of the five tables follow the mask, and their zero points follow those.
Terms quantizedEmbedLayerNorm(const Call &call)
{
    const Terms outputs = embedded(call, false, [](const Call &own, int table, Term rows) {
        return op("DequantizeLinear", {rows, own.input(table + 6), own.input(table + 11)});
    });
    return {outputs[0], outputs[1]};
}

Term imageOf(const Call &call)
{
    return widened(call.shaped(0, Dims(4, anySize)));
}

bool hasChannelsLast(const Call &call)
{
    return intOr(call.node(), "channels_last", 1) != 0;
}

/// An activation of 1 is SiLU.
Term normalizedGroups(const Call &call, Term image)
{
    Attributes attributes = epsilonOf(call, 1e-5F);
    attributes.set("num_groups", countOf(call.node(), "groups"));
    const Term x = hasChannelsLast(call) ? transpose(image, {0, 3, 1, 2}) : image;
    const auto perChannel = [&](int index) { return cast(call.shaped(index, {x.shape().dim(1)}), x.dtype()); };
    Term y = op("GroupNormalization", {x, perChannel(1), perChannel(2)}, attributes);
    const auto activation = call.node().attribute<int64_t>("activation");
    if (activation != 0 && activation != 1)
        failUnable("Switchyard cannot run {} with the activation {}.", call.node().op.name(), activation);
    if (activation == 1)
        y = y * op("Sigmoid", {y});
    return call.narrowed(hasChannelsLast(call) ? transpose(y, {0, 2, 3, 1}) : y);
}

Terms groupNorm(const Call &call)
{
    return {normalizedGroups(call, imageOf(call))};
}

Terms skipGroupNorm(const Call &call)
{
    if (!hasChannelsLast(call))
        failUnable("Switchyard cannot run SkipGroupNorm with its channels first.");
    const Term skip = call.wide(3);
    const Term sum = call.plus(imageOf(call) + (skip.rank() == 2 ? unsqueeze(skip, {1, 2}) : skip), 4);
    return {normalizedGroups(call, sum), call.narrowed(sum)};
}

} // namespace

Definitions normalizationOps()
{
    using enum Category;
    return {
        {"SimplifiedLayerNormalization", Network, "X scale", "axis epsilon stash_type", simplifiedLayerNorm, 1, nullptr,
         onnxDomain},
        {"SkipLayerNormalization", Network, "input skip gamma beta bias", "epsilon", skipLayerNorm<false>},
        {"SkipSimplifiedLayerNormalization", Network, "input skip gamma bias", "epsilon", skipLayerNorm<true>},
        // The type of the mask index only says whether the node has that output.
        {"EmbedLayerNormalization", Network,
         "input_ids segment_ids word_embedding position_embedding segment_embedding gamma beta mask position_ids",
         "epsilon mask_index_type", embedLayerNorm},
        {"QEmbedLayerNormalization", Network,
         "input_ids segment_ids word_embedding position_embedding segment_embedding gamma beta mask word_scale "
         "position_scale segment_scale gamma_scale beta_scale word_zero_point position_zero_point "
         "segment_zero_point gamma_zero_point beta_zero_point",
         "epsilon", quantizedEmbedLayerNorm},
        {"GroupNorm", Network, "X gamma beta", "activation channels_last epsilon groups", groupNorm},
        {"SkipGroupNorm", Network, "X gamma beta skip bias", "activation channels_last epsilon groups", skipGroupNorm}};
}

} // namespace switchyard::contrib
